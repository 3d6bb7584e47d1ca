/* Reads a policy and compiles it. All that it learns of the machine comes through `struct policy_host`. */
#pragma once

#include "base/json.h"
#include "bpf/table.h"

/* Defined in policy/host.h. */
struct policy_host;

struct policy_request {
	const char *source; /* a file or a preset's name; NULL for `coding` */
	const char *mode;   /* replaces the policy's mode, or NULL */
	/* Additions for one run: NULL-ended lists, or NULL. */
	const char *const *read;
	const char *const *write;
	const char *const *allow;
	const char *user;	  /* replaces the policy's user, or NULL */
	bool private_tmp;	  /* PRIVATE_TMP and /dev/shm are the sandbox's own, so it may write them */
	bool lint;		  /* also gather the warnings that only `check` prints */
	const char *default_user; /* the user where neither `user` nor the policy names one, or NULL */
	const char *text;	  /* the policy itself, for which `source` is then only a name; or NULL */
	bool srt;		  /* it must be sandbox-runtime's settings */
};

/* Zero is no limit. */
struct policy_resources {
	uint64_t memory_bytes;
	uint64_t cpu_millis; /* thousandths of a CPU */
	uint64_t disk_bytes;
	uint64_t files;
	uint64_t open_files;
	uint64_t processes;
	uint64_t timeout_ms;
};

struct policy_table {
	uint32_t *cells;
	size_t cell_count;
};

struct policy;

#define auto_policy __attribute__((cleanup(policy_cleanup)))

/* Reads, merges, resolves and compiles. An error starts with FILE:LINE:COLUMN where it has a place. */
int policy_load(const struct policy_request *request, const struct policy_host *host, struct error *err,
		struct policy **ret_policy);
void policy_free(struct policy *policy);

static inline void policy_cleanup(struct policy **policy)
{
	policy_free(*policy);
}

const struct policy_table *policy_table(const struct policy *policy);
const struct policy_resources *policy_resources(const struct policy *policy);
/* Adds those that are set, as in policy_resolved. */
void policy_resources_describe(const struct policy_resources *resources, cJSON *object);

/* The user that the policy or the request names, or NULL. */
const char *policy_user(const struct policy *policy);

/*
 * {"keep": [NAME...], "set": {NAME: VALUE}}. A kept name may end in "*".
 * If there is a "drop": [NAME...] too, those names are not kept, whatever "keep" says.
 */
const cJSON *policy_env(const struct policy *policy);

/* The `apis` object with its secrets not yet filled in, or NULL. */
const cJSON *policy_apis(const struct policy *policy);

/* Folders that the launcher makes if they are missing (the sandboxes' own caches): an array of paths. */
const cJSON *policy_folders(const struct policy *policy);

/* An array of strings. */
const cJSON *policy_warnings(const struct policy *policy);

/*
 * The resolved policy, for the daemon and the record; the caller frees it. It holds no value from `env`.
 *
 *   source, mode, audit    as text
 *   rules                  an array in which rule N is element N - 1: [KEY, PATTERN, SOURCE], such as
 *                          ["files.deny", "/home/ana/.ssh", "coding:31"]
 *   sensitive              the labels' names; the first is bit 0
 *   names                  what policy/names.h reads
 *   resources              struct policy_resources, by its field names, without the zeros
 *   connections_per_minute, denials_per_minute    where they are set
 *   apis                   if any: each as written, but `headers` is an array of their names alone, and
 *                          `first_rule` is the number of the rule for the first entry of its `allow`
 */
cJSON *policy_resolved(const struct policy *policy);

/* Checks that no offset in a table from an untrusted client leads outside it. */
int policy_table_check(const struct policy_table *table, struct error *err);
