/* Counts like records, and keeps the first of each kind as a line. */
#pragma once

#include "audit/record.h"

struct row {
	struct buffer key;
	struct buffer line;
	uint64_t count;
	struct row *next;
};

/* Starts zeroed. */
struct tally {
	struct row *first;
	struct row *last;
	void *index;
	size_t rows;
	uint64_t total;
	uint64_t unlisted; /* of the total, those that found no row */
};

/* Returns 1 if it made a row for the record, which it does only if `may_grow`. */
int tally_add(struct tally *tally, const struct buffer *key, const struct record *record, bool may_grow);
void tally_free(struct tally *tally);

/* How many events a record stands for. */
uint64_t record_weight(const struct record *record);

/* Adds a record's line without its policy. */
void line_keep(struct buffer *out, const struct record *record);

/* Takes a kept line apart again. Every member of an empty one is missing. */
struct record line_record(const struct buffer *line);
