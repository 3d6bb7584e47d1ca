/*
 * The addresses that DNS answers have opened for one sandbox under one policy, and the names they came by.
 * It keeps the kernel's `opened` map in step. An address stays, whatever its TTL, until room is wanted.
 */
#pragma once

#include "daemon/sandbox.h"
#include "policy/inquiry.h"

/* A sandbox's share, counted in ports of addresses of names. */
#define OPENINGS_WEIGHT_MAX 4096

struct opening {
	uint8_t address[16];
	bool local; /* the host's own, or its link's, so that a name alone does not open it */
	uint32_t port_count;
	char *name;
	struct name_port *ports;
};

struct openings {
	const struct sandbox *sandbox;
	const struct table *table;
	uint32_t table_id;
	struct names *names;
	ARRAY(struct opening) list; /* the least recently used first */
	size_t weight;
};

/* Begins with none. `table` must last for as long as addresses are added. */
int openings_new(const struct sandbox *sandbox, const struct rulebook *rulebook, const struct table *table,
		 struct error *err, struct openings **ret_openings);

/* Leaves the kernel's entries as they are. */
void openings_free(struct openings *openings);

/* How many addresses of one name fit at once. */
size_t openings_room(const struct openings *openings, const char *name);

/* Opens an address on the ports that the policy gives the name, if any. Returns 1 if the pair is new. */
int openings_add(struct openings *openings, const char *name, const uint8_t address[16], bool local);

/* Takes on another policy's addresses, judged anew. The kernel learns of them from openings_write. */
int openings_inherit(struct openings *openings, const struct openings *from);
int openings_write(struct openings *openings);

/* Takes them out of the kernel. */
void openings_withdraw(struct openings *openings);

/* Closes the least recently used. False if there is none. */
bool openings_evict(struct openings *openings);

/* The opening that best explains a connection, or NULL. It counts as used. Valid until the next change. */
const struct opening *openings_use(struct openings *openings, const struct peer *peer);

/* Whether an entry in the kernel is one of these. */
bool openings_account_for(const struct openings *openings, const struct opened_key *key);
