/*
 * What the daemon keeps of one sandbox's DNS. lookups.c has the sockets and the resolver, queries.c judges
 * and records each query, and answers.c keeps what the answers opened.
 */
#pragma once

#include "daemon/openings.h"

#define LOOKUP_SOCKETS 4
#define RECENTS 4

struct query_note;

/* A name that a process asked for a moment ago. */
struct recent {
	uint64_t asked_ns;
	uint32_t pid;
	uint16_t type;
	bool refused;
	bool paired; /* it has been asked for with a second type */
	char name[HOST_NAME_SIZE];
};

struct lookups {
	size_t socket_count;
	int sockets[LOOKUP_SOCKETS];

	LIST_HEAD(, query_note) forwarded;
	size_t forwarded_count;
	struct recent recents[RECENTS];
	size_t next_recent;

	struct openings *openings;
	struct openings *spare; /* those of the policy that is about to come, or has just gone */
	size_t journal_lines;
	struct buffer host; /* these two hold the text of the last event */
	struct buffer fix;
};

/* Each takes a request of the resolver's, and adds `op`, `code` and `count` to the reply. */
void query_judge(struct sandbox *sandbox, const cJSON *request, cJSON *reply);
void query_open(struct sandbox *sandbox, const cJSON *request, cJSON *reply);

/* Records the names that have left and are not yet answered. With `forget`, no answer will be taken. */
void queries_record(struct sandbox *sandbox, bool forget);

int answers_start(struct daemon *daemon, struct error *err);

/* For a sandbox that is `adopted`, it opens again what the last daemon had open. */
int answers_begin(struct sandbox *sandbox, bool adopted, struct error *err);
void answers_release(struct sandbox *sandbox, bool ended);

/* Opens a name's addresses, and lists them in `opened`. Returns how many, or a negative errno. */
int answers_open(struct sandbox *sandbox, const char *name, const cJSON *addresses, cJSON *opened);

/* The service's hooks of the same names. */
int answers_reload(struct sandbox *sandbox, const struct rulebook *rulebook, const struct table *table,
		   struct error *err);
void answers_reloaded(struct sandbox *sandbox);
void answers_tick(struct daemon *daemon);
void answers_event(struct sandbox *sandbox, const struct peer *peer, struct audit_event *event);
