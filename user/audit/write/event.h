/* What the daemon tells the log. */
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
	uint64_t series; /* unless it is 0, events that share it differ only in time, op, target and count */
	uint32_t pid;
	uint32_t ppid;
	uint32_t uid;
	uint32_t count; /* how many like events this stands for; written when over 1 */
	bool quiet;
	bool agent; /* it was judged with the rights of `agent` */
};
