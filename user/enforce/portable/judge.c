/* A supervisor's side of its domain. */
#include "enforce/portable/judge.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "enforce/portable/queue.h"
#include "policy/pattern.h"
#include "sys/process.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#define SEEN_BITS 15
#define TABLE_TRIES 8
#define THREADS_KNOWN 8U
/* Far too short for a thread's number to come round again. */
#define KNOWN_NS (5 * NS_PER_MS)

struct mapped_table {
	struct mapped_table *older;
	uint32_t id;
	struct policy_table parts[2]; /* the tools', and the agent's */
};

struct judge {
	struct shared shared;
	struct slot *slot;
	struct domain domain;
	uid_t uid;
	void (*tripped)(void *context);
	void *context;
	pthread_mutex_t tables_lock;
	struct mapped_table *_Atomic tables;
	_Atomic unsigned int settling;
	_Atomic uint64_t seen[1 << SEEN_BITS];
};

/* An event with room for three paths. */
struct written_event {
	struct kernel_event event;
	char text[3 * PATH_MAX + sizeof(struct connection_id)];
};

int judge_open(struct domain domain, struct error *err, struct judge **ret_judge)
{
	auto_free struct judge *judge = calloc(1, sizeof(*judge));

	int r = judge ? shared_open(&judge->shared) : -ENOMEM;
	if (r == -EPROTO)
		return error_say(
			err, r,
			"your daemon is of another release: run `cordon daemon --unload`, and try again");
	if (r < 0 || !judge)
		return error_set(err, r, "cannot open %s", layout_path(DOMAINS_DIR));

	struct slot *slot = slot_map(judge->shared.folder_fd, domain.index, false);
	if (!slot || slot->serial != domain.serial)
		return error_say(err, -ESRCH, "the sandbox was ended before it could start");
	judge->slot = slot;
	judge->domain = domain;
	judge->uid = getuid();
	pthread_mutex_init(&judge->tables_lock, NULL);

	slot->launcher = process_id_of(getppid());
	slot->supervisor = process_id_of(getpid());
	slot->started = true;
	atomic_compare_exchange_strong(&slot->state, &(uint32_t){ DOMAIN_ARMING }, DOMAIN_ARMED);
	*ret_judge = take_ptr(&judge);
	return 0;
}

struct domain judge_domain(const struct judge *judge)
{
	return judge->domain;
}

uint64_t judge_began_ns(const struct judge *judge)
{
	return judge->slot->began_ns;
}

bool judge_is_latched(const struct judge *judge)
{
	return judge->slot->state == DOMAIN_LATCHED || judge->slot->closing;
}

bool judge_is_frozen(const struct judge *judge)
{
	return judge->slot->frozen;
}

void judge_close(struct judge *judge)
{
	judge->slot->closing = true;
}

void judge_signal(const struct judge *judge, int signal)
{
	process_tree_signal(slot_tree(judge->slot), signal);
}

void judge_note_reaped(struct judge *judge, bool emptied)
{
	struct rusage used;

	if (getrusage(RUSAGE_CHILDREN, &used) == 0)
		judge->slot->reaped_cpu_ms = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000 +
					     (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000;
	judge->slot->emptied = emptied;
}

static struct mapped_table *table_find(const struct judge *judge, uint32_t id)
{
	struct mapped_table *table = judge->tables;

	while (table && table->id != id)
		table = table->older;
	return table;
}

static struct mapped_table *table_map(struct judge *judge, uint32_t id)
{
	auto_free struct mapped_table *table = calloc(1, sizeof(*table));
	struct policy_table whole;

	if (!table || shared_table_map(judge->shared.folder_fd, id, &whole.cells, &whole.cell_count) < 0)
		return NULL;
	*table = (struct mapped_table){ judge->tables, id, { whole, policy_table_part(&whole, true) } };
	judge->tables = table;
	return take_ptr(&table);
}

/* A table's file goes once it has been replaced, so one that is missing means that there is a newer. */
const struct policy_table *judge_table(struct judge *judge, bool agent)
{
	for (int tries = 0; tries < TABLE_TRIES; tries++) {
		struct schedule schedule = slot_schedule(judge->slot);
		uint32_t id = schedule_table(&schedule, schedule.count ? when_boot_ns() : 0);
		struct mapped_table *table = table_find(judge, id);

		if (!table) {
			pthread_mutex_lock(&judge->tables_lock);
			table = table_find(judge, id) ?: table_map(judge, id);
			pthread_mutex_unlock(&judge->tables_lock);
		}
		if (table)
			return &table->parts[agent];
	}
	return NULL;
}

/* Returns where the text now ends. A path that is too long loses its beginning. */
static uint16_t text_append(struct written_event *written, uint16_t at, const char *text, size_t length)
{
	if (length > PATH_MAX) {
		written->event.flags |= EVENT_CUT;
		text += length - PATH_MAX;
		length = PATH_MAX;
	}
	memcpy(written->text + at, text, length);
	return at + length;
}

static uint16_t program_append(struct written_event *written, uint16_t at, pid_t tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);

	ssize_t length = tid ? readlink(path, written->text + at, PATH_MAX) : 0;
	return at + MAX(length, 0);
}

/* To read a status costs as much as the rest of an open, so one serves a thread's events for a moment. */
static const struct thread_status *subject_status(const struct subject *subject, uint64_t now_ns)
{
	static _Thread_local struct known_thread {
		pid_t tid;
		uint64_t until_ns;
		struct thread_status status;
	} threads[THREADS_KNOWN];
	struct known_thread *known = &threads[subject->tid % THREADS_KNOWN];

	if (subject->status)
		return subject->status;
	if (known->tid != subject->tid || now_ns >= known->until_ns)
		*known =
			(struct known_thread){ subject->tid, now_ns + KNOWN_NS, thread_status(subject->tid) };
	return &known->status;
}

/* Returns its size. */
static size_t event_write(const struct judge *judge, const struct policy_table *table,
			  const struct attempt *attempt, const struct subject *subject,
			  struct written_event *written)
{
	const char *target = subject->target ?: "";
	struct kernel_event *event = &written->event;
	uint64_t now_ns = when_boot_ns();
	const struct thread_status *status =
		subject->tid ? subject_status(subject, now_ns) : &(struct thread_status){ 0 };

	*event = (struct kernel_event){
		.time_ns = now_ns,
		.serial = judge->domain.serial,
		.table_id = header_of(table)->id,
		.slot = judge->domain.index,
		.rule = attempt->decision.rule,
		.op = attempt->op,
		.flags = attempt->flags & ATTEMPT_EVENT_FLAGS,
		.pid = status->process,
		.ppid = status->parent,
		.uid = judge->uid,
		.detail = attempt->detail,
		.peer = attempt->flags & EVENT_PEER ? attempt->peer : (struct peer){ .port = 0 },
	};
	event->to_at = text_append(written, 0, target,
				   subject->target && attempt->flags & EVENT_ABSTRACT ? attempt->detail & 0xff
										      : strlen(target));
	event->exe_at = text_append(written, event->to_at, subject->to ?: "", strlen(subject->to ?: ""));
	event->text_end = program_append(written, event->exe_at, subject->tid);
	if (!event_is_named(event))
		return sizeof(*event) + event->text_end;
	memcpy(written->text + event->text_end, subject->connection ?: &(struct connection_id){ .cookie = 0 },
	       sizeof(struct connection_id));
	return sizeof(*event) + event->text_end + sizeof(struct connection_id);
}

static void event_emit(struct judge *judge, const struct policy_table *table, const struct attempt *attempt,
		       const struct subject *subject, enum verdict verdict)
{
	struct slot *slot = judge->slot;
	struct written_event written;
	size_t bytes = event_write(judge, table, attempt, subject, &written);

	written.event.verdict = verdict;
	if (verdict != VERDICT_KILL) {
		slot->lost += !queue_add(&judge->shared, slot, &written.event, bytes,
					 attempt_weight(attempt, verdict));
		return;
	}
	written.event.time_ns = slot->tripped_ns;
	slot->trip = written.event;
	slot->trip.to_at = slot->trip.exe_at = slot->trip.text_end = 0;
	slot->trip_lost = !queue_add(&judge->shared, slot, &written.event, bytes, 0);
}

/* True if this call was the one to set the latch. */
static bool trip(struct slot *slot)
{
	if (atomic_exchange(&slot->state, DOMAIN_LATCHED) == DOMAIN_LATCHED)
		return false;
	slot->tripped_ns = when_boot_ns();
	return true;
}

static enum verdict refusal_verdict(struct slot *slot, const struct table_header *header,
				    struct attempt *attempt)
{
	if (attempt->flags & EVENT_QUIET)
		return VERDICT_DENY;

	slot->denials++;
	if (decide(attempt, header) == VERDICT_KILL)
		return trip(slot) ? VERDICT_KILL : VERDICT_DENY;
	if (header->mode == MODE_AUDIT || !minute_overflows(&slot->refusals, header->denials_per_minute) ||
	    !trip(slot))
		return VERDICT_DENY;
	attempt->decision.rule = RULE_DENIALS;
	return VERDICT_KILL;
}

static bool settle(struct judge *judge, const struct policy_table *table, struct attempt *attempt,
		   const struct subject *subject)
{
	const struct table_header *header = header_of(table);
	enum verdict verdict = VERDICT_ALLOW;

	if (attempt->decision.outcome == OUTCOME_QUIET)
		attempt->flags |= EVENT_QUIET;
	if (!attempt_is_allowed(attempt))
		verdict = attempt_is_audited(attempt, header) ? VERDICT_AUDIT
							      : refusal_verdict(judge->slot, header, attempt);
	if (attempt_is_for_record(attempt, header, verdict))
		event_emit(judge, table, attempt, subject, verdict);
	if (verdict == VERDICT_KILL) {
		if (judge->tripped)
			judge->tripped(judge->context);
		if (subject->tid)
			kill(subject->tid, SIGKILL);
		judge_signal(judge, SIGKILL);
		bell_ring(judge->shared.trips_bell_fd);
	}
	return verdict == VERDICT_ALLOW || verdict == VERDICT_AUDIT;
}

bool judge_settle(struct judge *judge, const struct policy_table *table, struct attempt *attempt,
		  const struct subject *subject)
{
	judge->settling++;

	bool goes_ahead = table && !judge_is_latched(judge) && settle(judge, table, attempt, subject);
	judge->settling--;
	return goes_ahead;
}

void judge_await_verdicts(const struct judge *judge)
{
	while (judge->settling)
		usleep(100);
}

int judge_refuse(struct judge *judge, pid_t tid, enum op op, uint32_t detail, enum outcome outcome)
{
	struct attempt attempt = { .op = op, .detail = detail, .flags = ATTEMPT_FIRM };

	attempt_decide(&attempt, outcome, RULE_GUARD);
	judge_settle(judge, judge_table(judge, false), &attempt, &(struct subject){ tid });
	return -EPERM;
}

void judge_on_trip(struct judge *judge, void (*tripped)(void *context), void *context)
{
	judge->tripped = tripped;
	judge->context = context;
}

static uint64_t seen_mix(uint64_t fingerprint)
{
	return (fingerprint * 0x9e3779b97f4a7c15ULL) | 1;
}

bool judge_seen_before(struct judge *judge, uint64_t fingerprint)
{
	uint64_t mixed = seen_mix(fingerprint);

	return atomic_exchange(&judge->seen[mixed >> (64 - SEEN_BITS)], mixed) == mixed;
}

void judge_seen_forget(struct judge *judge, uint64_t fingerprint)
{
	judge->seen[seen_mix(fingerprint) >> (64 - SEEN_BITS)] = 0;
}

uint32_t judge_guard(const struct judge *judge, const char *path)
{
	const struct commons *commons = judge->shared.commons;
	uint32_t guard = 0;

	for (uint32_t i = 0; i < commons->guard_count; i++) {
		if (commons->guards[i].guard == GUARD_CLOSED && path_within(path, commons->guards[i].path))
			return GUARD_CLOSED;
		if (path_within(commons->guards[i].path, path))
			guard = GUARD_FIXED;
	}
	return guard;
}

bool judge_holds(const struct judge *judge, pid_t pid)
{
	return process_descends(pid, judge->slot->supervisor.pid);
}

uint32_t judge_labels(const struct judge *judge)
{
	return judge->slot->labels;
}

uint32_t judge_labels_add(struct judge *judge, uint32_t labels)
{
	return labels & ~atomic_fetch_or(&judge->slot->labels, labels);
}

bool judge_count_connection(struct judge *judge, const struct policy_table *table)
{
	return minute_overflows(&judge->slot->connections, header_of(table)->connections_per_minute);
}

bool judge_address(struct judge *judge, const struct policy_table *table, const struct peer *peer,
		   struct address_ruling *ret_ruling)
{
	const struct slot *slot = judge->slot;
	bool found = false;

	for (const struct slot_address *entry = slot->addresses;
	     entry < slot->addresses + slot->address_count; entry++) {
		uint32_t version = entry->version;
		struct address_ruling ruling = entry->ruling;

		atomic_thread_fence(memory_order_acquire);
		if (version % 2 == 0 || entry->version != version ||
		    ruling.table_id != header_of(table)->id ||
		    memcmp(ruling.peer.address, peer->address, sizeof(peer->address)) != 0 ||
		    (ruling.peer.port && ruling.peer.port != peer->port))
			continue;
		*ret_ruling = ruling;
		found = true;
		if (ruling.peer.port)
			break;
	}
	return found;
}

uint16_t judge_dns_port(const struct judge *judge, bool v6, bool tcp)
{
	return judge->slot->dns_ports[v6][tcp];
}

bool judge_service(struct judge *judge, bool v6, bool tcp, uint16_t port, struct service *ret_service)
{
	uint32_t word = judge->shared.commons->services[service_key(v6, tcp, port)];

	*ret_service = (struct service){ word & ~(SERVICE_AGENT | SERVICE_RESERVED), word & SERVICE_AGENT };
	return word != 0;
}

void judge_note_client(struct judge *judge, uint16_t port, pid_t tid, bool agent)
{
	struct slot_client *entry = &judge->slot->clients[judge->slot->clients_noted++ % SLOT_CLIENTS_KEPT];
	const struct thread_status status = thread_status(tid);

	judge->slot->client_ports[port / 8] |= 1U << port % 8;
	entry->port = 0;
	entry->client = (struct service_client){ status.process, status.parent, judge->uid, agent };
	entry->port = port;
}

void judge_admit_client(struct judge *judge, uint64_t cookie)
{
	slot_cookie_add(judge->slot, cookie);
}
