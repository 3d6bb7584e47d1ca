/*
 * The closed list of things that the dashboard's server may ask of the process that has the caller's rights.
 *
 * An errand is a message with one descriptor, to which the answer is written. Its `op` is `events` (with
 * `after`, a seq), `kill`, `freeze` or `thaw` (with `sandbox`), or `export` (with `format`, and optionally
 * `sandbox` and `since_ms`).
 */
#pragma once

#include "sys/wire.h"

/* An answer is one of the first two bytes, then text. A whole answer ends with the third. */
#define ERRAND_DONE '+'
#define ERRAND_REFUSED '!'
#define ERRAND_END '\0'

#define ERRANDS_MAX 32

/* Makes a request to the daemon in the caller's name. `sandbox` may be NULL. */
typedef cJSON *request_maker(const char *op, const char *sandbox);

/* Blocks until the answer is written, which for `events` is when the daemon or the reader has gone. */
void errand_run(const cJSON *errand, request_maker *request_new, int answer_fd);

void errand_refuse(int answer_fd, const char *why);
