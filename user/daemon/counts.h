/* What the daemon has counted since it started, and how things stand, as Prometheus reads it. */
#pragma once

#include "daemon/sandbox.h"
#include "daemon/worker.h"

void counts_start(void);

/* These three are a service's hooks. */
int counts_begin(struct sandbox *sandbox, const struct message *request, cJSON *reply, struct error *err);
void counts_event(struct sandbox *sandbox, const struct peer *peer, struct audit_event *event);
void counts_note(struct sandbox *sandbox, const char *type, const cJSON *fields);

void counts_death(const struct worker *worker);

/* Adds every metric in the text format. No label holds anything that a user or an agent chose. */
void counts_add(struct buffer *out, struct daemon *daemon);
