/* Resolves paths in the host's view, asking about each name once. */
#pragma once

#include "policy/host.h"
#include "policy/intern.h"

struct walk_entry {
	struct host_file file;
	int link; /* its text's number in `links` */
};

/* Starts zeroed but for `host`. */
struct walker {
	const struct policy_host *host;
	struct intern paths;
	struct intern links;
	ARRAY(struct walk_entry) entries;
};

struct walk {
	struct buffer path; /* with no symlink, ".", ".." or last "/"; so empty for the root */
	struct host_file file;
	struct buffer detours; /* the whole path as it stood at each symlink, each ended by a NUL */
};

#define auto_walker __attribute__((cleanup(walker_free)))
#define auto_walk __attribute__((cleanup(walk_free)))

void walker_free(struct walker *walker);
void walk_free(struct walk *walk);

/*
 * Resolves `path`, from the working folder if it is relative. What is missing or out of reach is taken as
 * written, and so is /proc/self. Fails with -ELOOP, -ENAMETOOLONG, -ENOMEM or the host's error.
 */
int walker_resolve(struct walker *walker, const char *path, struct walk *walk);

/* Whether `path` is `folder` or beneath it. Both are clean, and the root is empty. */
bool path_within(const char *path, const char *folder);
