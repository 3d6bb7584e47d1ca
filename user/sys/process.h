/* What /proc and pidfds tell of a process. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

struct process_status {
	char state; /* as ps shows it */
	pid_t parent;
	uint64_t start_ticks; /* with the pid, it tells a process from any other of this boot */
	uint32_t threads;
	uint64_t cpu_ticks; /* with those of the children that it has waited for */
	uint64_t resident_pages;
};

int process_status(pid_t pid, struct process_status *ret_status);

/* From /proc/TID/status. */
struct thread_status {
	pid_t process;
	pid_t parent;
	mode_t umask;
	unsigned int threads;
	uint64_t own_signals; /* pending for the thread, and not blocked */
	uint64_t shared_signals;
};

/* All zero if it has gone. */
struct thread_status thread_status(pid_t thread);

/* Returns a pidfd or a negative errno. */
int process_open(pid_t pid);

/* True until the process has exited. */
bool process_lives(int pidfd);

/* Adds the path of its program, encoded as base/text.h describes, if that can be read. */
void process_add_exe(struct buffer *out, pid_t pid);

/* Adds a user's name, or the number if there is none. */
void user_add_name(struct buffer *out, uid_t uid);

/* What tells this boot from any other. */
const char *boot_id(void);
