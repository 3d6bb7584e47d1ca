/* A sandbox as the daemon knows it, from its making to its end. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/rulebook.h"

#include <sys/types.h>

#define SANDBOX_ID_BYTES 17
#define SANDBOX_NAME_BYTES 65
#define SANDBOX_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@:-"
#define NEST_NAME "cordon"

/* Why a sandbox ends. A slot holds it, so the numbers are part of the ABI. */
enum reason {
	REASON_NONE,
	REASON_EXIT,
	REASON_VIOLATION,
	REASON_OPERATOR,
	REASON_TIMEOUT,
	REASON_LAUNCHER,
	REASON_DETACH,
	REASON_GONE,
};

/* A policy in force: the kernel's table, and the words for its rules. */
struct regime {
	struct table *table;
	struct rulebook *rulebook;
};

/* The counts of a cgroup's limits being hit that are already on the record. */
struct limit_marks {
	uint64_t memory;
	uint64_t threads;
	uint64_t cpu;
	uint64_t cpu_noted_ns;
	bool open_files;
};

struct sandbox {
	TAILQ_ENTRY(sandbox) link;
	struct daemon *daemon;
	struct slot *slot;
	char id[SANDBOX_ID_BYTES];
	char name[SANDBOX_NAME_BYTES];
	struct audit_subject subject;
	/*
	 * What outlives the daemon in SANDBOXES_DIR: kind, command, cwd, user, uid, caller, caller_uid,
	 * cgroup, labels, pid and started_ms. A service may add a member of its own and call store_save.
	 */
	cJSON *facts;
	bool attached; /* its cgroup is not cordon's */
	int cgroup_fd;
	struct regime regime;
	struct regime previous; /* for events from before a reload */
	uint64_t started_ns;	/* CLOCK_BOOTTIME */

	int launcher_fd;    /* a pidfd, or -1 */
	bool launcher_done; /* it has asked how the sandbox ended, or never will */
	struct event *launcher_exit;
	struct event *deadline;
	struct event *reaper;
	unsigned int reaps;
	uint64_t killed_ns; /* CLOCK_BOOTTIME, like the next */
	uint64_t emptied_ns;
	int status; /* CMD's, or -1 */

	struct limit_marks marks;
	cJSON *denials; /* the first few distinct ones */
	cJSON *violation;
	bool denials_unstored; /* the violation or a distinct denial is newer than the store */

	/* Each belongs to one service. */
	struct lookups *lookups;
	struct gates *gates;
};

#define sandbox_each(sandbox, daemon) TAILQ_FOREACH (sandbox, &(daemon)->sandboxes, link)

/* Allocates one for `slot_index` with no policy, cgroup or slot contents yet. Takes `facts`. */
struct sandbox *sandbox_new(struct daemon *daemon, uint32_t slot_index, cJSON *facts);

/* Frees the daemon's side of it. With `ended`, also its slot, its stored facts and a cgroup of cordon's. */
void sandbox_free(struct sandbox *sandbox, bool ended);

/*
 * Makes a sandbox for a client's request, records its start, and adds `id` and `name` to the reply.
 *
 * The request has `policy` (policy_resolved) and the table as its blob, and may have `name`, `labels`,
 * `command`, `cwd`, `user` and `uid`. With a `cgroup_path` it guards that cgroup, which the caller has
 * vetted; else it makes one. `arming` leaves it unbound until the first exec in it.
 */
int sandbox_create(const struct client *client, const struct message *request, const char *cgroup_path,
		   bool arming, struct error *err, cJSON *reply, struct sandbox **ret_sandbox);

/* Finishes a start or a reload that a killed daemon had stored and not yet recorded. */
int sandbox_complete(struct sandbox *sandbox, struct error *err);

/* Swaps in the policy of a request like that one, in one step, and records who did. */
int sandbox_reload(struct sandbox *sandbox, const struct client *client, const struct message *request,
		   struct error *err);

/* A copy of a command's words, ending in "[cut]" where they would take more than this much memory. */
cJSON *command_cut(const cJSON *command, size_t max_bytes);

/* The sandbox that a request's `sandbox` names, by id or name, among those that the client may see. */
int sandbox_find(const struct client *client, const struct message *request, struct error *err,
		 struct sandbox **ret_sandbox);

/* The same, but only for the process that launched it. */
int launcher_sandbox_find(const struct client *client, const struct message *request, struct error *err,
			  struct sandbox **ret_sandbox);

bool sandbox_is_visible(const struct sandbox *sandbox, const struct client *client);

static inline bool sandbox_is_latched(const struct sandbox *sandbox)
{
	return __atomic_load_n(&sandbox->slot->state, __ATOMIC_ACQUIRE) == SLOT_TRIPPED;
}

/* "running", "frozen" or "killed". */
const char *sandbox_state(const struct sandbox *sandbox);

/* The names of the `sensitive` labels that it carries, as a new array. */
cJSON *sandbox_sensitive(const struct sandbox *sandbox);

void regime_release(struct regime *regime);

/* True if its policy needs the hooks on reads and writes. */
bool regime_needs_demand(const struct regime *regime);

uint64_t boot_time_ns(void);
