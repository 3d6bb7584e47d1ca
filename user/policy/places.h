/* Where a path pattern starts: the root, the working folder, "~", or a word such as ${cache}. */
#pragma once

#include "policy/git.h"
#include "policy/model.h"

/* Starts zeroed but for the first three. */
struct places {
	struct policy *policy;
	struct walker *walker;
	struct error *err;
	struct repository repository;
	bool repository_sought;
};

/* What is wrong with the start of a pattern, or NULL. */
const char *place_word_fault(const char *pattern);

/*
 * Adds the folders that the start of `pattern` stands for, each ended by a NUL, and gives the rest of it.
 * There may be none.
 */
int places_expand(struct places *places, const char *pattern, struct buffer *starts, const char **ret_rest);
