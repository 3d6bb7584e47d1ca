/* Runs a command in a new sandbox, from its policy to how it ended. */
#pragma once

#include "cli/host.h"
#include "policy/policy.h"

struct launch_options {
	struct policy_request policy;
	const char *name;    /* or NULL */
	const cJSON *labels; /* an object of strings, or NULL */
	char *const *command;
	/* Called once the sandbox is made, before the command starts; a failure stops it. May be NULL. */
	int (*made)(void *context, const char *sandbox_id, struct error *err);
	void *context;
};

struct launch_result {
	int status;    /* as a shell reports it: 137 if cordon killed the sandbox */
	int signal;    /* what the command died of, if not of cordon; else 0 */
	cJSON *report; /* what `run --result` writes; the caller frees it */
};

/* Fails only if the command never started for a reason of cordon's. It leaves every signal blocked. */
int launch(const struct launch_options *options, struct error *err, struct launch_result *ret_result);

/* Prints the summary of denials, and why the sandbox was killed, on stderr. */
void launch_summarize(const struct launch_result *result);

/* Dies of the command's signal, if it died of one. Else returns the status to exit with. */
int launch_mirror(const struct launch_result *result);

/* Prints a policy's warnings, and adds the policy to a request. `request` borrows the table. */
struct message;
void policy_offer(const struct policy *policy, struct message *request);

/* Adds what a reload needs in order to read `~` and bare program names alike. `search_path` may be NULL. */
void view_offer(cJSON *request, const char *home, const char *search_path);

/* Adds the KEY=VALUE of a --label to `*labels`, which it makes if need be. */
int label_add(cJSON **labels, const char *text, struct error *err);
