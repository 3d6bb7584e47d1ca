/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts events in the ring. */
#pragma once

#include "bpf/core/print.h"
#include "bpf/core/sandbox.h"

/* Puts an attempt in the ring, or counts it as lost. */
int event_emit(struct slot *box, const struct attempt *attempt, __u32 verdict);
