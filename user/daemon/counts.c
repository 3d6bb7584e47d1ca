/* What the daemon has counted, as Prometheus reads it. docs/dashboard.md lists the metrics. */
#include "daemon/counts.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/ending.h"
#include "daemon/limits.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* In each of these lists, the last word stands for any that is missing. */
static const char *const ops[] = {
	"read",	  "write",   "create",	 "mkdir",  "mknod",  "symlink", "link",	   "rename",
	"unlink", "rmdir",   "truncate", "chmod",  "chown",  "times",	"xattr",   "ioctl",
	"exec",	  "fork",    "connect",	 "send",   "accept", "socket",	"resolve", "request",
	"label",  "limit",   "signal",	 "trace",  "mount",  "bpf",	"module",  "namespace",
	"ipc",	  "keyring", "terminal", "system", "other",
};
static const char *const verdicts[] = { "allow", "audit", "kill", "deny" };
static const char *const reasons[] = { "operator", "timeout", "violation" };
static const char *const states[] = { "frozen", "killed", "running" };

static const char *const workers[] = { "resolver", "gateway", "metrics-server" };

static const uint64_t kill_bounds_us[] = { 1000,   2500,   5000,   10000,   25000,   50000,
					   100000, 250000, 500000, 1000000, 2500000, 10000000 };

/* How much of one sandbox is in the totals already. */
struct share {
	uint64_t cpu_ms;
	bool kill_counted;
};

static struct {
	uint64_t started_ns;
	uint64_t events[ARRAY_SIZE(ops)][ARRAY_SIZE(verdicts)];
	uint64_t quiet;
	uint64_t lost;
	uint64_t starts;
	uint64_t cpu_ms;
	uint64_t kills[ARRAY_SIZE(reasons)];
	uint64_t kills_within[ARRAY_SIZE(kill_bounds_us)];
	uint64_t kills_timed;
	uint64_t kills_us;
	uint64_t deaths[ARRAY_SIZE(workers)];
	struct share shares[SLOTS_MAX];
} counts;

static size_t word_index(const char *word, const char *const *words, size_t count)
{
	size_t i = 0;

	while (i + 1 < count && strcmp(words[i], word) != 0)
		i++;
	return i;
}

#define INDEX_IN(words, word) word_index(word, words, ARRAY_SIZE(words))

void counts_start(void)
{
	counts.started_ns = when_now_ns();
}

void counts_death(const struct worker *worker)
{
	counts.deaths[INDEX_IN(workers, worker->verb)]++;
}

/* What a cgroup used before it was attached or adopted would show as a spike. */
int counts_begin(struct sandbox *sandbox, const struct message *request, cJSON *reply, struct error *err)
{
	auto_json cJSON *usage = sandbox->attached || !request ? usage_new(sandbox, true) : NULL;

	counts.shares[sandbox->slot->index] = (struct share){ json_get_number(usage, "cpu_ms", 0) };
	counts.starts += request != NULL;
	return 0;
}

void counts_event(struct sandbox *sandbox, const struct peer *peer, struct audit_event *event)
{
	uint32_t count = event->count ? event->count : 1;

	counts.events[INDEX_IN(ops, event->op)][INDEX_IN(verdicts, event->verdict)] += count;
	if (event->quiet && strcmp(event->verdict, "deny") == 0)
		counts.quiet += count;
}

static void cpu_count(const struct sandbox *sandbox, const cJSON *usage)
{
	struct share *share = &counts.shares[sandbox->slot->index];
	uint64_t cpu_ms = MAX(json_get_number(usage, "cpu_ms", 0), share->cpu_ms);

	counts.cpu_ms += cpu_ms - share->cpu_ms;
	share->cpu_ms = cpu_ms;
}

static void kill_count(const struct sandbox *sandbox, const cJSON *end)
{
	struct share *share = &counts.shares[sandbox->slot->index];
	uint64_t kill_us = json_get_number(end, "kill_us", UINT64_MAX);

	if (!json_get_flag(end, "killed") || share->kill_counted)
		return;
	share->kill_counted = true;
	counts.kills[INDEX_IN(reasons, json_get_text(end, "reason", ""))]++;
	if (kill_us == UINT64_MAX)
		return;
	counts.kills_timed++;
	counts.kills_us += kill_us;
	for (size_t i = 0; i < ARRAY_SIZE(kill_bounds_us); i++)
		counts.kills_within[i] += kill_us <= kill_bounds_us[i];
}

void counts_note(struct sandbox *sandbox, const char *type, const cJSON *fields)
{
	if (strcmp(type, "lost") == 0) {
		counts.lost += json_get_number(fields, "count", 0);
	} else if (strcmp(type, "end") == 0) {
		cpu_count(sandbox, json_get(fields, "usage"));
		kill_count(sandbox, fields);
	}
}

/* A name's ending gives its type, as Prometheus's conventions have it. */
static void family_add(struct buffer *out, const char *name, const char *help)
{
	const char *type = "gauge";

	if (strstr(name, "_total"))
		type = "counter";
	else if (strstr(name, "_duration_"))
		type = "histogram";
	buffer_add_format(out, "# HELP cordon_%s %s\n# TYPE cordon_%s %s\n", name, help, name, type);
}

static void single_add(struct buffer *out, const char *name, double value, const char *help)
{
	family_add(out, name, help);
	buffer_add_format(out, "cordon_%s %.15g\n", name, value);
}

static void sample_add(struct buffer *out, const char *name, const char *label, const char *word,
		       uint64_t value)
{
	buffer_add_format(out, "cordon_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, word, value);
}

static void sandboxes_add(struct buffer *out, struct daemon *daemon)
{
	uint64_t by_state[ARRAY_SIZE(states)] = { 0 };
	uint64_t memory_bytes = 0;
	uint64_t processes = 0;
	double fullest = 0;
	struct sandbox *sandbox;

	sandbox_each (sandbox, daemon) {
		auto_json cJSON *usage = usage_new(sandbox, false);
		/* An attached sandbox has no `end` record for as long as it stays latched. */
		auto_json cJSON *end =
			sandbox->attached && sandbox->emptied_ns ? end_describe(sandbox) : NULL;
		uint64_t limit_bytes = sandbox->regime.rulebook->resources.memory_bytes;
		uint64_t used_bytes = json_get_number(usage, "memory_bytes", 0);

		cpu_count(sandbox, usage);
		kill_count(sandbox, end);
		by_state[INDEX_IN(states, sandbox_state(sandbox))]++;
		memory_bytes += used_bytes;
		processes += json_get_number(usage, "processes", 0);
		if (limit_bytes)
			fullest = MAX(fullest, (double)used_bytes / limit_bytes);
	}
	family_add(out, "sandboxes", "Sandboxes, by state.");
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		sample_add(out, "sandboxes", "state", states[i], by_state[i]);
	single_add(out, "sandboxes_started_total", counts.starts, "Sandboxes started or attached.");
	single_add(out, "sandbox_memory_bytes", memory_bytes, "Memory in use by all sandboxes.");
	single_add(out, "sandbox_memory_max_ratio", fullest,
		   "The largest share of its memory limit that a sandbox uses.");
	single_add(out, "sandbox_processes", processes, "Processes in all sandboxes.");
	single_add(out, "sandbox_cpu_seconds_total", counts.cpu_ms / 1e3, "CPU time used by all sandboxes.");
}

/* Zeros too: a series that first appears at 1 shows no increase. */
static void events_add(struct buffer *out)
{
	family_add(out, "events_total", "Recorded events, by operation and verdict.");
	for (size_t op = 0; op < ARRAY_SIZE(ops); op++)
		for (size_t verdict = 0; verdict < ARRAY_SIZE(verdicts); verdict++)
			buffer_add_format(out, "cordon_events_total{op=\"%s\",verdict=\"%s\"} %" PRIu64 "\n",
					  ops[op], verdicts[verdict], counts.events[op][verdict]);
	single_add(out, "quiet_denials_total", counts.quiet, "Those of the denials that were quiet.");
	single_add(out, "lost_events_total", counts.lost, "Events that did not fit in the kernel's ring.");
}

static void kills_add(struct buffer *out)
{
	char bound[32];

	family_add(out, "kills_total", "Sandboxes killed, by reason.");
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		sample_add(out, "kills_total", "reason", reasons[i], counts.kills[i]);

	family_add(out, "kill_duration_seconds", "Time from a sandbox's latch to its last process's end.");
	for (size_t i = 0; i < ARRAY_SIZE(kill_bounds_us); i++) {
		snprintf(bound, sizeof(bound), "%g", kill_bounds_us[i] / 1e6);
		sample_add(out, "kill_duration_seconds_bucket", "le", bound, counts.kills_within[i]);
	}
	sample_add(out, "kill_duration_seconds_bucket", "le", "+Inf", counts.kills_timed);
	buffer_add_format(out,
			  "cordon_kill_duration_seconds_sum %.6f\ncordon_kill_duration_seconds_count %" PRIu64
			  "\n",
			  counts.kills_us / 1e6, counts.kills_timed);
}

/* Several workers may have one verb, and a series can be given only once. */
static void workers_add(struct buffer *out)
{
	family_add(out, "worker_up", "0 while a worker that is needed, such as the resolver, is down.");
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++) {
		bool up = true;

		for (const struct worker *worker = worker_first(); worker; worker = LIST_NEXT(worker, link))
			up &= worker->channel || strcmp(worker->verb, workers[i]) != 0;
		sample_add(out, "worker_up", "worker", workers[i], up);
	}

	family_add(out, "worker_restarts_total", "Times that a worker has died.");
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		sample_add(out, "worker_restarts_total", "worker", workers[i], counts.deaths[i]);
}

static void health_add(struct buffer *out, const struct daemon *daemon)
{
	struct audit_health audit = audit_log_health(daemon->log);

	workers_add(out);
	single_add(out, "audit_sequence", audit.seq, "The number of the last record made.");
	single_add(out, "audit_unwritten_records_total", audit.unwritten, "Records that the disk refused.");
	single_add(out, "audit_failing", audit.failing, "Whether the disk is refusing records now.");
}

void counts_add(struct buffer *out, struct daemon *daemon)
{
	family_add(out, "build_info", "The daemon's version.");
	sample_add(out, "build_info", "version", CORDON_VERSION, 1);
	single_add(out, "start_time_seconds", counts.started_ns / 1e9, "When the daemon started.");
	sandboxes_add(out, daemon);
	events_add(out);
	kills_add(out);
	health_add(out, daemon);
}
