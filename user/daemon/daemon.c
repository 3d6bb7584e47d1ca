/* Starts the daemon's parts in order, runs its loop, and stops them. */
#include "daemon/daemon.h"

#include "base/cleanup.h"
#include "base/layout.h"
#include "daemon/control.h"
#include "daemon/drain.h"
#include "daemon/ending.h"
#include "daemon/killer.h"
#include "daemon/limits.h"
#include "daemon/receipt.h"
#include "daemon/report.h"
#include "daemon/store.h"
#include "sys/cgroup.h"
#include "sys/file.h"
#include "sys/process.h"
#include "sys/support.h"

#include <event2/event.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sodium.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define DESCRIPTORS_WANTED (1 << 17)
/* A check reads files, so in a crowd the sandboxes take turns. It only reports: the cgroup enforces. */
#define LIMIT_CHECKS_PER_TICK 128

static const struct {
	const char *path;
	mode_t mode;
} folders[] = {
	{ RUN_DIR, 0755 },   { SANDBOXES_DIR, 0700 }, { STATE_DIR, 0700 },
	{ AUDIT_DIR, 0700 }, { KEYS_DIR, 0700 },      { CONFIG_DIR, 0755 },
};

/* Returns the lock's descriptor. A daemon that was just killed may hold it for a moment more. */
static int lock_take(struct error *err)
{
	auto_close int run = folder_make(AT_FDCWD, RUN_DIR, 0755);
	auto_close int fd = open(DAEMON_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_set(err, run < 0 ? run : -errno, "cannot open " DAEMON_LOCK);
	for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
		if (errno != EWOULDBLOCK || tries == 300)
			return error_say(err, -EBUSY, "a daemon is already running");
		usleep(10000);
	}
	if (ftruncate(fd, 0) < 0 || dprintf(fd, "%d\n", getpid()) < 0)
		return error_set(err, -errno, "cannot write " DAEMON_LOCK);
	return take_fd(&fd);
}

static int folders_make(struct daemon *daemon, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		auto_close int fd = folder_make(AT_FDCWD, folders[i].path, folders[i].mode);

		/* A host whose /etc is read-only has nothing there to guard. */
		if (fd < 0 && fd != -EROFS)
			return error_set(err, fd, "cannot make %s", folders[i].path);
	}

	auto_close int tmp = folder_make(AT_FDCWD, PRIVATE_TMP, 0755);
	daemon->store_fd = tmp < 0 ? tmp : folder_make(AT_FDCWD, SANDBOXES_DIR, 0700);
	return daemon->store_fd < 0 ? error_set(err, daemon->store_fd, "cannot make the folders in " RUN_DIR)
				    : 0;
}

static bool always(const void *key, const void *value, void *context)
{
	return true;
}

static int guards_set(struct daemon *daemon, struct error *err)
{
	int r = 0;

	/* With no sandbox to slip through meanwhile, drop what stood for files that may have gone since. */
	if (!store_has_running())
		kernel_map_sweep(&daemon->kernel, MAP_GUARDS, always, NULL);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(folders); i++)
		if (access(folders[i].path, F_OK) == 0)
			r = kernel_guard(&daemon->kernel, folders[i].path, GUARD_CLOSED, err);
	if (r == 0)
		r = kernel_guard(&daemon->kernel, "/proc/self/exe", GUARD_FIXED, err);
	return r;
}

static void daemon_record(struct daemon *daemon, const char *state)
{
	auto_json cJSON *fields = cJSON_CreateObject();
	struct utsname system;

	uname(&system);
	json_set_text(fields, "state", state);
	json_set_text(fields, "version", CORDON_VERSION);
	json_set_text(fields, "kernel", system.release);
	json_set_text(fields, "host", system.nodename);
	json_set_text(fields, "boot_id", boot_id());
	audit_log_note(daemon->log, "daemon", NULL, fields);
}

static void on_tick(int fd, short what, void *context)
{
	struct daemon *daemon = context;
	size_t stride = daemon->sandbox_count / LIMIT_CHECKS_PER_TICK + 1;
	size_t turn = daemon->ticks++;
	struct sandbox *sandbox;

	ending_notice_trips(daemon);
	ending_tick(daemon);
	sandbox_each (sandbox, daemon) {
		if (turn++ % stride == 0)
			limits_check(sandbox);
		report_losses(sandbox);
		if (sandbox->denials_unstored)
			store_refresh(sandbox);
	}
	rulebooks_trim(daemon);
	if (!daemon->sandbox_count)
		malloc_trim(0);
	service_each (row)
		if ((*row)->tick)
			(*row)->tick(daemon);
	tables_trim(&daemon->tables);
	control_tick(daemon);
	audit_log_flush(daemon->log);
	audit_log_tick(daemon->log);
}

static void on_killed(int fd, short what, void *context)
{
	eventfd_read(fd, &(eventfd_t){ 0 });
	ending_notice_trips(context);
}

static void on_stop(int signal, short what, void *context)
{
	event_base_loopbreak(((struct daemon *)context)->base);
}

/* While the loop runs, a denial that only repeats is not worth a write. */
static void denials_store(struct daemon *daemon)
{
	struct sandbox *sandbox;

	sandbox_each (sandbox, daemon)
		if (cJSON_GetArraySize(sandbox->denials))
			store_refresh(sandbox);
}

static int loop_run(struct daemon *daemon, void (*ready)(void), struct error *err)
{
	struct event *events[] = {
		event_new(daemon->base, -1, EV_PERSIST, on_tick, daemon),
		event_new(daemon->base, killer_fd(daemon->killer), EV_READ | EV_PERSIST, on_killed, daemon),
		evsignal_new(daemon->base, SIGTERM, on_stop, daemon),
		evsignal_new(daemon->base, SIGINT, on_stop, daemon),
	};
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (!events[i] || event_add(events[i], i ? NULL : &(struct timeval){ .tv_sec = 1 }) < 0)
			r = error_set(err, -ENOMEM, "cannot start the event loop");
	if (r == 0) {
		ready();
		event_base_dispatch(daemon->base);
		drain_now(daemon);
		denials_store(daemon);
		daemon_record(daemon, "stopped");
	}
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i])
			event_free(events[i]);
	return r;
}

static int process_prepare(struct daemon *daemon, struct error *err)
{
	struct event_config *config = event_config_new();
	struct rlimit descriptors = { DESCRIPTORS_WANTED, DESCRIPTORS_WANTED };

	umask(077);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (setrlimit(RLIMIT_NOFILE, &descriptors) < 0 && getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ descriptors.rlim_max, descriptors.rlim_max });
	file_set(AT_FDCWD, "/proc/self/oom_score_adj", "-900");

	if (config && event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER) == 0)
		daemon->base = event_base_new_with_config(config);
	if (config)
		event_config_free(config);
	return daemon->base && sodium_init() >= 0 ? 0 : error_set(err, -ENOMEM, "cannot start the daemon");
}

static int kernel_side_start(struct daemon *daemon, struct error *err)
{
	daemon->nest_fd = nest_open(err);
	if (daemon->nest_fd < 0)
		return daemon->nest_fd;

	int r = kernel_open(store_has_running(), err, &daemon->kernel);
	if (r == 0)
		r = guards_set(daemon, err);
	if (r == 0)
		r = kernel_cgroup_attach(daemon->nest_fd, err);
	return r < 0 ? r : killer_new(&daemon->kernel, err, &daemon->killer);
}

static int daemon_start(struct daemon *daemon, struct error *err)
{
	int r = config_read(err, &daemon->config);
	if (r == 0)
		r = process_prepare(daemon, err);
	if (r == 0)
		r = folders_make(daemon, err);
	if (r == 0)
		r = control_open(daemon, err);
	if (r == 0)
		r = kernel_side_start(daemon, err);
	if (r < 0)
		return r;

	struct audit_options audit = { AUDIT_DIR,	  KEYS_DIR, json_get(daemon->config, "audit"),
				       control_broadcast, daemon,   receipts_settle };
	r = audit_log_open(&audit, err, &daemon->log);
	if (r == 0)
		r = drain_open(daemon, err);
	service_each (row)
		if (r == 0 && (*row)->start)
			r = (*row)->start(daemon, err);
	if (r < 0)
		return r;

	daemon_record(daemon, "started");
	r = store_adopt(daemon, err);
	if (r < 0)
		return r;
	kernel_retire_others();
	audit_log_flush(daemon->log);
	return control_serve(daemon, err);
}

static void traces_remove(void)
{
	auto_close int root = cgroup_open("");

	kernel_unload();
	cgroup_remove(root, NEST_NAME);
	unlink(CONTROL_SOCKET);
}

static void daemon_stop(struct daemon *daemon)
{
	for (struct sandbox *sandbox = TAILQ_FIRST(&daemon->sandboxes), *next; sandbox; sandbox = next) {
		next = TAILQ_NEXT(sandbox, link);
		sandbox_free(sandbox, false);
	}
	service_each (row)
		if ((*row)->stop)
			(*row)->stop(daemon);
	drain_close(daemon);
	if (daemon->log)
		audit_log_close(daemon->log);
	killer_free(daemon->killer);
	tables_free(&daemon->tables);
	rulebooks_trim(daemon);
	if (daemon->kernel.slots)
		kernel_close(&daemon->kernel);
	close_fd(&daemon->nest_fd);
	close_fd(&daemon->store_fd);
	if (daemon->unload)
		traces_remove();
	/* Last, since whoever asked for an unload waits for the connection to close. */
	control_close(daemon);
	if (daemon->base)
		event_base_free(daemon->base);
	cJSON_Delete(daemon->config);
}

int daemon_run(void (*ready)(void), struct error *err)
{
	static struct daemon daemon = { .nest_fd = -1, .store_fd = -1 };

	int r = support_require(err);
	auto_close int lock = r < 0 ? r : lock_take(err);
	if (lock < 0)
		return lock;

	TAILQ_INIT(&daemon.sandboxes);
	tables_init(&daemon.tables, &daemon.kernel);
	r = daemon_start(&daemon, err);
	if (r == 0)
		r = loop_run(&daemon, ready, err);
	daemon_stop(&daemon);
	return r;
}

int daemon_unload(struct error *err)
{
	auto_close int lock = lock_take(err);

	if (lock < 0)
		return lock;
	if (store_has_running())
		return error_say(err, -EBUSY, "sandboxes are running: start the daemon and end them first");
	traces_remove();
	return 0;
}
