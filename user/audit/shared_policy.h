/*
 * Lets sandboxes that share a policy share its text. A record gives `policy_seq` in place of `policy` when
 * one of the last SHARED_POLICIES records of its segment that hold a small policy holds the same one.
 */
#pragma once

#include "audit/record.h"

#define SHARED_POLICIES 32
#define SHARED_POLICY_MAX_BYTES (128U << 10)

/* A reader's memory of those policies. Starts zeroed. */
struct shared_policies {
	struct {
		uint64_t seq;
		struct buffer text;
	} held[SHARED_POLICIES];
	size_t next;
	struct buffer line;
};

void shared_policies_free(struct shared_policies *policies);

/* Show it every record in order. */
void shared_policies_note(struct shared_policies *policies, const struct record *record);

/* Gives a record that names a shared policy the policy itself, after its hash. It lasts until the next call.
 */
void shared_policies_fill(struct shared_policies *policies, struct record *record);

/* Adds `policy` to the closed record that fills `line`. */
void shared_policy_append(struct buffer *line, const struct buffer *policy);
