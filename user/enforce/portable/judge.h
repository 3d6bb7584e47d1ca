/*
 * A supervisor's side of its domain: the latch, the table in force, the counters and the queue of events. All
 * of it lies in mapped files, so no verdict waits for the daemon or needs one. Any thread may call these.
 */
#pragma once

#include "bpf/decide.h"
#include "enforce/enforcer.h"
#include "policy/table.h"

#include <sys/types.h>

struct judge;
struct thread_status;

/* Who tried something, and on what. */
struct subject {
	pid_t tid;	    /* the calling thread, or 0 with EVENT_NO_TASK */
	const char *target; /* a resolved path, or `detail` bytes of name with EVENT_ABSTRACT; or NULL */
	const char *to;	    /* the new name, or NULL */
	const struct connection_id *connection; /* with EVENT_NAMED */
	const struct thread_status *status;	/* the thread's, if it has been read already */
};

/* What listens at a loopback port of cordon's own. */
struct service {
	uint32_t serial; /* of the one sandbox that may reach it, or 0 if none may */
	bool agent;	 /* and only with the agent's rights */
};

/* The caller is the supervisor: the sandbox is all that descends from it. */
int judge_open(struct domain domain, struct error *err, struct judge **ret_judge);

struct domain judge_domain(const struct judge *judge);

/* When the sandbox was made, on CLOCK_REALTIME. */
uint64_t judge_began_ns(const struct judge *judge);

/* Ask it first in every call: once it is true, refuse. It also says so if the domain has been destroyed. */
bool judge_is_latched(const struct judge *judge);

/*
 * The table in force, or its part for the agent. Take it once for a call. It stays valid for the life of the
 * process. NULL means refuse. policy/eval/lookup.h asks it.
 */
const struct policy_table *judge_table(struct judge *judge, bool agent);

static inline const struct table_header *header_of(const struct policy_table *table)
{
	return (const struct table_header *)table->cells;
}

/*
 * Applies the mode to a decision, counts, records and trips, as attempt_settle does in bpf/core/verdict.c. Of
 * the attempt it reads the decision, `op`, `flags`, `detail` and `peer`. True if the call may go ahead. After
 * a trip, the sandbox has been sent SIGKILL.
 */
bool judge_settle(struct judge *judge, const struct policy_table *table, struct attempt *attempt,
		  const struct subject *subject);

/* Refuses what no policy can allow, with OUTCOME_DENY or OUTCOME_QUIET. Returns -EPERM. */
int judge_refuse(struct judge *judge, pid_t tid, enum op op, uint32_t detail, enum outcome outcome);

/* `tripped` is called after the latch is set and before the kill. Set it before any thread starts. */
void judge_on_trip(struct judge *judge, void (*tripped)(void *context), void *context);

/* True if this fingerprint came before, for ATTEMPT_KNOWN. It forgets, which only repeats an event. */
bool judge_seen_before(struct judge *judge, uint64_t fingerprint);
void judge_seen_forget(struct judge *judge, uint64_t fingerprint);

/* The enum guard of a resolved path, or 0. What lies in a closed folder is closed. */
uint32_t judge_guard(const struct judge *judge, const char *path);

/* Whether a process or thread is the sandbox's. The supervisor itself is not. */
bool judge_holds(const struct judge *judge, pid_t pid);

uint32_t judge_labels(const struct judge *judge);
/* Returns those that are new. The caller records them, with an attempt of OP_LABEL. */
uint32_t judge_labels_add(struct judge *judge, uint32_t labels);

/* Counts a connection. True if that passes `connections_per_minute`. */
bool judge_count_connection(struct judge *judge, const struct policy_table *table);

/* What a DNS answer ruled under this table for the peer's port, or else for any port. */
bool judge_address(struct judge *judge, const struct policy_table *table, const struct peer *peer,
		   struct address_ruling *ret_ruling);

/* The loopback port to which DNS is to go, or 0. */
uint16_t judge_dns_port(const struct judge *judge, bool v6, bool tcp);

/* False if this loopback port is none of the daemon's. */
bool judge_service(struct judge *judge, bool v6, bool tcp, uint16_t port, struct service *ret_service);

/* Notes who is about to reach a service from this local port, for the enforcer's `service_client`. */
void judge_note_client(struct judge *judge, uint16_t port, pid_t tid, bool agent);

/* For the supervisor's main thread, which ends the sandbox. */

/* From now on every call is refused, as after a trip. */
void judge_close(struct judge *judge);
bool judge_is_frozen(const struct judge *judge);
/* Signals every process of the sandbox. */
void judge_signal(const struct judge *judge, int signal);
/* After the latch or judge_close: returns once every verdict that had begun is in the queue. */
void judge_await_verdicts(const struct judge *judge);
/* Notes what the processes that have been waited for used, and whether they were the last. */
void judge_note_reaped(struct judge *judge, bool emptied);

/* Lets the TCP socket with this SO_COOKIE use the services that it connects to. */
void judge_admit_client(struct judge *judge, uint64_t cookie);
