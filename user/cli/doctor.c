/* cordon doctor */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/connection.h"
#include "cli/launch.h"
#include "cli/verb.h"
#include "sys/support.h"

#include <fcntl.h>
#include <string.h>

/* Everyone may read it, and the preset `base` does not allow it. */
#define PROOF_FILE "/etc/passwd"

static int daemon_check(struct error *said)
{
	auto_json cJSON *request = connection_request_new("list", NULL);
	auto_message struct message reply = { 0 };

	int r = connection_ask(request, said, &reply);
	return r < 0 ? r
		     : error_say(said, 0, "running, with %d sandboxes",
				 cJSON_GetArraySize(json_get(reply.json, "sandboxes")));
}

static bool has_proof(const cJSON *report)
{
	const cJSON *denial;

	cJSON_ArrayForEach (denial, json_get(report, "denials"))
		if (strcmp(json_get_text(denial, "target", ""), PROOF_FILE) == 0)
			return true;
	return false;
}

/* An attach succeeds even where the hook will never run, so only a refusal proves anything. */
static int denial_check(struct error *said)
{
	char *const command[] = { "/bin/sh", "-c", "exec 2>/dev/null; true </dev/null && ! true <" PROOF_FILE,
				  NULL };
	struct launch_options options = { .policy = { .source = "base", .mode = "deny" },
					  .command = command };
	struct launch_result result;

	if (access(PROOF_FILE, R_OK) < 0)
		return error_set(said, -errno, "cannot read " PROOF_FILE " even outside a sandbox");

	int r = launch(&options, said, &result);
	if (r < 0)
		return r;

	auto_json cJSON *report = result.report;
	if (result.status != 0 || !has_proof(report))
		return error_say(said, -ENOTSUP,
				 "a test sandbox was not refused " PROOF_FILE
				 " as it should have been (status %d)",
				 result.status);
	return error_say(said, 0, "a test sandbox was denied " PROOF_FILE ", and the denial was recorded");
}

static bool check_run(const struct support_check *check, cJSON *results)
{
	cJSON *result = cJSON_CreateObject();
	struct error said;
	bool ok = check->run(&said) == 0;

	json_set_text(result, "check", check->name);
	cJSON_AddBoolToObject(result, "ok", ok);
	cJSON_AddBoolToObject(result, "required", check->required);
	json_set_text(result, "detail", said.message);
	cJSON_AddItemToArray(results, result);
	return ok || !check->required;
}

static void result_print(const cJSON *result)
{
	auto_free char *detail = strdup(json_get_text(result, "detail", ""));
	const char *failure = json_get_flag(result, "required") ? "FAIL" : "warn";
	auto_buffer struct buffer out = { 0 };

	buffer_add_format(&out, "%-5s %-12s", json_get_flag(result, "ok") ? "ok" : failure,
			  json_get_text(result, "check", ""));
	for (char *rest = detail; rest;) {
		text_add_visible(&out, strsep(&rest, "\n"));
		buffer_add_format(&out, "\n%*s", rest ? 18 : 0, "");
	}
	fputs(buffer_text(&out), stdout);
}

static int doctor_main(int argc, char **argv)
{
	static const struct support_check proofs[] = { { "daemon", true, daemon_check },
						       { "enforcement", true, denial_check } };
	bool json = verb_wants_json(argc, argv,
				    "Says what this host can enforce, proves it by a real denial, and says "
				    "how to mend the rest.");
	auto_json cJSON *answer = cJSON_CreateObject();
	cJSON *results = cJSON_AddArrayToObject(answer, "checks");
	const cJSON *result;
	bool able = true;

	for (size_t i = 0; i < support_check_count; i++)
		able &= check_run(&support_checks[i], results);
	for (size_t i = 0; able && i < ARRAY_SIZE(proofs); i++)
		able = check_run(&proofs[i], results);
	cJSON_AddBoolToObject(answer, "ok", able);

	if (json) {
		json_print(answer);
	} else {
		cJSON_ArrayForEach (result, results)
			result_print(result);
		puts(able ? "This host can enforce." : "This host cannot enforce yet.");
	}
	return able ? 0 : EXIT_NO;
}

VERB(doctor, "doctor", "Proves that this host can enforce, or says how to mend it", 80, doctor_main);
