/* The syntax of path patterns, and their translation into the graph. */
#pragma once

#include "policy/graph.h"

/* What is wrong with a pattern, or NULL. */
const char *glob_fault(const char *pattern);

/*
 * Adds the names before the first that has a wildcard to `literal`, without their backslashes. Returns the
 * rest, the "tail": empty, or starting with that name.
 */
const char *glob_split(const char *pattern, struct buffer *literal);

/* Adds text as a pattern that matches only itself. */
void glob_add_escaped(struct buffer *out, const char *text);

/*
 * Adds the pattern made of `literal` (a clean path, empty for the root) and the names of `tail`, and returns
 * the node where it ends.
 */
uint32_t glob_add_path(struct graph *graph, const char *literal, const char *tail, bool any_case);

/* The same for an abstract socket's "@name". */
uint32_t glob_add_abstract(struct graph *graph, const char *pattern, bool any_case);
