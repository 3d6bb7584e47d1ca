/* The limits that a cgroup enforces, the events when they are hit, and what a sandbox has used. */
#include "daemon/limits.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/ceiling.h"
#include "daemon/control.h"
#include "daemon/report.h"
#include "sys/cgroup.h"
#include "sys/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#define CPU_LEAST_US 1000
#define CPU_NOTE_EVERY_NS (60 * NS_PER_S)
#define THREADS_DEFAULT 4096
#define THREADS_BASE 256
#define THREADS_PER_PROCESS 128
#define THREADS_MOST (1 << 22)

struct ceilings {
	uint64_t memory_bytes;
	uint64_t cpu_us; /* of each CPU_PERIOD_US */
	uint64_t threads;
};

/* A controller reaches a cgroup only if every cgroup above hands it down. */
static void controller_enable(const char *path, const char *controller)
{
	auto_free char *above = strdup(path);

	for (char *slash = above; slash && (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';

		auto_close int fd = cgroup_open(above);
		file_set(fd, "cgroup.subtree_control", "+%s", controller);
	}
}

int nest_open(struct error *err)
{
	auto_close int root = cgroup_open("");
	int fd = root < 0 ? root : folder_make(root, NEST_NAME, 0755);

	if (fd < 0)
		return error_set(err, fd, "cannot make the cgroup /" NEST_NAME);
	/* The cpu controller changes how the whole host is scheduled, so it waits for a policy that needs it.
	 */
	controller_enable("/" NEST_NAME "/", "memory");
	controller_enable("/" NEST_NAME "/", "pids");
	return fd;
}

/* Moving into a sandbox leaves the caller's slice, which must not shed that slice's limits. */
static void ceilings_inherit(struct ceilings *ceilings, pid_t pid)
{
	auto_buffer struct buffer path = { 0 };

	if (cgroup_of_process(pid, &path) < 0)
		return;
	for (char *slash; (slash = strrchr(path.data, '/')); *slash = '\0') {
		auto_close int fd = cgroup_open(path.data);
		uint64_t memory_bytes = ceiling_read(fd, "memory.max");
		uint64_t threads = ceiling_read(fd, "pids.max");
		uint64_t cpu_us = ceiling_read(fd, "cpu.max");

		ceilings->memory_bytes = MIN(ceilings->memory_bytes, memory_bytes);
		ceilings->threads = MIN(ceilings->threads, threads);
		ceilings->cpu_us = MIN(ceilings->cpu_us, cpu_us);
	}
}

static int ceiling_put(struct sandbox *sandbox, const char *file, uint64_t value)
{
	if (sandbox->attached)
		return ceiling_impose(sandbox, file, value);
	if (value != UNLIMITED)
		return file_set(sandbox->cgroup_fd, file, "%" PRIu64, value);
	/* Only a reload has one to lift. */
	if (sandbox->slot->state != SLOT_ARMING)
		file_set(sandbox->cgroup_fd, file, "max");
	return 0;
}

static int ceiling_write(struct sandbox *sandbox, const char *controller, const char *file, uint64_t value,
			 struct error *err)
{
	int r = ceiling_put(sandbox, file, value);
	if (r == -ENOENT) {
		controller_enable(json_get_text(sandbox->facts, "cgroup", ""), controller);
		r = ceiling_put(sandbox, file, value);
	}
	if (r == -ENOENT)
		return error_say(
			err, r, "this limit needs cgroup v2's %s, which this host lacks: see `cordon doctor`",
			file);
	return r < 0 ? error_set(err, r, "cannot set %s", file) : 0;
}

static int memory_write(struct sandbox *sandbox, uint64_t bytes, bool asked, struct error *err)
{
	struct sysinfo system = { 0 };

	int r = ceiling_write(sandbox, "memory", "memory.max", bytes, err);
	if (r < 0)
		return r;
	r = ceiling_write(sandbox, "memory", "memory.swap.max", asked ? 0 : UNLIMITED, err);
	return r == -ENOENT && sysinfo(&system) == 0 && !system.totalswap ? 0 : r;
}

int limits_apply(struct sandbox *sandbox, const struct policy_resources *resources,
		 const struct client *client, struct error *err)
{
	uint64_t threads = MIN(THREADS_BASE + resources->processes * THREADS_PER_PROCESS, THREADS_MOST);
	struct ceilings ceilings = {
		.memory_bytes = resources->memory_bytes ? resources->memory_bytes : UNLIMITED,
		.cpu_us = resources->cpu_millis ? resources->cpu_millis * CPU_PERIOD_US / 1000 : UNLIMITED,
		.threads = resources->processes ? threads : (sandbox->attached ? UNLIMITED : THREADS_DEFAULT),
	};

	/* Whoever reloads, and from wherever, it is the launcher's slice that counts. */
	if (sandbox->subject.owner != 0)
		ceilings_inherit(&ceilings, (pid_t)json_get_number(sandbox->facts, "pid", client->peer.pid));

	int r = memory_write(sandbox, ceilings.memory_bytes, resources->memory_bytes, err);
	if (r == 0)
		r = ceiling_write(sandbox, "cpu", "cpu.max", MAX(ceilings.cpu_us, CPU_LEAST_US), err);
	if (r < 0)
		return r;

	/* The bound on threads is a backstop, and only `processes` insists on it. */
	r = ceiling_write(sandbox, "pids", "pids.max", ceilings.threads, err);
	if (r < 0 && resources->processes)
		return r;
	/* It is an rlimit, which only a launcher sets. */
	if (!sandbox->attached && sandbox->slot->state == SLOT_ARMING)
		sandbox->slot->open_files = MIN(resources->open_files, UINT32_MAX);
	return 0;
}

void limit_record(struct sandbox *sandbox, const char *name, const char *key, const char *verdict)
{
	char rule[64];
	char fix[96];

	snprintf(rule, sizeof(rule), "resources.%s", key);
	snprintf(fix, sizeof(fix), "raise %s", rule);
	report_event(sandbox, NULL,
		     &(struct audit_event){
			     .time_ns = when_now_ns(),
			     .op = "limit",
			     .target = name,
			     .verdict = verdict,
			     .rule = rule,
			     .fix = fix,
			     .exe = "",
			     .uid = json_get_number(sandbox->facts, "uid", 0),
			     .quiet = strcmp(name, "cpu") == 0, /* it slows, and refuses nothing */
		     });
}

static bool has_risen(const struct sandbox *sandbox, const char *file, const char *key, uint64_t *mark)
{
	uint64_t before = *mark;

	*mark = cgroup_number(sandbox->cgroup_fd, file, key, before);
	return *mark > before;
}

void limits_check(struct sandbox *sandbox)
{
	const struct policy_resources *resources = &sandbox->regime.rulebook->resources;
	struct limit_marks *marks = &sandbox->marks;

	if (resources->memory_bytes && has_risen(sandbox, "memory.events", "oom_kill", &marks->memory))
		limit_record(sandbox, "memory", "memory", "deny");
	if ((resources->processes || !sandbox->attached) &&
	    has_risen(sandbox, "pids.events", "max", &marks->threads))
		limit_record(sandbox, "threads", "processes", "deny");
	if (sandbox->slot->open_files_hits && !marks->open_files) {
		marks->open_files = true;
		limit_record(sandbox, "open_files", "open_files", "deny");
	}
	if (resources->cpu_millis &&
	    (!marks->cpu || boot_time_ns() - marks->cpu_noted_ns > CPU_NOTE_EVERY_NS) &&
	    has_risen(sandbox, "cpu.stat", "nr_throttled", &marks->cpu)) {
		marks->cpu_noted_ns = boot_time_ns();
		limit_record(sandbox, "cpu", "cpu", "deny");
	}
}

static void usage_copy(cJSON *usage, const char *key, int cgroup_fd, const char *file)
{
	uint64_t value = cgroup_number(cgroup_fd, file, NULL, UNLIMITED);

	if (value != UNLIMITED)
		json_set_number(usage, key, value);
}

cJSON *usage_new(const struct sandbox *sandbox, bool final)
{
	cJSON *usage = cJSON_CreateObject();
	int fd = sandbox->cgroup_fd;

	json_set_number(usage, "duration_ms", (boot_time_ns() - sandbox->started_ns) / NS_PER_MS);
	json_set_number(usage, "cpu_ms", cgroup_number(fd, "cpu.stat", "usage_usec", 0) / 1000);
	if (final) {
		usage_copy(usage, "memory_peak_bytes", fd, "memory.peak");
		usage_copy(usage, "processes_peak", fd, "pids.peak");
	} else {
		usage_copy(usage, "memory_bytes", fd, "memory.current");
		json_set_number(usage, "processes", cgroup_processes(fd, NULL, NULL));
	}
	if (sandbox->regime.table->header.disk_bytes)
		json_set_number(usage, "disk_bytes", MAX(sandbox->slot->disk_bytes, 0));
	return usage;
}
