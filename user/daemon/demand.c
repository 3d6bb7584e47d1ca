/* Takes the hooks on reads and writes off the host once no sandbox needs them. */
#include "daemon/sandbox.h"

/* Attaching them is slow, so they stay a little after their last use. */
#define LINGER_TICKS 4

static void demand_tick(struct daemon *daemon)
{
	static unsigned int idle_ticks;
	const struct sandbox *sandbox;

	idle_ticks++;
	sandbox_each (sandbox, daemon)
		if (regime_needs_demand(&sandbox->regime))
			idle_ticks = 0;
	/* Not only if this daemon attached them: an earlier one may have. */
	if (idle_ticks && idle_ticks % LINGER_TICKS == 0)
		kernel_demand(&daemon->kernel, false, &(struct error){ 0 });
}

SERVICE(demand, .tick = demand_tick);
