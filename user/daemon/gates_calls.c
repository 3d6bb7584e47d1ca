/* Judges each request that a gateway asks about, and records it once its status and sizes are known. */
#include "base/cleanup.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/describe.h"
#include "daemon/gates.h"
#include "daemon/report.h"

#include <inttypes.h>
#include <string.h>

/* Well past what a gateway's own limit on connections lets it have open. */
#define GATE_CALLS_MAX 1024
#define TEXT_BYTES_MAX (16U << 10)

struct call {
	LIST_ENTRY(call) link;
	uint64_t id;
	uint64_t began_ns;
	struct audit_event event; /* its text lies in the members below */
	struct wording wording;
	struct buffer source; /* a reload may free the rulebook first */
	cJSON *extra;
};

static void call_free(struct call *call)
{
	wording_free(&call->wording);
	buffer_free(&call->source);
	cJSON_Delete(call->extra);
	free(call);
}

/* A gateway reads what agents send, so what it says is bounded and encoded like anything of theirs. */
static void text_set(cJSON *extra, const char *key, const char *text)
{
	auto_buffer struct buffer encoded = { 0 };

	if (!text)
		return;
	text_add_encoded(&encoded, text, strnlen(text, TEXT_BYTES_MAX));
	json_set_text(extra, key, buffer_text(&encoded));
}

static void status_set(struct call *call, uint64_t status)
{
	cJSON_DeleteItemFromObjectCaseSensitive(call->extra, "status");
	if (status)
		json_set_number(call->extra, "status", status);
}

static struct call *call_new(const struct gate *gate, const cJSON *message)
{
	struct call *call = calloc(1, sizeof(*call));
	if (!call)
		return NULL;

	call->id = json_get_number(message, "call", 0);
	call->began_ns = when_steady_ns();
	call->extra = cJSON_CreateObject();
	text_set(call->extra, "api", gate->stored->string);
	text_set(call->extra, "method", json_get_text(message, "method", NULL));
	text_set(call->extra, "path", json_get_text(message, "path", NULL));
	buffer_add_format(&call->wording.target, "%s %s", json_get_text(call->extra, "method", "(no"),
			  json_get_text(call->extra, "path", "request)"));
	call->event = (struct audit_event){ .op = "request",
					    .target = buffer_text(&call->wording.target),
					    .extra = call->extra };
	report_asker(gate->sandbox, json_get_number(message, "port", 0), &call->event, &call->wording.exe);
	return call;
}

static void call_describe(const struct gate *gate, struct call *call, unsigned int rule, enum verdict verdict)
{
	verdict_describe(gate->sandbox->regime.rulebook, rule, verdict, &call->wording, &call->event);
	if (rule == RULE_DEFAULT && verdict != VERDICT_ALLOW) {
		buffer_clear(&call->wording.fix);
		buffer_add_text(&call->wording.fix, "add ");
		text_add_json(&call->wording.fix, call->event.target);
		buffer_add_format(&call->wording.fix, " to apis.%s.allow",
				  json_get_text(call->extra, "api", ""));
		call->event.fix = buffer_text(&call->wording.fix);
	}
	if (call->event.source) {
		buffer_clear(&call->source);
		buffer_add_text(&call->source, call->event.source);
		call->event.source = buffer_text(&call->source);
	}
}

static void call_record(struct gate *gate, struct call *call)
{
	struct sandbox *sandbox = gate->sandbox;

	if (strcmp(call->event.verdict, "allow") == 0 && sandbox->regime.table->header.audit == AUDIT_DENIALS)
		return;
	call->event.time_ns = when_now_ns();
	report_event(sandbox, NULL, &call->event);
	audit_log_flush(sandbox->daemon->log);
}

/* A status of 0 lets the call go on. */
static cJSON *verdict_new(uint64_t call_id, unsigned int status, const char *why)
{
	cJSON *verdict = cJSON_CreateObject();

	json_set_number(verdict, "call", call_id);
	json_set_number(verdict, "status", status);
	json_set_text(verdict, "why", why);
	return verdict;
}

/* Notes that nothing of it was sent on, and makes the verdict that tells the agent why. */
static cJSON *call_refuse(struct call *call, unsigned int status)
{
	const char *cause = json_get_text(call->extra, "cause", NULL);
	auto_buffer struct buffer why = { 0 };

	status_set(call, status);
	json_set_number(call->extra, "request_bytes", 0);
	json_set_number(call->extra, "response_bytes", 0);
	buffer_add_format(&why, "%s was refused by the rule \"%s\": %s", call->event.target, call->event.rule,
			  cause		    ? cause
			  : call->event.fix ? call->event.fix
					    : "");
	return verdict_new(call->id, status, buffer_text(&why));
}

static bool is_auditing(const struct gate *gate)
{
	return gate->sandbox->regime.table->header.mode == MODE_AUDIT;
}

static bool is_shut_by_label(const struct gate *gate)
{
	return __atomic_load_n(&gate->sandbox->slot->labels, __ATOMIC_ACQUIRE) & ~gate->open_labels;
}

/* Audit mode comes here only for what no policy could allow, which is refused there too. */
static cJSON *violation_settle(struct gate *gate, struct call *call, unsigned int rule)
{
	call_describe(gate, call, rule, VERDICT_DENY);

	cJSON *verdict = call_refuse(call, 403);
	if (is_auditing(gate))
		call_record(gate, call);
	else
		report_decision(gate->sandbox, (struct decision){ rule, OUTCOME_DENY }, &call->event);
	return verdict;
}

/* Clients wait and try again when they are told to, so going too fast is no violation. */
static void haste_describe(const struct gate *gate, struct call *call, uint64_t per_minute)
{
	const char *api = json_get_text(call->extra, "api", "");

	call_describe(gate, call, RULE_DEFAULT, is_auditing(gate) ? VERDICT_AUDIT : VERDICT_DENY);
	buffer_clear(&call->wording.rule);
	buffer_add_format(&call->wording.rule, "apis.%s.requests_per_minute %" PRIu64, api, per_minute);
	buffer_clear(&call->wording.fix);
	buffer_add_format(&call->wording.fix, "slow down, or raise apis.%s.requests_per_minute", api);
	call->event.rule = buffer_text(&call->wording.rule);
	call->event.fix = buffer_text(&call->wording.fix);
	call->event.quiet = true;
}

static cJSON *call_judge(struct gate *gate, struct call *call, const cJSON *ask)
{
	const cJSON *entry = gate_entry(gate);
	uint64_t per_minute = json_get_number(entry, "requests_per_minute", 0);
	uint64_t match = json_get_number(ask, "match", 0);
	bool listed = match && match <= (uint64_t)cJSON_GetArraySize(json_get(entry, "allow"));
	bool allowed = listed && !is_shut_by_label(gate);
	unsigned int rule = allowed  ? json_get_number(entry, "first_rule", 1) + match - 1
			    : listed ? RULE_SENSITIVE
				     : RULE_DEFAULT;

	if (json_get(ask, "barred")) {
		text_set(call->extra, "cause", json_get_text(ask, "barred", NULL));
		return violation_settle(gate, call, RULE_GUARD);
	}
	if (!allowed && !is_auditing(gate))
		return violation_settle(gate, call, rule);

	unsigned int wait_s = allowed ? pace_take(&gate->pace, per_minute, boot_time_ns()) : 0;
	if (wait_s)
		haste_describe(gate, call, per_minute);
	else
		call_describe(gate, call, rule, allowed ? VERDICT_ALLOW : VERDICT_AUDIT);
	if (!wait_s || is_auditing(gate))
		return verdict_new(call->id, 0, NULL);

	cJSON *verdict = call_refuse(call, 429);
	json_set_number(verdict, "retry_after_s", wait_s);
	call_record(gate, call);
	return verdict;
}

static cJSON *ask_answer(struct gate *gate, const cJSON *ask)
{
	uint64_t id = json_get_number(ask, "call", 0);

	if (json_get_number(ask, "edition", 0) != gate->edition) {
		cJSON *stale = verdict_new(id, 0, NULL);

		cJSON_AddTrueToObject(stale, "again");
		return stale;
	}

	struct call *call = gate->call_count < GATE_CALLS_MAX ? call_new(gate, ask) : NULL;
	if (!call)
		return verdict_new(id, 503, "the daemon cannot take another request");

	cJSON *verdict = call_judge(gate, call, ask);
	if (json_get_number(verdict, "status", 1)) {
		call_free(call);
		return verdict;
	}
	LIST_INSERT_HEAD(&gate->calls, call, link);
	gate->call_count++;
	gate->sandbox->slot->open_calls++;
	return verdict;
}

/* The kernel lets a labelled sandbox talk to its own gateway, so a body that is under way is stopped here. */
static cJSON *check_answer(struct gate *gate, struct call *call, const cJSON *check)
{
	if (!call)
		return verdict_new(json_get_number(check, "call", 0), 503,
				   "the daemon does not know this request");
	if (!is_shut_by_label(gate))
		return verdict_new(call->id, 0, NULL);
	if (is_auditing(gate)) {
		call_describe(gate, call, RULE_SENSITIVE, VERDICT_AUDIT);
		return verdict_new(call->id, 0, NULL);
	}

	auto_json cJSON *rest = cJSON_Duplicate(check, true);
	json_set_copy(rest, "method", json_get(call->extra, "method"));
	json_set_copy(rest, "path", json_get(call->extra, "path"));

	struct call *refused = call_new(gate, rest);
	if (!refused)
		return verdict_new(call->id, 403, "the sandbox has opened sensitive files");

	cJSON *verdict = violation_settle(gate, refused, RULE_SENSITIVE);
	call_free(refused);
	return verdict;
}

static void call_close(struct gate *gate, struct call *call, const char *cause)
{
	json_set_number(call->extra, "duration_ms", (when_steady_ns() - call->began_ns) / NS_PER_MS);
	text_set(call->extra, "cause", cause);
	call_record(gate, call);
	gate->sandbox->slot->open_calls--;
	gate->call_count--;
	LIST_REMOVE(call, link);
	call_free(call);
}

void calls_abandon(struct gate *gate, const char *cause)
{
	for (struct call *call = LIST_FIRST(&gate->calls), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		call_close(gate, call, cause);
	}
}

static void garble_record(struct gate *gate, const cJSON *message)
{
	struct call *call = call_new(gate, message);

	if (!call)
		return;
	call_describe(gate, call, RULE_GUARD, VERDICT_DENY);
	call->event.quiet = true;
	status_set(call, json_get_number(message, "status", 0));
	text_set(call->extra, "cause", json_get_text(message, "cause", NULL));
	call_record(gate, call);
	call_free(call);
}

void calls_hear(struct gate *gate, const cJSON *message)
{
	const char *op = json_get_text(message, "op", "");
	uint64_t id = json_get_number(message, "call", 0);
	bool asks = strcmp(op, "ask") == 0;
	struct call *call;

	LIST_FOREACH (call, &gate->calls, link)
		if (call->id == id)
			break;

	if (asks || strcmp(op, "check") == 0) {
		gate_refresh(gate);
		gate_send(gate, "verdict",
			  sandbox_is_latched(gate->sandbox)
				  ? verdict_new(id, 403, "the sandbox has been killed")
			  : asks ? ask_answer(gate, message)
				 : check_answer(gate, call, message));
	} else if (strcmp(op, "garbled") == 0) {
		garble_record(gate, message);
	} else if (call) {
		status_set(call, json_get_number(message, "status", 0));
		if (strcmp(op, "done") != 0)
			return;
		json_set_number(call->extra, "request_bytes", json_get_number(message, "request_bytes", 0));
		json_set_number(call->extra, "response_bytes", json_get_number(message, "response_bytes", 0));
		call_close(gate, call, json_get_text(message, "cause", NULL));
	}
}
