/* Moves events from the enforcer's queue to the record, in batches. */
#include "daemon/events/drain.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/events/describe.h"
#include "daemon/events/report.h"
#include "daemon/events/reset.h"

#include <event2/event.h>

/* After a batch the queue is left to fill, which is far cheaper than waking for each event. */
#define REST_US 10000
/* How long to wait for a record that a preempted hook has begun and not finished. */
#define STRAGGLER_WAIT_NS (200 * NS_PER_MS)

struct drain {
	struct event *readable;
	struct event *rested;
	struct wording wording;
	uint64_t series;
};

/* One event for each label that the open set. */
static void labels_report(struct sandbox *sandbox, uint32_t labels, struct wording *wording,
			  struct audit_event *event)
{
	for (unsigned int bit = 0; bit < LABELS_MAX; bit++) {
		if (!(labels >> bit & 1))
			continue;

		const char *label = descriptions_label(sandbox->policy.descriptions, bit);
		auto_json cJSON *extra = cJSON_CreateObject();
		json_set_text(extra, "label", label);
		buffer_clear(&wording->rule);
		buffer_add_format(&wording->rule, "sensitive %s", label);
		event->rule = buffer_text(&wording->rule);
		event->extra = extra;
		event->series = 0;
		report_event(sandbox, NULL, event);
	}
	event->extra = NULL;
}

/* The last event of a batch that was recorded. It starts zeroed. */
struct previous {
	const struct kernel_event *raw;
	struct audit_event event;
};

static void event_record(struct sandbox *sandbox, const struct kernel_event *raw, uint32_t count,
			 uint64_t epoch_ns, struct previous *previous)
{
	struct drain *drain = sandbox->daemon->drain;
	struct audit_event *event = &previous->event;

	if (!previous->raw || !event_describe_next(previous->raw, raw, epoch_ns, &drain->wording, event)) {
		*event = event_describe(sandbox, raw, epoch_ns, &drain->wording);
		event->series = ++drain->series;
	}
	previous->raw = raw;
	if (event_is_named(raw) && raw->verdict == VERDICT_DENY)
		connection_reset(sandbox, raw);
	event->count = count;
	if (raw->op == OP_LABEL)
		labels_report(sandbox, raw->detail, &drain->wording, event);
	else
		report_event(sandbox, raw->flags & EVENT_PEER ? &raw->peer : NULL, event);
}

/* A batch that a killed daemon began comes again, folded the same way, and keeps its marks. */
static struct event_batch batch_begin(struct daemon *daemon)
{
	struct journal *journal = daemon->journal;
	struct event_batch batch = daemon->enforcer->events_next(journal->batch);

	if (batch.span.start == journal->batch.start && batch.span.end == journal->batch.end)
		return batch;
	memset(journal->batch_seqs, 0, batch.count * sizeof(journal->batch_seqs[0]));
	__atomic_store_n(&journal->batch.end, batch.span.end, __ATOMIC_SEQ_CST);
	__atomic_store_n(&journal->batch.start, batch.span.start, __ATOMIC_SEQ_CST);
	return batch;
}

/* The queue keeps a batch until the record has it. */
static struct event_batch batch_record(struct daemon *daemon)
{
	uint64_t epoch_ns = when_now_ns() - when_boot_ns();
	uint64_t *seqs = daemon->journal->batch_seqs;
	struct event_batch batch = batch_begin(daemon);
	struct previous previous = { 0 };

	for (size_t i = 0; i < batch.count; i++) {
		struct sandbox *sandbox = sandbox_of_domain(daemon, batch.events[i].domain);

		if (!sandbox || seqs[i])
			continue;
		event_record(sandbox, batch.events[i].event, batch.events[i].count, epoch_ns, &previous);
		journal_mark(daemon, &seqs[i]);
	}
	audit_log_flush(daemon->log);
	daemon->enforcer->events_release(&batch);
	return batch;
}

bool drain_now(struct daemon *daemon)
{
	struct event_span left = daemon->enforcer->events_queued();

	for (uint64_t waited_ns = 0; left.start < left.end && waited_ns < STRAGGLER_WAIT_NS;) {
		uint64_t reached = batch_record(daemon).span.end;

		if (reached == left.start) {
			usleep(1000);
			waited_ns += NS_PER_MS;
		}
		left.start = reached;
	}
	return left.start >= left.end;
}

bool drain_sandbox(const struct sandbox *sandbox)
{
	return !sandbox->enforcer->has_events(sandbox->domain) || drain_now(sandbox->daemon);
}

static void lost_record(struct sandbox *sandbox, uint64_t lost)
{
	struct journal_entry *journal = sandbox->journal;
	auto_json cJSON *fields = cJSON_CreateObject();

	service_each (row, sandbox->daemon)
		if ((*row)->lost)
			(*row)->lost(sandbox, lost - journal->lost_recorded);
	json_set_number(fields, "count", lost - journal->lost_recorded);
	audit_log_note(sandbox->daemon->log, "lost", &sandbox->subject, fields);
	journal->lost_before = journal->lost_recorded;
	journal_mark(sandbox->daemon, &journal->lost_seq);
	journal->lost_recorded = lost;
	audit_log_flush(sandbox->daemon->log);
}

void drain_losses(struct sandbox *sandbox)
{
	struct domain_counters counters = sandbox_counters(sandbox);

	if (counters.lost != sandbox->journal->lost_recorded)
		lost_record(sandbox, counters.lost);
	if (!counters.lost_trip || sandbox->journal->trip_seq)
		return;
	event_record(sandbox, counters.lost_trip, 1, when_now_ns() - when_boot_ns(), &(struct previous){ 0 });
	journal_mark(sandbox->daemon, &sandbox->journal->trip_seq);
	audit_log_flush(sandbox->daemon->log);
}

/* One batch a turn, so that a flood does not keep the loop from its clients. */
static void on_events(int fd, short what, void *context)
{
	struct daemon *daemon = context;
	struct event_span queued = daemon->enforcer->events_queued();

	if (queued.start == queued.end)
		event_add(daemon->drain->readable, NULL);
	else
		evtimer_add(daemon->drain->rested,
			    (&(struct timeval){ .tv_usec = batch_record(daemon).more ? 0 : REST_US }));
}

int drain_open(struct daemon *daemon, struct error *err)
{
	struct drain *drain = daemon->drain = calloc(1, sizeof(*drain));

	if (!drain)
		return error_set(err, -ENOMEM, "cannot read events");
	drain->readable = event_new(daemon->base, daemon->handles.events_fd, EV_READ, on_events, daemon);
	drain->rested = evtimer_new(daemon->base, on_events, daemon);
	if (!drain->readable || !drain->rested || event_add(drain->readable, NULL) < 0)
		return error_set(err, -ENOMEM, "cannot read events");
	return 0;
}

void drain_close(struct daemon *daemon)
{
	auto_free struct drain *drain = take_ptr(&daemon->drain);

	if (!drain)
		return;
	if (drain->readable)
		event_free(drain->readable);
	if (drain->rested)
		event_free(drain->rested);
	wording_free(&drain->wording);
}
