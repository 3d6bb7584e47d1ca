/* The daemon is killed again and again, while agents make forbidden calls and sandboxes come and go. */
#include "base/layout.h"
#include "sys/process.h"
#include "tests/stress/stress.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/wait.h>

#define LANES 2
#define PESTS 2
#define BURST_CALLS 400

/* Chance alone seldom finds the moments between two steps of the daemon's, so most kills follow a step. */
static const struct moment {
	const char *folder;
	uint32_t change;
	bool starting; /* before it has answered anyone */
} moments[] = {
	{ AUDIT_DIR, IN_MODIFY },
	{ SANDBOXES_DIR, IN_MOVED_TO },
	{ AUDIT_DIR, IN_MODIFY, true },
	{ "/sys/fs/cgroup/cordon", IN_DELETE },
	{ AUDIT_DIR, IN_MODIFY },
	{ "/sys/fs/cgroup/cordon", IN_CREATE },
	{ NULL },
};

static void lane_run(const volatile bool *over)
{
	while (!*over) {
		struct box box = { .ending = random() % 32 ? random() % ENDING_TIMEOUT : ENDING_TIMEOUT };

		if (!box_start(&box)) {
			usleep(100000);
			continue;
		}
		if (box.ending != ENDING_TIMEOUT) {
			box_order(&box, ORDER_FLOOD, random() % 8);
			box_answer(&box);
			tallies[box.number].reloaded = random() % 2 && box_reload(&box);
		}
		box_end(&box);
	}
	_exit(0);
}

static pid_t daemon_spawn(void)
{
	pid_t pid = fork();

	require(pid >= 0, "cannot fork: %m");
	if (pid > 0)
		return pid;
	setsid();
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	dup2(open(DAEMON_LOG, O_WRONLY | O_APPEND), STDOUT_FILENO);
	dup2(STDOUT_FILENO, STDERR_FILENO);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	execlp("cordon", "cordon", "daemon", (char *)NULL);
	_exit(127);
}

static void daemon_kill(pid_t pid, const struct moment *moment)
{
	auto_close int pidfd = process_open(pid);
	auto_close int changes = inotify_init1(IN_CLOEXEC);

	if (!moment->starting) {
		daemon_await();
		usleep(random() % 400000);
	}
	if (moment->folder) {
		require(inotify_add_watch(changes, moment->folder, moment->change) >= 0, "cannot watch %s",
			moment->folder);
		poll(&(struct pollfd){ changes, POLLIN }, 1, 5000);
	}
	require(process_lives(pidfd), "the daemon died by itself: see " DAEMON_LOG);
	kill(pid, SIGKILL);
	poll(&(struct pollfd){ pidfd, POLLIN }, 1, -1);
	waitpid(pid, NULL, 0);
}

void test_crashes(const unsigned int *sizes)
{
	struct census before = census_of(0);
	bool *over = shared_new(sizeof(*over));
	struct box pests[PESTS];
	pid_t lanes[LANES];
	uint64_t calls = 0;

	for (size_t i = 0; i < PESTS; i++) {
		pests[i] = (struct box){ .ending = ENDING_EXIT, .by_run = true };
		require(box_start(&pests[i]), "cordon run failed");
		box_order(&pests[i], ORDER_PESTER, BURST_CALLS);
	}
	for (size_t i = 0; i < LANES; i++) {
		unsigned int seed = random();

		lanes[i] = child_new();
		if (lanes[i] == 0) {
			srandom(seed);
			lane_run(over);
		}
	}

	/* So that a kill comes as soon after its moment as can be. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ .sched_priority = 2 });
	pid_t daemon = daemon_await();
	for (unsigned int i = 0; i < sizes[0]; i++) {
		daemon_kill(daemon, &moments[i % ARRAY_SIZE(moments)]);
		daemon = daemon_spawn();
	}
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	daemon_await();

	*over = true;
	for (size_t i = 0; i < PESTS; i++) {
		box_order(&pests[i], ORDER_FLOOD, 1);
		calls += box_answer(&pests[i]);
		calls += box_answer(&pests[i]);
		box_end(&pests[i]);
	}
	for (size_t i = 0; i < LANES; i++)
		child_await(lanes[i]);

	/* It is another process by now, with a heap of its own. */
	before.counts[COUNT_MEMORY_KB] *= 2;
	census_check(&before, PESTS + LANES);
	say("through %u kills, %u agents ran and %" PRIu64
	    " forbidden calls were each refused and counted once",
	    sizes[0], tallies_check(true), calls);
}
