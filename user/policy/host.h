/*
 * All that a policy learns of the machine. Callbacks return 0 or a negative errno.
 *
 * "The view" is the file system as the guarded processes see it. Paths given to the view's callbacks are
 * absolute, with no symlink before their last name.
 */
#pragma once

#include "base/buffer.h"

enum host_file_type {
	HOST_MISSING,
	HOST_FILE,
	HOST_FOLDER,
	HOST_SYMLINK,
	HOST_DISK, /* a block device */
	HOST_SPECIAL
};

struct host_file {
	enum host_file_type type;
	uint32_t mode; /* permission bits */
	uint32_t uid;
	uint32_t gid;
	uint32_t links;
};

struct policy_host {
	const char *cwd;	 /* absolute, in the view */
	const char *search_path; /* as PATH */

	/* Reads a policy file of ours, and gives a name that is the same for every path to it. */
	int (*read_policy)(const struct policy_host *, const char *path, size_t max_bytes,
			   struct buffer *text, struct buffer *identity);

	/* Describes a name in the view without following it, and adds a symlink's text to `link`. */
	int (*inspect)(const struct policy_host *, const char *path, struct host_file *ret,
		       struct buffer *link);
	/* Reads a regular file in the view. */
	int (*read)(const struct policy_host *, const char *path, size_t max_bytes, struct buffer *text);
	/* Adds the names of the symlinks in a folder of the view, each ended by a NUL. */
	int (*list_links)(const struct policy_host *, const char *path, struct buffer *names);
	/* The view's mounts, in the form of /proc/PID/mountinfo. */
	int (*read_mounts)(const struct policy_host *, struct buffer *text);

	/* A NULL user is the caller. */
	int (*find_home)(const struct policy_host *, const char *user, struct error *err,
			 struct buffer *home);
	/* Whether ordinary permissions let the user read the file. */
	bool (*may_read)(const struct policy_host *, const char *user, const struct host_file *file);
};
