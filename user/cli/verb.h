/* The table of verbs. Each verb's file adds its own row, so the table is the set of files linked in. */
#pragma once

#include <argp.h>
#include <stdbool.h>

/* Exit statuses of every verb but `run`, whose own failure is EXIT_CORDON. */
#define EXIT_NO 1 /* the answer is no: denied, invalid, not found, not able */
#define EXIT_USAGE 2
#define EXIT_CORDON 125

struct verb {
	const char *name;
	const char *summary; /* NULL hides a verb that only cordon itself calls */
	int order;	     /* its place in the help */
	/* argv[0] is "cordon NAME". Returns the exit status. */
	int (*main)(int argc, char **argv);
};

#define VERB(id, ...)                                                                                        \
	static const struct verb verb_##id = { __VA_ARGS__ };                                                \
	static const struct verb *const verb_row_##id __attribute__((used, section("verbs"))) = &verb_##id

/* Reads the arguments of a verb that takes only --json. */
bool verb_wants_json(int argc, char **argv, const char *description);

/* True if stdout is a terminal that wants colour. */
bool verb_may_colour(void);
