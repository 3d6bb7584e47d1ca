/* Follows the record on disk and sends it to a syslog collector, so that an outage delays records and loses
 * none. */
#pragma once

#include "audit/config.h"

struct forwarder;

/* Goes on from where the last one stopped. The first ever starts after `last_seq`. */
int forwarder_new(int dir_fd, const struct collector *collector, uint64_t last_seq,
		  struct forwarder **ret_forwarder);

/* Says that more was written, and that all segments before this one are complete. It never waits. */
void forwarder_update(struct forwarder *forwarder, uint64_t segment);

/* Gives what is left a moment to go. False if the thread is stuck, in which case nothing was freed. */
bool forwarder_free(struct forwarder *forwarder);
