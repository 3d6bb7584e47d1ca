/* Moves events from the kernel's ring to the record, in batches, folding repeats. */
#include "daemon/drain.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/describe.h"
#include "daemon/receipt.h"
#include "kernel/ring.h"

#include <event2/event.h>
#include <stddef.h>
#include <string.h>

#define FOLD_BUCKETS 1024
/* After a batch the ring is left to fill, which is far cheaper than waking for each event. */
#define REST_US 10000
/* How long to wait for a record that a preempted hook has begun and not finished. */
#define STRAGGLER_WAIT_NS (200 * NS_PER_MS)

#define ALIKE_AT offsetof(struct kernel_event, serial)

struct folded {
	const struct kernel_event *event;
	uint32_t count;
};

struct drain {
	struct ring ring;
	struct event *readable;
	struct event *rested;
	struct wording wording;
	struct folded batch[BATCH_RECORDS];
	size_t batch_count;
	uint16_t buckets[FOLD_BUCKETS]; /* 1 more than an index into the batch */
	uint32_t held_bytes[SLOTS_MAX];
	uint16_t holders[BATCH_RECORDS];
	size_t holder_count;
};

static bool are_alike(const struct kernel_event *a, const struct kernel_event *b)
{
	return memcmp((const char *)a + ALIKE_AT, (const char *)b + ALIKE_AT, sizeof(*a) - ALIKE_AT) == 0 &&
	       memcmp((const char *)(a + 1) + a->target_at, (const char *)(b + 1) + b->target_at,
		      a->text_end - a->target_at) == 0;
}

static size_t bucket_of(const struct kernel_event *event)
{
	uint64_t tail = 0;

	if (event->to_at >= event->target_at + sizeof(tail))
		memcpy(&tail, (const char *)(event + 1) + event->to_at - sizeof(tail), sizeof(tail));

	uint64_t sum = tail ^ (uint64_t)event->pid << 24 ^ event->op << 16 ^ event->target_at ^
		       event->peer.port ^ (uint64_t)event->peer.words[3] << 8;
	return ((sum ^ sum >> 29) * 0x9e3779b97f4a7c15ULL) >> 54;
}

static void batch_add(struct drain *drain, const struct kernel_event *event)
{
	uint16_t *bucket = &drain->buckets[bucket_of(event)];

	if (*bucket && are_alike(drain->batch[*bucket - 1].event, event)) {
		drain->batch[*bucket - 1].count++;
		return;
	}
	drain->batch[drain->batch_count++] = (struct folded){ event, 1 };
	*bucket = drain->batch_count;
}

static struct sandbox *sandbox_of(const struct daemon *daemon, const struct kernel_event *event)
{
	struct sandbox *sandbox = daemon->by_slot[event->slot % SLOTS_MAX];

	return sandbox && sandbox->slot->serial == event->serial ? sandbox : NULL;
}

static uint64_t batch_gather(struct daemon *daemon, uint64_t end)
{
	struct drain *drain = daemon->drain;
	uint64_t position = ring_start(&drain->ring);
	struct ring_record record;

	drain->batch_count = 0;
	drain->holder_count = 0;
	memset(drain->buckets, 0, sizeof(drain->buckets));
	for (size_t taken = 0;
	     taken < BATCH_RECORDS && position < end && ring_next(&drain->ring, &position, &record);
	     taken++) {
		const struct kernel_event *event = record.data;

		if (!sandbox_of(daemon, event))
			continue;
		if (!drain->held_bytes[event->slot])
			drain->holders[drain->holder_count++] = event->slot;
		drain->held_bytes[event->slot] += record.length;
		if (!record.discarded)
			batch_add(drain, event);
	}
	return position;
}

/* A batch that a killed daemon began is gathered to the same end, so that it folds the same way. */
static uint64_t batch_begin(struct daemon *daemon)
{
	struct ledger *ledger = daemon->kernel.ledger;
	uint64_t start = ring_start(&daemon->drain->ring);

	if (ledger->batch_start == start && ledger->batch_end > start)
		return batch_gather(daemon, ledger->batch_end);

	uint64_t end = batch_gather(daemon, UINT64_MAX);
	memset(ledger->batch_receipts, 0, daemon->drain->batch_count * sizeof(ledger->batch_receipts[0]));
	__atomic_store_n(&ledger->batch_end, end, __ATOMIC_SEQ_CST);
	__atomic_store_n(&ledger->batch_start, start, __ATOMIC_SEQ_CST);
	return end;
}

/* A hook reserves before it counts, so if the ring is empty after the count is read, all of that is out. */
void drain_budget_restore(const struct sandbox *sandbox)
{
	const struct ring *ring = &sandbox->daemon->drain->ring;
	uint64_t in_bytes = __atomic_load_n(&sandbox->slot->ring_in_bytes, __ATOMIC_SEQ_CST);

	if (ring_start(ring) == ring_end(ring))
		sandbox->slot->ring_out_bytes = in_bytes;
}

/* The ring keeps a batch until the record has it. */
static void batch_record(struct daemon *daemon)
{
	struct drain *drain = daemon->drain;
	__u64 *receipts = daemon->kernel.ledger->batch_receipts;
	uint64_t epoch_ns = when_now_ns() - boot_time_ns();
	uint64_t position = batch_begin(daemon);

	for (size_t i = 0; i < drain->batch_count; i++) {
		if (receipts[i])
			continue;
		event_report(sandbox_of(daemon, drain->batch[i].event), drain->batch[i].event,
			     drain->batch[i].count, epoch_ns, &drain->wording);
		receipt_take(daemon, &receipts[i]);
	}
	audit_log_flush(daemon->log);
	ring_release(&drain->ring, position);

	for (size_t i = 0; i < drain->holder_count; i++) {
		const struct sandbox *holder = daemon->by_slot[drain->holders[i]];

		holder->slot->ring_out_bytes += drain->held_bytes[drain->holders[i]];
		drain->held_bytes[drain->holders[i]] = 0;
		drain_budget_restore(holder);
	}
}

bool drain_now(struct daemon *daemon)
{
	const struct ring *ring = &daemon->drain->ring;
	uint64_t end = ring_end(ring);
	uint64_t waited_ns = 0;

	for (uint64_t start; (start = ring_start(ring)) < end && waited_ns < STRAGGLER_WAIT_NS;) {
		batch_record(daemon);
		if (ring_start(ring) == start) {
			usleep(1000);
			waited_ns += NS_PER_MS;
		}
	}
	return ring_start(ring) >= end;
}

bool drain_sandbox(const struct sandbox *sandbox)
{
	return sandbox->slot->ring_in_bytes == sandbox->slot->ring_out_bytes || drain_now(sandbox->daemon);
}

/* One batch a turn, so that a flood does not keep the loop from its clients. */
static void on_events(int fd, short what, void *context)
{
	struct daemon *daemon = context;
	struct drain *drain = daemon->drain;
	uint64_t start = ring_start(&drain->ring);

	if (start == ring_end(&drain->ring)) {
		event_add(drain->readable, NULL);
		return;
	}
	batch_record(daemon);

	bool behind = ring_start(&drain->ring) > start &&
		      ring_end(&drain->ring) - ring_start(&drain->ring) > RING_BYTES / 64;
	evtimer_add(drain->rested, (&(struct timeval){ .tv_usec = behind ? 0 : REST_US }));
}

int drain_open(struct daemon *daemon, struct error *err)
{
	int map_fd = daemon->kernel.maps[MAP_EVENTS];
	struct drain *drain = daemon->drain = calloc(1, sizeof(*drain));

	if (!drain)
		return error_set(err, -ENOMEM, "cannot read events");

	int r = ring_open(map_fd, RING_BYTES, err, &drain->ring);
	if (r < 0)
		return r;

	drain->readable = event_new(daemon->base, map_fd, EV_READ, on_events, daemon);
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
	ring_close(&drain->ring);
}
