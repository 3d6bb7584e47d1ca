/* A resolved policy, shared by the sandboxes that run under it: it turns rule numbers into words. */
#pragma once

#include "daemon/daemon.h"

struct rule_words {
	const char *key;
	const char *pattern; /* or NULL */
	const char *source;  /* or NULL */
};

struct rulebook {
	LIST_ENTRY(rulebook) link;
	unsigned int users;
	char hash[65];
	cJSON *policy; /* as policy_resolved() describes it, but from a client, so of any shape */
	cJSON *text;   /* the same as one raw value, for writing */
	struct policy_resources resources;
	const cJSON **rules;
	size_t rule_count;
};

/* Refuses a client's policy if records that quote it would be too deep or too long to be read back. */
int rulebook_check(const cJSON *policy, struct error *err);

/* Finds or copies the policy, or gives NULL. One that is released stays until rulebooks_trim. */
struct rulebook *rulebook_acquire(struct daemon *daemon, const cJSON *policy);
void rulebook_release(struct rulebook *rulebook);
void rulebooks_trim(struct daemon *daemon);

/* Takes cordon's own rule numbers too. */
struct rule_words rulebook_words(const struct rulebook *rulebook, unsigned int rule);

/* The name of the `sensitive` label with this bit. */
const char *rulebook_label(const struct rulebook *rulebook, unsigned int bit);
