/*
 * Gathers what the report says.
 *
 * It reads past both ends of the period: a sandbox's start, its policy and the lead-up to its kill may lie
 * before it, and its end after it.
 */
#include "report/findings.h"

#include "audit/activity.h"
#include "base/cleanup.h"

#include <search.h>
#include <sys/param.h>

#define TALLY_MAX_ROWS 1000
/* Of each table, in a report on many sandboxes, so that one of them cannot fill it. */
#define RUN_MAX_ROWS 100
#define LIST_MAX_BYTES 2048

struct gathering {
	struct findings *findings;
	const struct audit_filter *filter;
	void *running; /* runs by id */
	struct buffer key;
	struct buffer scratch;
};

static int id_compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void timeline_free(struct run *run)
{
	buffer_free(&run->moments);
	buffer_free(&run->early_policy);
	for (size_t i = 0; i < TIMELINE_EVENTS; i++)
		buffer_free(&run->recent[i]);
}

static void run_free(struct run *run)
{
	timeline_free(run);
	buffer_free(&run->first);
	buffer_free(&run->trip);
	buffer_free(&run->end);
	buffer_free(&run->categories);
	buffer_free(&run->reached);
	free(run);
}

void findings_free(struct findings *findings)
{
	for (struct run *run = TAILQ_FIRST(&findings->runs), *next; run; run = next) {
		next = TAILQ_NEXT(run, link);
		run_free(run);
	}
	for (size_t i = 0; i < TALLIES; i++)
		tally_free(&findings->tallies[i]);
	for (size_t i = 0; i < findings->policy_count; i++) {
		buffer_free(&findings->policies[i].text);
		buffer_free(&findings->policies[i].hash);
	}
	buffer_free(&findings->hostname);
	buffer_free(&findings->kernel);
}

static void span_keep(struct buffer *out, struct span span)
{
	buffer_clear(out);
	buffer_add(out, span.at, span.length);
}

static void policy_list(struct findings *findings, struct run *run, const struct record *record)
{
	struct span policy = record_get(record, "policy");
	size_t index = 0;

	if (!policy.length)
		return;
	while (index < findings->policy_count &&
	       !span_equal(policy, buffer_span(&findings->policies[index].text)))
		index++;
	if (index == FINDINGS_MAX_POLICIES) {
		findings->more_policies = true;
		return;
	}
	if (index == findings->policy_count) {
		span_keep(&findings->policies[index].text, policy);
		span_keep(&findings->policies[index].hash, record_get(record, "policy_hash"));
		findings->policy_count++;
	}
	run->policies |= 1U << index;
}

static void run_admit(struct findings *findings, struct run *run)
{
	if (run->in_period)
		return;

	struct record early = line_record(&run->early_policy);
	run->in_period = true;
	run->listed = findings->run_count++ < FINDINGS_MAX_SANDBOXES;
	policy_list(findings, run, &early);
	buffer_free(&run->early_policy);
}

/* Adds a string to a JSON array that is not yet closed, unless it is there. False if there is no room. */
static bool list_add(struct buffer *list, struct span word)
{
	if (!span_is_text(word) || (list->length && memmem(list->data, list->length, word.at, word.length)))
		return true;
	if (list->length > LIST_MAX_BYTES)
		return false;
	buffer_add_byte(list, list->length ? ',' : '[');
	buffer_add(list, word.at, word.length);
	return true;
}

static enum tally_kind tally_for(const struct record *record)
{
	struct span op = record->fields[FIELD_OP];
	enum activity activity = activity_of(record);

	if (activity == ACTIVITY_NONE)
		return record_is(record, "action") || record_is(record, "policy") ? TALLY_ACTIONS : TALLIES;
	if (span_is(op, "label"))
		return TALLY_LABELS;
	if (activity == ACTIVITY_FILE)
		return span_is(op, "read") ? TALLY_READS : TALLY_CHANGES;
	if (activity == ACTIVITY_NETWORK || activity == ACTIVITY_DNS || activity == ACTIVITY_REQUEST)
		return TALLY_DESTINATIONS;
	return span_is(op, "exec") ? TALLY_PROGRAMS : TALLIES;
}

/* `run` may be NULL. */
static int tally_note(struct gathering *gathering, enum tally_kind kind, struct run *run,
		      const struct record *record)
{
	static const enum field alike[] = { FIELD_SANDBOX, FIELD_OP,	  FIELD_TARGET, FIELD_TO,
					    FIELD_HOST,	   FIELD_VERDICT, FIELD_RULE };
	struct tally *tally = &gathering->findings->tallies[kind];
	struct buffer *key = &gathering->key;

	buffer_clear(key);
	for (size_t i = 0; i < ARRAY_SIZE(alike); i++)
		buffer_add(key, record->fields[alike[i]].at, record->fields[alike[i]].length);
	if (kind == TALLY_LABELS)
		span_add_text(key, record_get(record, "label"));
	if (!record_is(record, "event"))
		buffer_add_number(key, record->seq);

	bool has_share = !run || gathering->filter->sandbox || run->rows[kind] < RUN_MAX_ROWS;
	int r = tally_add(tally, key, record, has_share && tally->rows < TALLY_MAX_ROWS);
	if (r > 0 && run)
		run->rows[kind]++;
	return MIN(r, 0);
}

/* What `audit` mode would have denied did happen, so it is counted both ways. */
static int record_count(struct gathering *gathering, struct run *run, const struct record *record)
{
	struct span verdict = record->fields[FIELD_VERDICT];
	bool happened = !verdict.length || span_is(verdict, "allow") || span_is(verdict, "audit");
	bool quiet = span_is_true(record->fields[FIELD_QUIET]);
	enum tally_kind kind = tally_for(record);
	int r = 0;

	if (record_is(record, "event"))
		gathering->findings->events += record_weight(record);
	if (record_is(record, "lost"))
		gathering->findings->lost += span_number(record->fields[FIELD_COUNT]);
	if (verdict.length && !span_is(verdict, "allow")) {
		run->denials += quiet ? 0 : record_weight(record);
		r = tally_note(gathering, quiet ? TALLY_QUIET : TALLY_DENIALS, run, record);
	}
	return r == 0 && happened && kind != TALLIES ? tally_note(gathering, kind, run, record) : r;
}

static void exposure_note(struct run *run, const struct record *record)
{
	const struct span *fields = record->fields;
	bool happened = span_is(fields[FIELD_VERDICT], "allow") || span_is(fields[FIELD_VERDICT], "audit");

	if (span_is(fields[FIELD_OP], "label"))
		list_add(&run->categories, record_get(record, "label"));
	else if (run->categories.length && happened && tally_for(record) == TALLY_DESTINATIONS)
		run->reached_more |= !list_add(&run->reached,
					       fields[fields[FIELD_HOST].length ? FIELD_HOST : FIELD_TARGET]);
	if (!record_is(record, "end"))
		return;
	for (struct span labels = record_get(record, "sensitive"), label; span_next(&labels, NULL, &label);)
		list_add(&run->categories, label);
}

static void timeline_note(struct run *run, const struct record *record)
{
	bool event = record_is(record, "event");

	if (record_is(record, "end")) {
		line_keep(&run->end, record);
	} else if (record_is_kill(record) && !run->trip.length) {
		line_keep(&run->trip, record);
	} else if (event && !span_is(record->fields[FIELD_OP], "label")) {
		if (run->trip.length || span_is_true(record->fields[FIELD_QUIET]))
			return;

		struct buffer *slot = &run->recent[run->events++ % TIMELINE_EVENTS];
		buffer_clear(slot);
		line_keep(slot, record);
	} else if (run->moment_count < TIMELINE_MOMENTS || span_is(record_get(record, "action"), "kill")) {
		run->moment_count++;
		line_keep(&run->moments, record);
		buffer_add_byte(&run->moments, '\n');
	}
}

static struct run *run_find(struct gathering *gathering, const struct record *record)
{
	char id[sizeof(((struct run *)NULL)->id)];

	snprintf(id, sizeof(id), "%s", span_text(&gathering->scratch, record->fields[FIELD_SANDBOX_ID]));
	struct run **found = (struct run **)tfind(id, &gathering->running, id_compare);
	if (found)
		return *found;

	struct run *run = calloc(1, sizeof(*run));
	if (!run)
		return NULL;
	memcpy(run->id, id, sizeof(id));
	line_keep(&run->first, record);
	TAILQ_INSERT_TAIL(&gathering->findings->runs, run, link);
	return tsearch(run, &gathering->running, id_compare) ? run : NULL;
}

static void run_retire(struct gathering *gathering, struct run *run)
{
	tdelete(run, &gathering->running, id_compare);
	if (!run->told)
		timeline_free(run);
	if (run->told || run->listed)
		return;
	TAILQ_REMOVE(&gathering->findings->runs, run, link);
	run_free(run);
}

/* `period` is below zero before the period, and above zero after it. */
static int run_note(struct gathering *gathering, const struct record *record, int period)
{
	struct findings *findings = gathering->findings;
	struct run *run = run_find(gathering, record);
	bool sets_policy = record_is(record, "start") || record_is(record, "policy");
	if (!run)
		return -ENOMEM;

	if (period < 0 && sets_policy)
		span_keep(&run->early_policy, record->line);
	if (period == 0)
		run_admit(findings, run);
	if (period == 0 && sets_policy)
		policy_list(findings, run, record);
	if (record_is_kill(record) && !run->killed_ns) {
		run->killed_ns = record_time_ns(record);
		run->told = period == 0 && findings->kill_count++ < FINDINGS_MAX_KILLS;
	}
	exposure_note(run, record);
	timeline_note(run, record);

	int r = period == 0 ? record_count(gathering, run, record) : 0;
	if (record_is(record, "end"))
		run_retire(gathering, run);
	return r;
}

static int record_note(void *context, const struct record *record)
{
	struct gathering *gathering = context;
	const struct audit_filter *filter = gathering->filter;
	struct findings *findings = gathering->findings;
	int period = audit_filter_place(filter, record);

	if (period <= 0 && (!findings->hostname.length || record_is(record, "segment")))
		span_keep(&findings->hostname, record->hostname);
	if (period <= 0 && record_is(record, "daemon") && record_get(record, "kernel").length)
		span_keep(&findings->kernel, record_get(record, "kernel"));
	/* A gap may hide records of any sandbox. */
	if (period == 0 && record_is(record, "gap"))
		return tally_note(gathering, TALLY_GAPS, NULL, record);
	if (!audit_filter_selects(filter, record, &gathering->scratch))
		return 0;
	findings->selected_any = true;
	if (record->fields[FIELD_SANDBOX_ID].length)
		return run_note(gathering, record, period);
	return period == 0 && record_is(record, "action") ? tally_note(gathering, TALLY_ACTIONS, NULL, record)
							  : 0;
}

static void run_leave(void *run)
{
}

int findings_gather(const char *dir, const struct audit_filter *filter, struct error *err,
		    struct findings *findings)
{
	struct gathering gathering = { findings, filter };

	TAILQ_INIT(&findings->runs);
	int r = audit_read_records(dir, &(struct audit_filter){ .progress = filter->progress }, record_note,
				   &gathering, err);
	tdestroy(gathering.running, run_leave);
	buffer_free(&gathering.key);
	buffer_free(&gathering.scratch);
	if (r == -ENOMEM)
		return error_set(err, r, "cannot make the report");
	return r == -EBADMSG ? 0 : r;
}
