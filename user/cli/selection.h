/* What `audit` and `report` share: the options that choose records and say whom to trust, and progress. */
#pragma once

#include "audit/reader.h"

#include <argp.h>

#define SELECTION_MAX_LABELS 16

struct selection {
	const char *dir;
	struct audit_filter filter;
	const char *labels[SELECTION_MAX_LABELS + 1];
	struct buffer texts[SELECTION_MAX_LABELS + 1]; /* the labels, then the sandbox */
};

/* --dir, --sandbox, --label, --since and --until. Its input is a zeroed struct selection. */
extern const struct argp selection_argp;

/* --key and --checkpoints. Its input is a zeroed struct verify_options. */
extern const struct argp trust_argp;

void selection_free(struct selection *selection);

/* A percentage on stderr if that is a terminal and the work lasts. progress_end wipes it. */
struct audit_progress progress_begin(const char *activity);
void progress_end(void);
