/* Does the slow work on the record's folder: syncs, the anchor, compression and retention. */
#pragma once

#include "audit/config.h"
#include "audit/spool.h"

struct keeper;

/* All that it is given must outlive it. */
int keeper_new(int dir_fd, const struct audit_config *config, const struct signer *signer,
	       struct keeper **ret_keeper);

/* Tells it how far the spool has come. It never waits. */
void keeper_update(struct keeper *keeper, const struct spool_progress *progress);

/* How many closed segments wait behind the one that it is working on. */
unsigned keeper_lag(const struct keeper *keeper);

/* Anchors the last checkpoint first. False if the thread is stuck, in which case nothing was freed. */
bool keeper_free(struct keeper *keeper);
