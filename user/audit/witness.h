/* Signed statements, from outside the segments, of what the chain's hash was at a record. */
#pragma once

#include "audit/chain.h"

struct witness {
	struct link link;
	bool off_host; /* else it is the anchor */
};

/* Starts zeroed. */
struct witnesses {
	struct buffer items;
	size_t next;
};

void witnesses_add(struct witnesses *witnesses, const struct witness *witness);

/* Adds each checkpoint in a file that one of `keys` signed, whatever precedes it on its line. None is an
 * error. */
int witnesses_load(struct witnesses *witnesses, const char *path, const struct digest *keys, size_t key_count,
		   struct error *err);

/* Takes the next one, in the chain's order, if it is about `seq` or an earlier record. */
const struct witness *witnesses_take(struct witnesses *witnesses, uint64_t seq);
