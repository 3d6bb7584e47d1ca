/*
 * What retention needs to know of a packed segment, cached in a small file beside it. It is no part of the
 * record: one that is missing or stale is made again.
 *
 *   file_bytes, bytes   the segment's size, packed and not
 *   latest_ms           of its newest record
 *   vacant, damaged     it holds one `pruned` record; it cannot be unpacked
 *   heavy               by sandbox id: the bytes that thinning would free, for those that wrote much
 *   ends                by sandbox id: when it was killed, or 0, for those that started in an earlier segment
 *   expired             only what outlasts the ordinary retention is left, and then:
 *   open                the ids that are kept because they had not ended
 *   oldest_kept_ms      what the time for keeping kills first runs out from
 */
#pragma once

#include "audit/segment.h"
#include "audit/survey.h"

#define SUMMARY_SUFFIX ".summary"

/* The cached summary, or NULL. */
cJSON *summary_load(int dir_fd, const struct segment *segment);

/* Surveys a segment and caches the result, along with the members of `decision`, which may be NULL. */
int summary_make(int dir_fd, uint64_t first, const struct digest *key, const cJSON *decision);
