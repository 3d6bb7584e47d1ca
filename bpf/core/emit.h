/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts events in the ring. */
#pragma once

#include "bpf/core/sandbox.h"

/* An attempt with EVENT_NAMED begins one of these. `detail` has the name's length in its low byte. */
struct named_attempt {
	struct attempt attempt;
	struct connection_id connection;
	char name[0];
};

/* Puts an attempt in the ring, or counts it as lost. */
int event_emit(struct slot *box, const struct attempt *attempt, __u32 verdict);
