/* Learns hosts: by name wherever the command knew one. */
#pragma once

#include "learn/lesson.h"

/* These return false for an event that no rule could be written for. */
bool peers_take_lookup(struct lesson *lesson, const cJSON *event);
bool peers_take_connection(struct lesson *lesson, const cJSON *event);

int peers_settle(struct lesson *lesson, struct error *err);
