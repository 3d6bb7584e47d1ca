/*
 * Makes each record appear exactly once, wherever the daemon is killed.
 *
 * A receipt is a record's seq, kept in a pinned map. It is taken after the record is made and before that is
 * flushed. The next daemon voids those that the record on disk does not reach, and makes their records again.
 */
#pragma once

#include "daemon/daemon.h"

/* Takes one for the last record made. */
void receipt_take(const struct daemon *daemon, __u64 *receipt);

/* An audit_options.found, whose context is the daemon. */
void receipts_settle(void *daemon, uint64_t found_seq);
