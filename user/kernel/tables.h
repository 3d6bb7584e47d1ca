/* Places compiled tables in the kernel's slabs. Sandboxes with equal tables share one copy. */
#pragma once

#include "kernel/kernel.h"
#include "policy/policy.h"

#include <sys/queue.h>

struct table {
	TAILQ_ENTRY(table) link;
	uint32_t address; /* what a slot holds */
	struct table_header header;
	unsigned char hash[16];
	unsigned int users;
};

struct tables {
	struct kernel *kernel;
	TAILQ_HEAD(, table) list; /* in order of address */
	unsigned char hash_key[16];
};

void tables_init(struct tables *tables, struct kernel *kernel);
void tables_free(struct tables *tables);

/* Checks a client's table and loads it, or finds it loaded. It never gives `unlike`, which may be NULL. */
int table_acquire(struct tables *tables, const struct policy_table *compiled, const struct table *unlike,
		  struct error *err, struct table **ret_table);

/* Takes over a table that an earlier daemon loaded. All of those must be adopted before any is acquired. */
struct table *table_adopt(struct tables *tables, uint32_t address);

/* An unused table stays, for the next sandbox with the same policy, until its room is wanted. */
void table_release(struct table *table);

/* Gives back the memory of slabs that hold nothing in use, but for the first. */
void tables_trim(struct tables *tables);

/* The ruling for an address, as the kernel would find it. */
int table_rule_peer(const struct tables *tables, const struct table *table, const struct peer *peer,
		    struct ruling *ret_ruling);
