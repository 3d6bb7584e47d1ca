/* What the report says, gathered in one pass. Each list has a bound, and counts what it leaves out. */
#pragma once

#include "audit/reader.h"
#include "report/tally.h"

#include <sys/queue.h>

#define FINDINGS_MAX_SANDBOXES 500
#define FINDINGS_MAX_KILLS 1000
#define FINDINGS_MAX_POLICIES 30
#define TIMELINE_EVENTS 20
#define TIMELINE_MOMENTS 40

enum tally_kind {
	TALLY_LABELS,
	TALLY_CHANGES,
	TALLY_READS,
	TALLY_PROGRAMS,
	TALLY_DESTINATIONS,
	TALLY_DENIALS,
	TALLY_QUIET,
	TALLY_ACTIONS,
	TALLY_GAPS,
	TALLIES
};

/* Records are kept as lines, without their policy. One that was not found is empty. */
struct run {
	char id[64];
	struct buffer first; /* the start, if that is still in the record */
	struct buffer trip;
	struct buffer end;
	struct buffer moments; /* what a timeline always shows, a line each */
	size_t moment_count;
	struct buffer recent[TIMELINE_EVENTS];
	uint64_t events;	  /* up to the trip */
	struct buffer categories; /* a JSON array, not yet closed, of the labels that it opened */
	struct buffer reached;	  /* the same, of where it could send after that */
	bool reached_more;
	struct buffer early_policy; /* the record with the one that it had when the period began */
	uint32_t policies;	    /* a bit for each of the findings' */
	uint64_t denials;
	uint64_t killed_ns;
	uint32_t rows[TALLIES];
	bool in_period;
	bool listed;
	bool told; /* its kill is one of those that get a timeline */
	TAILQ_ENTRY(run) link;
};

struct listed_policy {
	struct buffer text;
	struct buffer hash;
};

struct findings {
	TAILQ_HEAD(, run) runs; /* oldest first; only those that are `listed` or `told` are for the report */
	bool selected_any;	/* in any period */
	uint64_t run_count;
	uint64_t kill_count;
	uint64_t events;
	uint64_t lost;
	struct tally tallies[TALLIES];
	struct listed_policy policies[FINDINGS_MAX_POLICIES];
	size_t policy_count;
	bool more_policies;
	struct buffer hostname;
	struct buffer kernel;
};

/* `findings` starts zeroed. Damaged lines are passed over, since the verification reports them. */
int findings_gather(const char *dir, const struct audit_filter *filter, struct error *err,
		    struct findings *findings);
void findings_free(struct findings *findings);
