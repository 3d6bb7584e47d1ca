/* Puts a sandbox's doings on the record, and keeps the summary that `run` prints. */
#include "daemon/report.h"

#include "base/when.h"
#include "daemon/describe.h"
#include "daemon/ending.h"
#include "daemon/receipt.h"
#include "sys/process.h"

#include <string.h>

/* Of each kind, quiet and not. */
#define DENIALS_KEPT 25

static cJSON *summary_new(const struct audit_event *event)
{
	cJSON *summary = cJSON_CreateObject();

	json_set_text(summary, "op", event->op);
	json_set_text(summary, "target", event->target);
	json_set_text(summary, "host", event->host);
	json_set_text(summary, "rule", event->rule);
	json_set_text(summary, "source", event->source);
	json_set_text(summary, "fix", event->fix);
	return summary;
}

static void denial_keep(struct sandbox *sandbox, const struct audit_event *event)
{
	uint32_t count = event->count ? event->count : 1;
	size_t alike = 0;
	cJSON *kept;

	cJSON_ArrayForEach (kept, sandbox->denials) {
		if (strcmp(json_get_text(kept, "target", ""), event->target) == 0 &&
		    strcmp(json_get_text(kept, "op", ""), event->op) == 0) {
			cJSON *total = cJSON_GetObjectItemCaseSensitive(kept, "count");

			if (total)
				cJSON_SetNumberHelper(total, total->valuedouble + count);
			return;
		}
		alike += json_get_flag(kept, "quiet") == event->quiet;
	}
	if (alike >= DENIALS_KEPT)
		return;

	kept = summary_new(event);
	json_set_text(kept, "verdict", event->verdict);
	cJSON_AddBoolToObject(kept, "quiet", event->quiet);
	json_set_number(kept, "count", count);
	cJSON_AddItemToArray(sandbox->denials, kept);
	sandbox->denials_unstored = true;
}

void report_event(struct sandbox *sandbox, const struct peer *peer, struct audit_event *event)
{
	service_each (row)
		if ((*row)->event)
			(*row)->event(sandbox, peer, event);
	audit_log_event(sandbox->daemon->log, &sandbox->subject, event);

	if (strcmp(event->verdict, "allow") == 0)
		return;
	denial_keep(sandbox, event);
	if (strcmp(event->verdict, "kill") == 0 && !sandbox->violation) {
		sandbox->violation = summary_new(event);
		json_set_number(sandbox->violation, "pid", event->pid);
		json_set_text(sandbox->violation, "exe", event->exe);
		sandbox->denials_unstored = true;
	}
}

/* The daemon's half of window_overflows in bpf/attempt.h. */
static bool refusals_overflow(struct window *window, uint32_t limit)
{
	uint64_t now_ns = boot_time_ns();

	if (!limit)
		return false;
	if (!window->began_ns || now_ns - window->began_ns >= 60 * NS_PER_S)
		*window = (struct window){ .began_ns = now_ns };
	return __atomic_fetch_add(&window->count, 1, __ATOMIC_RELAXED) >= limit;
}

static enum verdict decision_settle(struct sandbox *sandbox, struct decision *decision)
{
	const struct table_header *header = &sandbox->regime.table->header;

	if (decision->outcome == OUTCOME_ALLOW)
		return VERDICT_ALLOW;
	if (header->mode == MODE_AUDIT)
		return VERDICT_AUDIT;
	if (decision->outcome == OUTCOME_QUIET)
		return VERDICT_DENY;

	__atomic_fetch_add(&sandbox->slot->denials, 1, __ATOMIC_RELAXED);
	if (decision->outcome != OUTCOME_TRIP && header->mode != MODE_KILL) {
		if (!refusals_overflow(&sandbox->slot->refusals, header->denials_per_minute))
			return VERDICT_DENY;
		decision->rule = RULE_DENIALS;
	}
	return sandbox_end(sandbox, REASON_VIOLATION) ? VERDICT_KILL : VERDICT_DENY;
}

bool report_decision(struct sandbox *sandbox, struct decision decision, struct audit_event *event)
{
	auto_wording struct wording wording = { 0 };

	if (sandbox_is_latched(sandbox))
		return false;

	enum verdict verdict = decision_settle(sandbox, &decision);
	event->time_ns = when_now_ns();
	event->quiet = decision.outcome == OUTCOME_QUIET;
	verdict_describe(sandbox->regime.rulebook, decision.rule, verdict, &wording, event);
	if (verdict != VERDICT_ALLOW || sandbox->regime.table->header.audit != AUDIT_DENIALS) {
		report_event(sandbox, NULL, event);
		audit_log_flush(sandbox->daemon->log);
	}
	event->rule = event->fix = NULL;
	return verdict == VERDICT_ALLOW || verdict == VERDICT_AUDIT;
}

void report_asker(const struct sandbox *sandbox, uint16_t port, struct audit_event *event, struct buffer *exe)
{
	struct asker_key key = { sandbox->slot->serial, port };
	struct asker asker = { .uid = json_get_number(sandbox->facts, "uid", 0) };

	if (kernel_map_get(&sandbox->daemon->kernel, MAP_ASKERS, &key, &asker) == 0)
		process_add_exe(exe, (pid_t)asker.pid);
	event->pid = asker.pid;
	event->ppid = asker.ppid;
	event->uid = asker.uid;
	event->exe = buffer_text(exe);
}

void report_note(struct sandbox *sandbox, const char *type, const cJSON *fields)
{
	service_each (row)
		if ((*row)->note)
			(*row)->note(sandbox, type, fields);
	audit_log_note(sandbox->daemon->log, type, &sandbox->subject, fields);
}

void report_losses(struct sandbox *sandbox)
{
	struct slot *slot = sandbox->slot;
	uint64_t lost = __atomic_load_n(&slot->lost, __ATOMIC_RELAXED);
	bool trip_unrecorded = slot->trip_lost && !slot->trip_receipt;

	if (lost == slot->lost_recorded && !trip_unrecorded)
		return;
	if (lost != slot->lost_recorded) {
		auto_json cJSON *fields = cJSON_CreateObject();

		json_set_number(fields, "count", lost - slot->lost_recorded);
		report_note(sandbox, "lost", fields);
		slot->lost_before = slot->lost_recorded;
		receipt_take(sandbox->daemon, &slot->lost_receipt);
		slot->lost_recorded = lost;
	}
	if (trip_unrecorded) {
		auto_wording struct wording wording = { 0 };

		event_report(sandbox, &slot->trip, 1, when_now_ns() - boot_time_ns(), &wording);
		receipt_take(sandbox->daemon, &slot->trip_receipt);
	}
	audit_log_flush(sandbox->daemon->log);
}
