/* One sandbox makes more events than the ring can hold, beside one that makes few. */
#include "tests/stress/stress.h"

#include <poll.h>
#include <signal.h>

#define QUIET_CALLS 100
#define QUIET_EVERY_MS 500
#define GROWTH_KB_MAX 4096

static void calls_make(const struct box *box, uint32_t count)
{
	box_order(box, ORDER_FLOOD, count);
	box_answer(box);
}

/* The daemon is stopped for the first half, so that the ring overflows however fast the machine is. */
void test_flood(const unsigned int *sizes)
{
	struct census before = census_of(0);
	struct box loud = { .ending = ENDING_EXIT, .by_run = true };
	struct box quiet = loud;
	pid_t daemon = daemon_await();

	require(box_start(&loud) && box_start(&quiet), "cordon run failed");
	kill(daemon, SIGSTOP);
	calls_make(&loud, sizes[0] / 2);
	calls_make(&quiet, QUIET_CALLS);
	kill(daemon, SIGCONT);

	box_order(&loud, ORDER_FLOOD, sizes[0] - sizes[0] / 2);
	do {
		calls_make(&quiet, QUIET_CALLS);

		uint64_t memory_kb = census_take().counts[COUNT_MEMORY_KB];
		require(memory_kb < before.counts[COUNT_MEMORY_KB] + GROWTH_KB_MAX,
			"the daemon has grown to %" PRIu64 " kB", memory_kb);
	} while (poll(&(struct pollfd){ loud.line, POLLIN }, 1, QUIET_EVERY_MS) == 0);
	box_answer(&loud);
	box_end(&loud);
	box_end(&quiet);

	before.counts[COUNT_MEMORY_KB] += GROWTH_KB_MAX;
	census_check(&before, 2);
	tallies_check(false);

	const struct tally *flood = &tallies[loud.number];
	const struct tally *trickle = &tallies[quiet.number];
	say("of %" PRIu64 " calls, %" PRIu64 " are recorded and %" PRIu64
	    " counted as lost; the other sandbox lost %" PRIu64 " of %" PRIu64,
	    flood->calls, flood->recorded, flood->lost, trickle->lost, trickle->calls);
	require(flood->lost > 0, "the ring never overflowed");
	require(trickle->lost == 0, "the flood cost another sandbox its events");
}
