/* Turns the graph of patterns into a table. */
#pragma once

#include "policy/graph.h"
#include "policy/policy.h"

#define AUTOMATON_STATES_MAX 600000

/* Fails with -E2BIG past the limits on size and work, or with -ENOMEM. */
int automaton_build(const struct graph *graph, struct table_header header, struct policy_table *ret_table);
