/* Reads a closed segment to learn which sandboxes are in it, how much each wrote, and how each ended. */
#pragma once

#include "audit/chain.h"

/* How many of a killed sandbox's last events in a segment are kept with its kill. */
#define KILL_CONTEXT_EVENTS 200

struct tenant {
	char id[64];
	uint64_t events; /* but those that are kept as a note is: kills and labels */
	uint64_t event_bytes;
	uint64_t latest_ns;
	uint64_t killed_ns;
	bool started;
	bool ended;
	bool kept; /* for whoever prunes */
	struct tenant *next;
};

struct survey {
	struct tenant *tenants;
	void *index;
	uint64_t bytes;
	uint64_t latest_ns;
	bool vacant; /* it holds one `pruned` record and no more */
};

/* A line of a segment. Only one that is `sound` may be removed: the others are evidence of tampering. */
struct survey_line {
	struct span text;
	struct record record;
	bool sound;
	struct link before;
	struct link after;
};

typedef int survey_visitor(void *context, const struct survey_line *line);

/* Signed records are sound only if `key` signed them. Damaged compression is -EBADMSG. */
int survey_walk(int dir_fd, uint64_t first, const struct digest *key, survey_visitor *visit, void *context);

#define auto_survey __attribute__((cleanup(survey_free)))

/* `survey` starts zeroed. */
int survey_take(int dir_fd, uint64_t first, const struct digest *key, struct survey *survey);
void survey_free(struct survey *survey);

/* The sandbox that a record is about, or NULL. */
struct tenant *survey_find(const struct survey *survey, const struct record *record);

/* Whether a record is one of those that `events` counts. */
bool survey_is_plain_event(const struct record *record);
