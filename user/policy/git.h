/* Finds the parts of the repository whose top is the working folder. */
#pragma once

#include "policy/walk.h"

/* Each is a list of paths, every one ended by a NUL. All are empty where there is no repository. */
struct repository {
	struct buffer file;   /* .git, if it is a file or a symlink */
	struct buffer dir;    /* this checkout's git folder */
	struct buffer common; /* the one with the objects and config; the same but for a worktree */
	struct buffer hooks;  /* its hooks, and what symlinks among them lead to */
};

/*
 * An earlier sandbox may have written .git, so a git folder outside the working folder counts only if it
 * names the working folder in turn.
 */
int repository_find(struct walker *walker, struct repository *ret);
void repository_free(struct repository *repository);
