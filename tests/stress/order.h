/* What the driver tells an agent on its stdin. The agent answers with a uint64_t, first to say that it runs.
 */
#pragma once

#include <stdint.h>

#define STRESS_DIR "/scratch/stress"
#define OPEN_DIR STRESS_DIR "/open"
#define SHUT_DIR STRESS_DIR "/shut"
#define TRIPWIRE STRESS_DIR "/tripwire"

#define AGENT_STATUS 7

/* The answer of an agent that got what it should not have, or was refused what it may have. */
#define ANSWER_BREACH UINT64_MAX

enum order_kind {
	ORDER_EXIT,
	ORDER_TRIP,
	ORDER_FLOOD,  /* make `count` forbidden calls, and answer how many */
	ORDER_PESTER, /* the same again and again, with rests, until the next order comes */
};

struct order {
	uint32_t kind;
	uint32_t count;
};
