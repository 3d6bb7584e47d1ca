/* Many sandboxes, many at once, end in every way and leave nothing behind. */
#include "tests/stress/stress.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define LANES 4
#define TIMEOUT_EVERY 16
#define SANDBOX_KB_MAX 64
#define CHURN_KB_MAX 1536
/* Work that grew with the crowd would cost up to ten times as much a sandbox. */
#define COST_RATIO_MAX 2
#define TIMED_FROM 1000

struct round {
	unsigned int total;
	unsigned int at_once;
	unsigned int run_every;
};

static void box_replace(struct box *box, enum ending ending, bool by_run)
{
	if (box->child)
		box_end(box);
	*box = (struct box){ .ending = ending, .by_run = by_run };
	if (box_start(box))
		return;
	require(ending == ENDING_TIMEOUT, "box-%u did not start", box->number);
	box->child = 0;
}

/*
 * Fills its seats, stops to be counted, replaces sandboxes at random, and stops to be counted again. Those
 * that time out have a seat apart, since they do not stay.
 */
static void lane_run(const struct round *round)
{
	unsigned int seats = round->at_once / LANES;
	struct box *boxes = calloc(seats + 1, sizeof(*boxes));
	unsigned int runs = random() % ENDING_COUNT;

	require(boxes && seats, "no seats");
	for (unsigned int i = 0; i < round->total / LANES; i++) {
		bool by_run = i % round->run_every == round->run_every - 1;
		enum ending ending = random() % TIMEOUT_EVERY ? random() % ENDING_TIMEOUT : ENDING_TIMEOUT;

		if (by_run)
			ending = runs++ % ENDING_COUNT;
		if (i < seats)
			box_replace(&boxes[i], ending % ENDING_TIMEOUT, by_run);
		else
			box_replace(&boxes[ending == ENDING_TIMEOUT ? seats : random() % seats], ending,
				    by_run);
		if (i == seats - 1)
			raise(SIGSTOP);
	}
	if (boxes[seats].child)
		box_end(&boxes[seats]);
	raise(SIGSTOP);
	for (unsigned int seat = 0; seat < seats; seat++)
		box_end(&boxes[seat]);
	_exit(0);
}

/* Counts the crowd when every lane has stopped, and lets them go on. Gives the memory that it takes. */
static int64_t peak_check(const struct round *round, const pid_t *lanes, const struct census *before)
{
	for (size_t i = 0; i < LANES; i++) {
		int status = 0;

		waitpid(lanes[i], &status, WUNTRACED);
		require(WIFSTOPPED(status), "the crowd did not gather");
	}

	unsigned int wanted = round->at_once / LANES * LANES;
	struct census peak = census_of(wanted);
	int64_t grown_kb = (int64_t)(peak.counts[COUNT_MEMORY_KB] - before->counts[COUNT_MEMORY_KB]);

	say("%" PRIu64 " at once take %" PRId64 " kB more of the daemon's memory", peak.counts[COUNT_CGROUPS],
	    grown_kb);
	require(peak.counts[COUNT_CGROUPS] == wanted && peak.counts[COUNT_SLOTS] == wanted &&
			peak.counts[COUNT_MAP_ENTRIES] >= before->counts[COUNT_MAP_ENTRIES] + wanted &&
			peak.counts[COUNT_DESCRIPTORS] >= before->counts[COUNT_DESCRIPTORS] + wanted &&
			peak.counts[COUNT_FILES] >= before->counts[COUNT_FILES] + wanted,
		"the census does not see %u sandboxes", wanted);
	require(grown_kb < 1024 + (int64_t)wanted * SANDBOX_KB_MAX, "that is too much");
	for (size_t i = 0; i < LANES; i++)
		kill(lanes[i], SIGCONT);
	return grown_kb;
}

static uint64_t children_cpu_ms(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

/* Gives the daemon's CPU time over that of the launchers and agents, since a busy host stretches both. */
static double round_run(const struct round *round, const struct census *before)
{
	uint64_t daemon_ms = daemon_cpu_ms();
	uint64_t others_ms = children_cpu_ms();
	uint64_t began_ns = when_steady_ns();
	pid_t lanes[LANES];

	for (size_t i = 0; i < LANES; i++) {
		unsigned int seed = random();

		lanes[i] = child_new();
		if (lanes[i] == 0) {
			srandom(seed);
			lane_run(round);
		}
	}

	int64_t first_kb = peak_check(round, lanes, before);
	require(peak_check(round, lanes, before) < first_kb + CHURN_KB_MAX,
		"the same crowd takes more than it did");
	for (size_t i = 0; i < LANES; i++)
		child_await(lanes[i]);

	daemon_ms = daemon_cpu_ms() - daemon_ms;
	others_ms = children_cpu_ms() - others_ms;
	say("%u sandboxes took %" PRIu64 " s, with %" PRIu64 " ms of CPU in the daemon and %" PRIu64
	    " in the rest",
	    round->total, (when_steady_ns() - began_ns) / NS_PER_S, daemon_ms, others_ms);
	return (double)daemon_ms / (double)others_ms;
}

/* A round of a tenth the size comes first: it warms the daemon's buffers, and sets the cost to hold to. */
void test_crowd(const unsigned int *sizes)
{
	require(sizes[1] >= 10 * LANES && sizes[0] >= sizes[1] && sizes[2] && sizes[2] <= sizes[0],
		"the sizes must fall in that order, with %d or more at once", 10 * LANES);

	struct round whole = { sizes[0], sizes[1], sizes[0] / sizes[2] };
	struct round tenth = { whole.total / 10, whole.at_once / 10, whole.run_every };
	struct census before = census_of(0);
	double tenth_cost = round_run(&tenth, &before);

	before.counts[COUNT_MEMORY_KB] = census_of(0).counts[COUNT_MEMORY_KB];

	double whole_cost = round_run(&whole, &before);
	census_check(&before, whole.at_once);
	say("%u agents ran, and the record has each start and end once", tallies_check(false));
	require(whole.total < TIMED_FROM || whole_cost <= COST_RATIO_MAX * tenth_cost,
		"the daemon's work for a sandbox grows with the crowd");
}
