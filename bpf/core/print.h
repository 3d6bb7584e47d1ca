/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Prints the paths of an event, at the end of its draft's text. */
#pragma once

#include "bpf/core/caches.h"
#include "bpf/decide.h"

/* An attempt with EVENT_NAMED begins one of these. `detail` has the name's length in its low byte. */
struct named_attempt {
	struct attempt attempt;
	struct connection_id connection;
	char name[0];
};

int text_fill(struct draft *draft, const struct attempt *attempt);

/*
 * Does as text_fill and returns 1, if the program and the target's folder are those that `last` holds. Else
 * it readies `last` for text_keep, which comes after text_fill.
 */
int text_recall(struct draft *draft, struct printed *last, struct caches *caches,
		const struct attempt *attempt);
int text_keep(const struct draft *draft, struct printed *last);
