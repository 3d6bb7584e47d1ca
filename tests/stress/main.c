/* The driver of the stress tests. It is for a guest: it kills the daemon, and fills the record. */
#include "tests/stress/stress.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define SIZES_MAX 3

static const struct {
	const char *name;
	const char *usage;
	int size_count;
	void (*run)(const unsigned int *sizes);
} tests[] = {
	{ "crowd", "SANDBOXES AT_ONCE THROUGH_RUN", 3, test_crowd },
	{ "crashes", "KILLS", 1, test_crashes },
	{ "flood", "CALLS", 1, test_flood },
	{ "limit", "", 0, test_limit },
};

static void line_print(const char *format, va_list args)
{
	vprintf(format, args);
	putchar('\n');
	fflush(stdout);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line_print(format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	fputs("FAILED: ", stdout);
	va_start(args, format);
	line_print(format, args);
	va_end(args);
	_exit(1);
}

void *shared_new(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED, "cannot share memory: %m");
	return memory;
}

pid_t child_new(void)
{
	pid_t pid = fork();

	require(pid >= 0, "cannot fork: %m");
	if (pid == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

void child_await(pid_t pid)
{
	int status = -1;

	waitpid(pid, &status, 0);
	require(status == 0, "a part of the driver ended with the wait status %#x", status);
}

int main(int argc, char **argv)
{
	unsigned int sizes[SIZES_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		if (argc != 3 + tests[i].size_count || strcmp(argv[2], tests[i].name) != 0)
			continue;
		for (int size = 0; size < tests[i].size_count; size++)
			sizes[size] = strtoul(argv[3 + size], NULL, 10);
		srandom(strtoul(argv[1], NULL, 10));
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1 << 16, 1 << 16 });
		boxes_prepare();
		tallies_prepare();
		tests[i].run(sizes);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		fprintf(stderr, "usage: stress SEED %s %s\n", tests[i].name, tests[i].usage);
	return 2;
}
