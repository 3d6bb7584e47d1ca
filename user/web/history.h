/* Picks from the record what a page that has just opened should show. */
#pragma once

#include "audit/record.h"

struct history {
	uint64_t after_seq;
	uint64_t since_ns; /* moved on to the last denial that was left out, if one was */
	uint64_t last_seq; /* of those read */
	uint64_t omitted;
};

/*
 * Adds the last few thousand lines of each kind, in order, so that a flood of reads hides no denial and a
 * flood of denials no kill. After a failure, `out` has those that could be read.
 */
int history_read(const char *dir, struct history *history, struct buffer *out, struct error *err);

/* Adds a record's line, with no more of a policy than its source, mode and resources. */
void history_add_record(struct buffer *out, const struct record *record);
