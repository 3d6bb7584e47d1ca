/* Turns the records of one run in audit mode into the rules that the run needed. */
#pragma once

#include "learn/tree.h"
#include "policy/policy.h"

/* The preset whose protections hold in every learned policy. */
#define LESSON_SAFEGUARDS "safeguards"

enum list {
	/* Patterns, as a policy has them. */
	LIST_READ,
	LIST_WRITE,
	LIST_READ_ONLY,
	LIST_EXEC,
	LIST_HOSTS,
	LIST_QUIET_HOSTS,
	LIST_SOCKETS,
	LIST_LISTEN,
	/* Lines of encoded text about what was left out: what would be a violation, and what is quiet. */
	LIST_REFUSED,
	LIST_SPARED,
	/* Working notes. */
	LIST_PROGRAMS, /* paths */
	LIST_PEERS,    /* ADDRESS:PORT */
	LIST_NAMES,    /* that were looked up */
	LIST_ANSWERS,  /* ADDRESS, a space and NAME */
	LIST_REACHED,  /* names that were connected to */
	LIST_COUNT
};

struct lesson {
	const struct policy *policy;
	struct tree tree;
	struct intern lists[LIST_COUNT];
	uint64_t events;
	uint64_t missed;  /* records that the ring or the daemon had no room for */
	bool ended;	  /* the sandbox's last record has come */
	bool any_program; /* it ran a program that no list could name */
	bool failed;	  /* memory ran out */
};

#define auto_lesson __attribute__((cleanup(lesson_free)))

/* `policy` is the one that the run is under, and `home` is resolved. All are borrowed. */
struct lesson lesson_begin(const struct policy *policy, const struct policy_host *host, const char *home);
void lesson_free(struct lesson *lesson);

/* Takes a message of the daemon's `watch`. */
void lesson_take(struct lesson *lesson, const cJSON *record);

/* Fills the lists of patterns. `own_path` is where the policy will be kept, resolved, or NULL. */
int lesson_settle(struct lesson *lesson, const char *own_path, struct error *err);

/* For the files of this layer. */
void lesson_note(struct lesson *lesson, enum list list, const char *text);

#define lesson_each(text, lesson, list)                                                                      \
	for (const char *text = lesson_next(lesson, list, NULL); (text);                                     \
	     (text) = lesson_next(lesson, list, text))

/* The entry after `text`, or the first; NULL at the end. The list must not grow meanwhile. */
const char *lesson_next(const struct lesson *lesson, enum list list, const char *text);
