/* Spells what the daemon reports as the members of an open record. */
#pragma once

#include "audit/write/event.h"

/* `subject` may be NULL. */
void compose_subject(struct buffer *line, const struct audit_subject *subject);

/* The members that the last event has in common with its series. It starts zeroed. */
struct series_text {
	uint64_t series;
	struct buffer subject;
	struct buffer verdict; /* with all that follows it, up to the count */
};

void series_text_free(struct series_text *text);

void compose_event(struct buffer *line, const struct audit_subject *subject, const struct audit_event *event,
		   struct series_text *last);

/*
 * Adds the members of `fields` but `except` and those that are the log's own to write.
 * Members that would make the line too long are named in `omitted` instead.
 */
void compose_members(struct buffer *line, const cJSON *fields, const char *except);
