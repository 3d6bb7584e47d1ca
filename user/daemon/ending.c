/* How a sandbox ends. */
#include "daemon/ending.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/control.h"
#include "daemon/drain.h"
#include "daemon/killer.h"
#include "daemon/limits.h"
#include "daemon/receipt.h"
#include "daemon/report.h"
#include "sys/cgroup.h"
#include "sys/file.h"
#include "sys/process.h"

#include <event2/event.h>
#include <sys/param.h>

#define REAP_FIRST_US 500
#define REAP_LONGEST_US 250000
#define LAUNCHER_WAIT_NS (5 * NS_PER_S)

static const char *const reason_words[] = {
	[REASON_NONE] = "gone",		[REASON_EXIT] = "exit",	      [REASON_VIOLATION] = "violation",
	[REASON_OPERATOR] = "operator", [REASON_TIMEOUT] = "timeout", [REASON_LAUNCHER] = "launcher",
	[REASON_DETACH] = "detach",	[REASON_GONE] = "gone",
};

static bool reason_kills(enum reason reason)
{
	return reason == REASON_VIOLATION || reason == REASON_OPERATOR || reason == REASON_TIMEOUT;
}

/* The kernel's trip outranks any reason that the daemon gave later, or at the same moment. */
static enum reason reason_of(const struct sandbox *sandbox)
{
	if (sandbox->slot->trip.time_ns)
		return REASON_VIOLATION;
	return sandbox->slot->reason < ARRAY_SIZE(reason_words) ? sandbox->slot->reason : REASON_GONE;
}

cJSON *end_describe(struct sandbox *sandbox)
{
	const struct slot *slot = sandbox->slot;
	enum reason reason = reason_of(sandbox);
	cJSON *fields = cJSON_CreateObject();
	uint64_t killed_ns = slot->trip.time_ns ? slot->trip.time_ns : sandbox->killed_ns;

	json_set_text(fields, "reason", reason_words[reason]);
	cJSON_AddBoolToObject(fields, "killed", reason_kills(reason));
	if (sandbox->status >= 0 || (reason_kills(reason) && !sandbox->attached))
		json_set_number(fields, "status", reason_kills(reason) ? 137 : sandbox->status);
	json_set_number(fields, "denials", slot->denials);
	json_set_number(fields, "lost", slot->lost);
	cJSON_AddItemToObject(fields, "sensitive", sandbox_sensitive(sandbox));
	json_set_copy(fields, "violation", sandbox->violation);
	if (reason_kills(reason) && killed_ns && sandbox->emptied_ns > killed_ns)
		json_set_number(fields, "kill_us", (sandbox->emptied_ns - killed_ns) / 1000);
	cJSON_AddItemToObject(fields, "usage", usage_new(sandbox, true));
	return fields;
}

static void record_catch_up(struct sandbox *sandbox)
{
	drain_sandbox(sandbox);
	limits_check(sandbox);
	report_losses(sandbox);
}

void sandbox_conclude(struct sandbox *sandbox, enum reason reason)
{
	if (sandbox->slot->reason == REASON_NONE)
		sandbox->slot->reason = reason;
	record_catch_up(sandbox);

	auto_json cJSON *result = end_describe(sandbox);
	report_note(sandbox, "end", result);
	receipt_take(sandbox->daemon, &sandbox->slot->end_receipt);
	audit_log_flush(sandbox->daemon->log);

	json_set_text(result, "sandbox", sandbox->name);
	json_set_text(result, "sandbox_id", sandbox->id);
	cJSON_DeleteItemFromObjectCaseSensitive(result, "denials");
	json_set_number(result, "denial_count", sandbox->slot->denials);
	json_set_copy(result, "denials", sandbox->denials);

	/* Whoever waits must find nothing left of it, so they hear last. */
	struct daemon *daemon = sandbox->daemon;
	uint32_t serial = sandbox->slot->serial;
	sandbox_free(sandbox, true);
	control_answer_waiters(daemon, serial, result);
}

static void reaper_wait(struct sandbox *sandbox, long wait_us)
{
	evtimer_add(sandbox->reaper, (&(struct timeval){ .tv_usec = wait_us }));
}

/* cgroup.events tells of a change only every 12 ms, and cgroup.kill has missed racing forks. So look, and
 * repeat. */
static void on_reap(int fd, short what, void *context)
{
	struct sandbox *sandbox = context;

	if (cgroup_is_populated(sandbox->cgroup_fd)) {
		file_set(sandbox->cgroup_fd, "cgroup.kill", "1");
		unsigned int doublings = sandbox->reaps++ / 4;
		reaper_wait(sandbox, MIN((long)REAP_FIRST_US << MIN(doublings, 10), REAP_LONGEST_US));
		return;
	}
	if (!sandbox->emptied_ns)
		sandbox->emptied_ns = boot_time_ns();
	/* Its events may lie behind one that another sandbox's hook has not finished. */
	if (!drain_sandbox(sandbox)) {
		reaper_wait(sandbox, REAP_FIRST_US);
		return;
	}

	/* A launcher that lives is about to ask how it ended. */
	if (!sandbox->attached && (sandbox->launcher_fd < 0 || sandbox->launcher_done)) {
		sandbox_conclude(sandbox, REASON_GONE);
		return;
	}
	if (!sandbox->attached)
		return;
	record_catch_up(sandbox);

	auto_json cJSON *result = end_describe(sandbox);
	control_answer_waiters(sandbox->daemon, sandbox->slot->serial, result);
}

bool sandbox_end(struct sandbox *sandbox, enum reason reason)
{
	struct slot *slot = sandbox->slot;
	bool first = slot->reason == REASON_NONE && !sandbox_is_latched(sandbox);

	if (slot->reason == REASON_NONE)
		slot->reason = first ? reason : REASON_VIOLATION;
	/* After an exit, what the last writes left in its sockets should still arrive. */
	if (first && reason != REASON_EXIT && reason != REASON_GONE) {
		__atomic_store_n(&slot->state, SLOT_TRIPPED, __ATOMIC_SEQ_CST);
		sandbox->daemon->kernel.alarms[slot->index] = slot->serial;
		file_set(sandbox->cgroup_fd, "cgroup.kill", "1");
	}
	if (!sandbox->killed_ns)
		sandbox->killed_ns = boot_time_ns();
	reaper_wait(sandbox, 0);
	return first;
}

static void on_deadline(int fd, short what, void *context)
{
	if (sandbox_end(context, REASON_TIMEOUT))
		limit_record(context, "timeout", "timeout", "kill");
}

int ending_prepare(struct sandbox *sandbox, struct error *err)
{
	struct event_base *base = sandbox->daemon->base;
	uint64_t timeout_ms = sandbox->regime.rulebook->resources.timeout_ms;
	uint64_t spent_ms = (boot_time_ns() - sandbox->started_ns) / NS_PER_MS;
	uint64_t left_ms = timeout_ms > spent_ms ? timeout_ms - spent_ms : 0;

	if (!sandbox->reaper) {
		sandbox->reaper = evtimer_new(base, on_reap, sandbox);
		sandbox->deadline = evtimer_new(base, on_deadline, sandbox);
	}
	if (!sandbox->reaper || !sandbox->deadline)
		return error_set(err, -ENOMEM, "cannot watch the sandbox");
	evtimer_del(sandbox->deadline);
	/* A timer counts from when the loop last woke, which would make this one early. */
	event_base_update_cache_time(base);
	if (timeout_ms)
		evtimer_add(sandbox->deadline,
			    (&(struct timeval){ (time_t)(left_ms / 1000), (long)(left_ms % 1000 * 1000) }));
	killer_watch(sandbox->daemon->killer, sandbox->slot->index, sandbox->cgroup_fd);
	return 0;
}

static void on_launcher_exit(int fd, short what, void *context)
{
	struct sandbox *sandbox = context;

	sandbox->launcher_done = true;
	sandbox_end(sandbox, REASON_LAUNCHER);
}

int ending_follow_launcher(struct sandbox *sandbox, pid_t pid, struct error *err)
{
	const cJSON *known = json_get(sandbox->facts, "launcher_start");
	auto_close int fd = process_open(pid);
	struct process_status status = { 0 };

	int r = fd < 0 ? fd : process_status(pid, &status);
	if (r == 0 && known && json_get_number(sandbox->facts, "launcher_start", 0) != status.start_ticks)
		r = -ESRCH;
	if (r < 0)
		return error_set(err, r,
				 "cannot follow the launcher, which must be in the daemon's pid namespace");
	if (!known) {
		json_set_number(sandbox->facts, "pid", pid);
		json_set_number(sandbox->facts, "launcher_start", status.start_ticks);
	}

	sandbox->launcher_fd = take_fd(&fd);
	sandbox->launcher_exit =
		event_new(sandbox->daemon->base, sandbox->launcher_fd, EV_READ, on_launcher_exit, sandbox);
	if (!sandbox->launcher_exit || event_add(sandbox->launcher_exit, NULL) < 0)
		return error_set(err, -ENOMEM, "cannot follow the launcher");
	return 0;
}

void ending_notice_trips(struct daemon *daemon)
{
	struct sandbox *sandbox;

	sandbox_each (sandbox, daemon)
		if (sandbox_is_latched(sandbox) && !sandbox->killed_ns)
			sandbox_end(sandbox, REASON_VIOLATION);
}

void ending_notice_removals(struct daemon *daemon)
{
	for (struct sandbox *sandbox = TAILQ_FIRST(&daemon->sandboxes), *next; sandbox; sandbox = next) {
		next = TAILQ_NEXT(sandbox, link);
		if (sandbox->attached && !cgroup_exists(sandbox->cgroup_fd))
			sandbox_conclude(sandbox, REASON_GONE);
	}
}

void ending_tick(struct daemon *daemon)
{
	struct sandbox *sandbox;

	ending_notice_removals(daemon);
	sandbox_each (sandbox, daemon) {
		if (!sandbox->emptied_ns)
			continue;
		/* A launcher that is stopped never asks. */
		sandbox->launcher_done |= boot_time_ns() - sandbox->emptied_ns > LAUNCHER_WAIT_NS;
		/* Something new may have entered an attached cgroup. */
		reaper_wait(sandbox, 0);
	}
}
