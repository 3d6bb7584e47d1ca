/* The dashboard's server: who is let in, and what each address gives. */
#pragma once

#include "base/error.h"

#define TOKEN_LENGTH 48

/* Says on `broker_fd` that it is ready, then sends errands there. Returns when the broker has gone. */
int site_run(int listener_fd, int broker_fd, const char token[TOKEN_LENGTH], struct error *err);
