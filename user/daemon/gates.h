/* The daemon's side of `apis`: a gate for each api of a sandbox. gateway/gateway.h gives the messages. */
#pragma once

#include "daemon/gates_pace.h"
#include "daemon/sandbox.h"

struct gate {
	LIST_ENTRY(gate) link;
	struct sandbox *sandbox;
	struct gatekeeper *keeper;
	uint64_t id;
	/* In the sandbox's facts, under the api's name: url, env, headers (their names) and port. */
	cJSON *stored;
	int listener;
	cJSON *headers; /* with the secrets, which are never stored; NULL until the launcher has given them */
	bool is_open;	/* the gateway has it */

	/* From the policy in force. */
	char policy_hash[sizeof(((struct rulebook *)NULL)->hash)];
	uint32_t table_id;
	uint64_t edition;
	uint32_t open_labels; /* the `sensitive` labels under which it stays open */

	struct pace pace;
	LIST_HEAD(, call) calls; /* admitted, and not yet on the record */
	size_t call_count;
};

/* Takes the secrets that a launcher gives again to a new daemon. */
void gates_resume(struct sandbox *sandbox, const cJSON *request);

/* Sends `fields` to the gateway as a message about this gate, and frees it. */
void gate_send(const struct gate *gate, const char *op, cJSON *fields);

/* The gate's entry in the policy in force, or NULL if a reload has removed it. */
const cJSON *gate_entry(const struct gate *gate);

/* Catches up with a reload, and tells the gateway. */
void gate_refresh(struct gate *gate);

/* Acts on a message from the gateway. */
void calls_hear(struct gate *gate, const cJSON *message);

/* Records the calls whose end will never be heard. */
void calls_abandon(struct gate *gate, const char *cause);
