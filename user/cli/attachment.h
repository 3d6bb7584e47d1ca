/* Has the daemon guard a cgroup that cordon did not make. */
#pragma once

#include "cli/view.h"

#include <argp.h>

struct attachment {
	struct policy_request policy;
	const char *name;	  /* or NULL */
	const char *natural_name; /* what its own manager calls it, in any characters; or NULL */
	cJSON *labels;
	cJSON *command;
	struct buffer cgroup; /* below the mount, from "/" */
	struct view view;
	bool next_exec; /* leave it unbound until the next exec in it */
	bool is_unit;
};

#define auto_attachment __attribute__((cleanup(attachment_free)))

void attachment_free(struct attachment *attachment);

/* Reads --policy, --name, --mode and --label. Its input is the attachment. */
extern const struct argp attachment_argp;

/* Takes the view and the command from a running process. */
int attachment_follow(struct attachment *attachment, pid_t pid, struct error *err);

/*
 * Compiles the policy, says on stderr what of it cannot apply, and asks the daemon at `daemon_fd`. The
 * result has `id`, `name`, `cgroup`, `cwd`, `user` and `processes`; the caller frees it.
 */
int attachment_make(const struct attachment *attachment, int daemon_fd, struct error *err,
		    cJSON **ret_result);
