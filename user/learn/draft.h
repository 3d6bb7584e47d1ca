/* Writes a settled lesson as a policy with comments. */
#pragma once

#include "learn/lesson.h"

struct draft_facts {
	const char *parent;  /* the preset or file that it extends */
	const char *user;    /* or NULL */
	const char *program; /* the command's first word */
	const cJSON *report; /* how the run ended, as `run --result` has it */
};

void draft_add(struct buffer *out, const struct lesson *lesson, const struct draft_facts *facts);

/* Adds a line for each reason to think that the lesson is not the whole story. */
void draft_add_doubts(struct buffer *out, const char *prefix, const struct lesson *lesson,
		      const cJSON *report);

/* Adds the first few lines of a list, safe to show. */
void draft_add_lines(struct buffer *out, const char *prefix, const struct lesson *lesson, enum list list);
