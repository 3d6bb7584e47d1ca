/* Writes the record: append-only, hash-chained JSON Lines. docs/audit.md gives the format. */
#pragma once

#include "base/json.h"

/* All text given to the log is already encoded as base/text.h describes. */

/* The sandbox that a record is about. */
struct audit_subject {
	const char *name;
	const char *id;	     /* unique for all time, where a name can be used again */
	uint32_t owner;	     /* the uid that started it; for listeners, not written */
	const cJSON *labels; /* from --label: an object of strings, or NULL */
};

/* Something that a sandbox did or tried. A NULL text is left out of the record. */
struct audit_event {
	uint64_t time_ns; /* since the epoch */
	const char *op;
	const char *target;
	const char *verdict; /* allow, deny, audit or kill */
	const char *rule;    /* such as "files.deny ~/.ssh", "resources.memory" or "default" */
	const char *source;  /* where the rule is written: FILE:LINE */
	const char *exe;
	const char *to;	    /* the new name in a rename or link */
	const char *host;   /* the name that an address was looked up by */
	const char *fix;    /* what to add to the policy to allow it */
	const cJSON *extra; /* an object whose members are added to the record, or NULL */
	uint32_t pid;
	uint32_t ppid;
	uint32_t uid;
	uint32_t count; /* how many like events this stands for; written when over 1 */
	bool quiet;
};

/* Hears each record as it is made, even when the disk is full. `line` has no newline. */
typedef void audit_listener(void *context, const struct audit_subject *subject, const char *line,
			    size_t length);

struct audit_options {
	const char *dir;
	const char *keys_dir;
	const cJSON *config; /* the "audit" object of the daemon's configuration, or NULL */
	audit_listener *listener;
	void *context;
	/* Told the seq of the last record on disk, before any is added. May be NULL. */
	void (*found)(void *context, uint64_t seq);
};

struct audit_health {
	uint64_t seq;	    /* of the last record made */
	uint64_t unwritten; /* records that the disk refused, since the log was opened */
	bool failing;
};

struct audit_log;

/* Opens or begins the record, mends a torn end, and states any gap. */
int audit_log_open(const struct audit_options *options, struct error *err, struct audit_log **ret_log);

/* Flushes, signs a last checkpoint and frees. */
void audit_log_close(struct audit_log *log);

/* These two only buffer, and cannot fail: what the disk refuses is counted and stated later. */
void audit_log_event(struct audit_log *log, const struct audit_subject *subject,
		     const struct audit_event *event);
/* A record of another `type`, with the members of `fields`. `subject` may be NULL. */
void audit_log_note(struct audit_log *log, const char *type, const struct audit_subject *subject,
		    const cJSON *fields);

/* Hands the buffered records to the kernel, after which they outlive the process. */
void audit_log_flush(struct audit_log *log);

/* Call about once a second: checkpoints, syncs, rotation, compression, retention and forwarding. */
void audit_log_tick(struct audit_log *log);

struct audit_health audit_log_health(const struct audit_log *log);
