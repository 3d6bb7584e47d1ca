/* Holds requests to a number in any 60 seconds, in constant memory. */
#pragma once

#include <stdint.h>

#define PACE_SECONDS 61

/* Starts zeroed. The requests of one second all count until a minute after the last of them. */
struct pace {
	struct {
		uint64_t last_ns;
		uint64_t count;
	} seconds[PACE_SECONDS];
};

/* Counts a request and returns 0, or returns how many seconds it must wait. A limit of 0 is none. */
unsigned int pace_take(struct pace *pace, uint64_t per_minute, uint64_t now_ns);
