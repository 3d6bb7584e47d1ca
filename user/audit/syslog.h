/* Speaks RFC 5424 to a collector. It only writes: nothing that the collector sends is read. */
#pragma once

#include "audit/config.h"
#include "audit/record.h"

/* Adds one message. A record that would pass what collectors take loses its longest members, and says which.
 */
void syslog_add_message(struct buffer *out, const struct record *record);

/* Returns a non-blocking descriptor or a negative errno. It can take seconds. */
int syslog_connect(const struct collector *collector);
