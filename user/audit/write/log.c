/* Writes the record: numbers, chains and signs each line, and says what had to be left out. */
#include "audit/write/log.h"

#include "audit/format/segment.h"
#include "audit/write/compose.h"
#include "audit/write/readers.h"
#include "audit/write/resume.h"
#include "audit/write/spool.h"
#include "audit/write/sync.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/when.h"
#include "sys/file.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h> /* NOLINT(readability-duplicate-include): the C library's, for flock */
#include <sys/param.h>

/*
 * What may wait in memory for a failing disk. Each rank has room beyond that of the one below, so that noise
 * cannot push out what an incident report needs.
 */
enum room {
	ROOM_ALLOWED = 1 << 20,
	ROOM_DENIED = 3 << 19,
	ROOM_DESTINATION = 2 << 20,
	ROOM_LABEL = 5 << 19,
	ROOM_NOTE = 3 << 20,
	ROOM_KILL = 4 << 20,
};

/* Sandboxes are hashed to this many counters of what they have waiting. */
#define SHARES 1024
#define REST_MAX_MS 32
#define LINE_KEPT_BYTES (64U << 10)

struct audit_log {
	int dir_fd;
	struct audit_config config;
	struct signer signer;
	struct spool *spool;
	struct syncer *syncer;
	struct broker *archiver;
	struct readers readers;
	audit_listener *listener;
	void *context;

	struct buffer line;
	struct series_text series_text;
	uint64_t seq;	     /* the last one given out */
	struct link chained; /* the last record that the spool took; behind `seq` during a gap */
	uint64_t latest_ns;  /* in this segment */
	uint64_t unwritten;
	uint64_t gap_ns;
	uint32_t waiting_bytes[SHARES]; /* of the events made since the disk began to fail */
	bool has_waiting;

	uint64_t signed_seq;
	uint64_t sign_due_ns;

	uint64_t segment;
	uint64_t segment_bytes;
	uint64_t segment_ns;
	struct {
		uint64_t seq;
		struct digest digest;
	} policies[SHARED_POLICIES];
	size_t next_policy;
	struct buffer last_policy; /* the next is mostly the same, and need not be hashed */
	struct digest last_digest;
};

static void line_begin(struct audit_log *log, uint64_t time_ns, const char *type)
{
	if (log->line.capacity > LINE_KEPT_BYTES)
		buffer_free(&log->line);
	buffer_clear(&log->line);
	log->latest_ns = MAX(log->latest_ns, time_ns);
	record_begin(&log->line, log->seq + 1, time_ns, type);
}

/* Closes the line and hands it on. Nothing changes if memory ran out. */
static bool line_chain(struct audit_log *log)
{
	struct digest head = log->chained.hash;

	chain_close(&log->line, &head);
	if (log->line.failed || !spool_add(log->spool, log->segment, &log->line))
		return false;
	log->chained = (struct link){ ++log->seq, head };
	log->segment_bytes += log->line.length + 1;
	return true;
}

static void line_announce(struct audit_log *log, const struct audit_subject *subject)
{
	if (log->listener && !log->line.failed)
		log->listener(log->context, subject, log->line.data, log->line.length);
}

static bool has_open_gap(const struct audit_log *log)
{
	return log->seq != log->chained.seq;
}

static void checkpoint_write(struct audit_log *log, bool final)
{
	line_begin(log, when_now_ns(), "checkpoint");
	if (final)
		buffer_add_text(&log->line, ",\"final\":true");
	signer_sign(&log->signer, &log->chained.hash, &log->line);
	if (!line_chain(log))
		return;
	spool_mark(log->spool, &log->chained);
	log->signed_seq = log->seq;
	log->sign_due_ns = when_steady_ns() + log->config.checkpoint_ns;
	line_announce(log, NULL);
}

/* Its time is no earlier than any in the last segment, even if the clock was set back, so readers can skip by
 * it. */
static void segment_begin(struct audit_log *log)
{
	log->segment = log->seq + 1;
	log->segment_bytes = 0;
	log->segment_ns = when_now_ns();
	memset(log->policies, 0, sizeof(log->policies));

	line_begin(log, MAX(log->segment_ns, log->latest_ns), "segment");
	log->latest_ns = 0;
	segment_add_origin(&log->line);
	member_add_digest(&log->line, "head", &log->chained.hash);
	if (line_chain(log))
		line_announce(log, NULL);
}

static void segment_rotate(struct audit_log *log)
{
	if (log->signed_seq != log->seq)
		checkpoint_write(log, false);
	segment_begin(log);
	broker_backlog_add(log->archiver);
}

static void gap_close(struct audit_log *log)
{
	line_begin(log, when_now_ns(), "gap");
	member_add_text(&log->line, "reason", "disk");
	member_add_number(&log->line, "first", log->chained.seq + 1);
	member_add_number(&log->line, "count", log->seq - log->chained.seq);
	member_add_time(&log->line, "since", log->gap_ns);
	if (line_chain(log))
		line_announce(log, NULL);
}

/* Readies the chain for one more record, if there is room for it. */
static bool room_make(struct audit_log *log, size_t room)
{
	if (spool_backlog(log->spool) >= room) {
		spool_flush(log->spool);
		if (spool_backlog(log->spool) >= room)
			return false;
	}
	if (has_open_gap(log))
		gap_close(log);
	if (has_open_gap(log))
		return false;
	if (log->segment_bytes >= log->config.rotate_bytes)
		segment_rotate(log);
	return true;
}

/* A record with no room still takes its number, so that the gap can say exactly what is missing. */
static bool line_finish(struct audit_log *log, bool has_room)
{
	if (has_room && line_chain(log))
		return true;
	if (!has_room)
		buffer_add_byte(&log->line, '}');
	if (!has_open_gap(log))
		log->gap_ns = when_now_ns();
	log->seq++;
	log->unwritten++;
	return false;
}

static enum room event_room(const struct audit_event *event)
{
	const char *op = event->op ? event->op : "", *verdict = event->verdict ? event->verdict : "allow";

	if (text_is(verdict, "kill"))
		return ROOM_KILL;
	if (text_is(op, "label"))
		return ROOM_LABEL;
	if (!text_is(verdict, "deny") && op_names_destination(op, strlen(op)))
		return ROOM_DESTINATION;
	return strcmp(verdict, "allow") == 0 ? ROOM_ALLOWED : ROOM_DENIED;
}

/* The counter of what a sandbox has waiting, or NULL while the disk keeps up. */
static uint32_t *share_find(struct audit_log *log, const struct audit_subject *subject)
{
	bool failing = spool_is_failing(log->spool);

	if (log->has_waiting && !failing)
		memset(log->waiting_bytes, 0, sizeof(log->waiting_bytes));
	log->has_waiting = failing;
	if (!failing || !subject)
		return NULL;

	struct digest hash = digest_of(subject->id, strlen(subject->id));
	return &log->waiting_bytes[(hash.bytes[0] << 8 | hash.bytes[1]) % SHARES];
}

/* A sandbox may have no more waiting than is still free, so one that floods leaves room for the others. */
void audit_log_event(struct audit_log *log, const struct audit_subject *subject,
		     const struct audit_event *event)
{
	enum room room = event_room(event);
	uint32_t *share = room == ROOM_KILL ? NULL : share_find(log, subject);
	bool has_room = room_make(log, share ? room - MIN(*share, room) : room);

	line_begin(log, event->time_ns ? event->time_ns : when_now_ns(), "event");
	compose_event(&log->line, subject, event, &log->series_text);
	if (line_finish(log, has_room) && share)
		*share += log->line.length;
	if (room == ROOM_KILL)
		log->sign_due_ns = 0;
	line_announce(log, subject);
}

static uint64_t policy_find(const struct audit_log *log, const struct digest *digest)
{
	for (size_t i = 0; i < SHARED_POLICIES; i++)
		if (digest_equal(&log->policies[i].digest, digest))
			return log->policies[i].seq;
	return 0;
}

static struct digest policy_digest(struct audit_log *log, const struct buffer *policy)
{
	if (log->last_policy.length != policy->length ||
	    memcmp(log->last_policy.data, policy->data, policy->length) != 0) {
		buffer_clear(&log->last_policy);
		buffer_add(&log->last_policy, policy->data, policy->length);
		log->last_digest = digest_of(policy->data, policy->length);
	}
	return log->last_digest;
}

/* Policies are told apart by their text: `policy_hash` may be a client's word. */
static void line_finish_shared(struct audit_log *log, const struct buffer *policy, bool has_room)
{
	struct digest digest = policy_digest(log, policy);
	uint64_t holder = policy_find(log, &digest);

	if (holder) {
		member_add_number(&log->line, "policy_seq", holder);
		line_finish(log, has_room);
		record_append_policy(&log->line, policy);
		return;
	}
	member_add_key(&log->line, "policy");
	buffer_add(&log->line, policy->data, policy->length);
	if (line_finish(log, has_room)) {
		size_t slot = log->next_policy++ % SHARED_POLICIES;

		log->policies[slot].seq = log->seq;
		log->policies[slot].digest = digest;
	}
}

void audit_log_note(struct audit_log *log, const char *type, const struct audit_subject *subject,
		    const cJSON *fields)
{
	auto_buffer struct buffer policy = { 0 };
	bool killed = json_get_flag(fields, "killed");
	bool has_room = room_make(log, killed ? ROOM_KILL : ROOM_NOTE);

	if (json_get(fields, "policy"))
		json_add(&policy, json_get(fields, "policy"));
	bool shared = policy.length && !policy.failed && policy.length <= SHARED_POLICY_MAX_BYTES;

	line_begin(log, when_now_ns(), type);
	compose_subject(&log->line, subject);
	/* It tells a reader that each labelled file gets an event, where version 0.1.0 marked only the first.
	 */
	if (strcmp(type, "start") == 0 && !json_get(fields, "labels_each_file"))
		buffer_add_text(&log->line, ",\"labels_each_file\":true");
	compose_members(&log->line, fields, shared ? "policy" : NULL);
	if (shared)
		line_finish_shared(log, &policy, has_room);
	else
		line_finish(log, has_room);
	if (killed)
		log->sign_due_ns = 0;
	line_announce(log, subject);
}

void audit_log_flush(struct audit_log *log)
{
	spool_flush(log->spool);
}

void audit_log_tick(struct audit_log *log)
{
	bool unsigned_records = log->signed_seq != log->seq && log->segment != log->seq;
	bool old = when_now_ns() - log->segment_ns >= log->config.rotate_ns && log->segment != log->seq;

	if (!spool_is_failing(log->spool) && room_make(log, ROOM_ALLOWED)) {
		if (old)
			segment_rotate(log);
		else if (unsigned_records && when_steady_ns() >= log->sign_due_ns)
			checkpoint_write(log, false);
	}
	spool_flush(log->spool);
	readers_tick(&log->readers);
}

int audit_log_search(struct audit_log *log, uid_t uid, const struct buffer *request)
{
	audit_log_flush(log);
	return readers_search(&log->readers, uid, request);
}

struct audit_health audit_log_health(const struct audit_log *log)
{
	return (struct audit_health){ log->seq, log->unwritten, spool_is_failing(log->spool) };
}

/*
 * A flood can be written faster than it is compressed and pruned, and would then fill the disk. Slowing the
 * writes leaves the excess in the kernel's ring, where each sandbox loses only its own events.
 */
static unsigned on_written(void *context, const struct spool_progress *progress)
{
	struct audit_log *log = context;

	syncer_update(log->syncer, progress);
	readers_update(&log->readers, progress->segment, 0);

	unsigned backlog = broker_backlog(log->archiver);
	return backlog > 1 ? MIN(2 * (backlog - 1), REST_MAX_MS) : 0;
}

static void on_synced(void *context, const struct spool_progress *progress)
{
	struct audit_log *log = context;

	broker_update(log->archiver, progress->segment, 0);
	readers_update(&log->readers, 0, progress->checkpoint.seq);
}

static void log_free(struct audit_log *log)
{
	if (!spool_free(log->spool) || !syncer_free(log->syncer) || !broker_free(log->archiver) ||
	    !readers_stop(&log->readers))
		return;
	close_fd(&log->dir_fd);
	buffer_free(&log->line);
	series_text_free(&log->series_text);
	buffer_free(&log->last_policy);
	sodium_memzero(&log->signer, sizeof(log->signer));
	free(log);
}

/* A record that outlived a power cut keeps its number, after a `gap` that stands for those that did not. */
static void survivor_write(struct audit_log *log, const struct record *record)
{
	uint64_t first = chain_first_seq(record), lost = first - 1 - log->seq;

	if (first <= log->seq)
		return;
	if (lost) {
		log->seq = first - 2;
		line_begin(log, record_time_ns(record), "gap");
		member_add_text(&log->line, "reason", "crash");
		member_add_number(&log->line, "first", first - lost);
		member_add_number(&log->line, "count", lost);
		line_chain(log);
	}
	log->seq = record->seq - 1;
	log->latest_ns = MAX(log->latest_ns, record_time_ns(record));
	buffer_clear(&log->line);
	buffer_add(&log->line, record->line.at, chain_hashed_bytes(record));
	line_chain(log);
}

static void log_resume(struct audit_log *log, const struct resume *resume)
{
	log->seq = resume->last.seq;
	log->chained = resume->last;
	log->latest_ns = resume->latest_ns;
	log->signed_seq = resume->signed_seq;
	log->segment = resume->segment;
	log->segment_bytes = resume->segment_bytes;
	log->segment_ns = resume->segment_ns;
	if (!log->segment)
		segment_begin(log);
	if (!resume->crashed && !resume->cut_off)
		return;

	struct record record;
	for (const char *at = buffer_text(&resume->survivors), *end; (end = strchr(at, '\n')); at = end + 1)
		if (record_parse(at, end - at, &record))
			survivor_write(log, &record);

	line_begin(log, when_now_ns(), "gap");
	member_add_text(&log->line, "reason", resume->cut_off ? "missing" : "crash");
	if (resume->missing)
		member_add_number(&log->line, "count", resume->missing);
	if (resume->last_ns)
		member_add_time(&log->line, "since", resume->last_ns);
	member_add_number(&log->line, "unsigned", resume->found_seq - resume->signed_seq);
	member_add_number(&log->line, "torn_bytes", resume->torn_bytes);
	if (resume->zeroed)
		buffer_add_text(&log->line, ",\"zeroed\":true");
	line_chain(log);
}

static int folder_claim(struct audit_log *log, const char *dir, struct error *err)
{
	log->dir_fd = folder_make(AT_FDCWD, dir, 0700);
	if (log->dir_fd < 0)
		return error_set(err, log->dir_fd, "cannot open the record in %s", dir);
	if (flock(log->dir_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_say(err, -EBUSY, "another process is writing the record in %s", dir);
	return 0;
}

static int threads_start(struct audit_log *log, const struct audit_options *options,
			 const struct resume *resume)
{
	const struct broker_setup setup = { log->dir_fd, &log->config, &log->signer, options->spawn,
					    resume->found_seq };

	int r = broker_new(&setup, BROKER_ARCHIVER, &log->archiver);
	if (r == 0)
		r = readers_start(&log->readers, &setup, options->receivers, options->receiver_count);
	if (r == 0)
		r = syncer_new(log->dir_fd, &log->signer, on_synced, log, &log->syncer);
	if (r == 0 && resume->segment)
		on_written(log, &(struct spool_progress){ resume->segment });
	return r < 0 ? r : spool_new(log->dir_fd, on_written, log, &log->spool);
}

static int log_start(struct audit_log *log, const struct audit_options *options, struct error *err)
{
	auto_resume struct resume resume = { 0 };

	int r = audit_config_parse(options->config, err, &log->config);
	if (r == 0)
		r = chain_init(err);
	if (r == 0)
		r = folder_claim(log, options->dir, err);
	if (r == 0)
		r = signer_open(options->keys_dir, err, &log->signer);
	if (r < 0)
		return r;

	r = resume_find(log->dir_fd, &resume);
	if (r == 0 && resume.fresh)
		r = anchor_write(log->dir_fd, &log->signer, &resume.last);
	if (r == 0)
		r = threads_start(log, options, &resume);
	if (r < 0)
		return error_set(err, r, "cannot open the record in %s", options->dir);

	if (options->found)
		options->found(options->context, resume.found_seq);
	log_resume(log, &resume);
	spool_flush(log->spool);
	return 0;
}

int audit_log_open(const struct audit_options *options, struct error *err, struct audit_log **ret_log)
{
	struct audit_log *log = calloc(1, sizeof(*log));
	if (!log)
		return error_set(err, -ENOMEM, "cannot open the record");

	log->dir_fd = -1;
	int r = log_start(log, options, err);
	if (r < 0) {
		log_free(log);
		return r;
	}
	log->listener = options->listener;
	log->context = options->context;
	*ret_log = log;
	return 0;
}

void audit_log_close(struct audit_log *log)
{
	if (!log)
		return;
	log->listener = NULL;
	if (has_open_gap(log))
		gap_close(log);
	if (!has_open_gap(log))
		checkpoint_write(log, true);
	log_free(log);
}

struct delivery_health audit_log_deliveries(const struct audit_log *log, size_t index)
{
	return broker_health(log->readers.notifiers[index]);
}
