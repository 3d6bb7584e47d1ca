/* A call that waits for the portable enforcer, and the way to its caller's memory and descriptors. */
#pragma once

#include "enforce/portable/judge.h"
#include "supervisor/listener.h"
#include "supervisor/portable/rule.h"
#include "sys/process.h"

#include <errno.h>
#include <stddef.h>
#include <sys/types.h>

/* The kernel's own: the caller repeats the call after its handler, or gets EINTR, as SA_RESTART says. */
#define ERESTARTSYS 512

struct call {
	struct notice notice;
	struct judge *judge;
	int number;
	uint64_t args[6];
	pid_t thread;
	const struct policy_table *table; /* the caller's part of the one in force */
	bool is_agent;			  /* the caller has the rights of `agent` */
	void (*relieve)(void);		  /* has another thread take the next call */
	struct thread_status status;	  /* see call_status */
};

/* It is read at the first use. */
const struct thread_status *call_status(struct call *call);

/* These return 0 or -EFAULT. Each checks that the caller still waits, so that the memory is its own. */
int call_read(const struct call *call, uint64_t address, void *out, size_t bytes);
int call_write(const struct call *call, uint64_t address, const void *data, size_t bytes);

/* Copies a string and its NUL. Returns -ENAMETOOLONG if that takes more than `size`. */
int call_read_text(const struct call *call, uint64_t address, char *out, size_t size);

/*
 * Returns a descriptor for the very open file that the caller holds as `number`, or -EBADF. Where pidfd_getfd
 * is refused, that is a kept socket (see kept.h), or -ENOTSOCK for what is no socket, or else -EPERM.
 */
int call_take_fd(struct call *call, int number);

/* Returns an O_PATH descriptor for what the caller holds as `number`, or for its working folder. */
int call_open_fd(const struct call *call, int number);

/* Gives the caller a copy of `fd`, and returns its number there. The call is still unanswered. */
int call_add_fd(const struct call *call, int fd, bool close_on_exec);

/* The same as the call's answer. Returns CALL_ANSWERED, or a negative errno for `serve` to return. */
long call_answer_fd(const struct call *call, int fd, bool close_on_exec);

/*
 * Comes before a system call that may block. From here until the answer, such a call fails with EINTR some
 * fifty times a second, and its maker then asks call_interruption whether to try again.
 */
void call_block(struct call *call);

/* Ends that, and says whether it was so. The answer does it too. */
bool call_unblock(void);

/* 0 to go on waiting. Else what to answer: the caller has a signal to take, has gone, or is latched. */
int call_interruption(struct call *call);

/* Waits for poll's `events`. Returns 0, -ETIMEDOUT, or call_interruption's answer. -1 is no timeout. */
int call_poll(struct call *call, int fd, short events, int timeout_ms);

/* judge_settle for this call. True if it may go ahead. */
bool call_settle(const struct call *call, struct attempt *attempt, const char *target, const char *to);

/* Refuses what no policy can allow. Returns -EPERM. */
int call_refuse(const struct call *call, enum op op, uint32_t detail, enum outcome outcome);

/* What a system call returned, or its negative errno. */
static inline long result_of(long returned)
{
	return returned < 0 ? -errno : returned;
}
