/*
 * The stream that a page follows, as JSON Lines: `hello`, recent records, `live`, then records as they are
 * made, with `sandboxes` once a second. dashboards/page/types.d.ts gives the members.
 */
#pragma once

#include <stdint.h>

/*
 * Takes two connections to the daemon, the first of which watches. Recent records start after `after_seq`.
 * Returns when the daemon or the reader has gone. A slow reader makes the daemon skip records and say so.
 */
void feed_run(int watch_fd, int list_fd, uint64_t after_seq, int out_fd);
