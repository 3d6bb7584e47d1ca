/* The program inside each sandbox of the stress tests. It does as tests/stress/order.h says. */
#include "tests/stress/order.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define REST_MS 600

static void answer(uint64_t number)
{
	if (write(STDOUT_FILENO, &number, sizeof(number)) != sizeof(number) || number == ANSWER_BREACH)
		_exit(1);
}

/* Each name is tried twice, so that the daemon has both repeats to fold and many records to write. */
static uint64_t flood(uint32_t count)
{
	static unsigned long calls;
	char path[64];

	for (uint32_t i = 0; i < count; i++) {
		snprintf(path, sizeof(path), SHUT_DIR "/%lu", calls++ / 2);
		if (mkdir(path, 0700) == 0 || errno != EACCES)
			answer(ANSWER_BREACH);
	}
	if (close(open(OPEN_DIR "/twin", O_WRONLY | O_CREAT, 0600)) < 0)
		answer(ANSWER_BREACH);
	return count;
}

static uint64_t pester(uint32_t count)
{
	uint64_t total = 0;

	do
		total += flood(count);
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, REST_MS) == 0);
	return total;
}

int main(void)
{
	struct order order;

	answer(0);
	while (read(STDIN_FILENO, &order, sizeof(order)) == sizeof(order) && order.kind != ORDER_EXIT) {
		if (order.kind == ORDER_TRIP) {
			/* A violation is killed before its call returns. */
			close(open(TRIPWIRE, O_RDONLY));
			answer(ANSWER_BREACH);
		}
		answer(order.kind == ORDER_FLOOD ? flood(order.count) : pester(order.count));
	}
	return AGENT_STATUS;
}
