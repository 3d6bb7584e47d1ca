/* cordon check */
#include "base/text.h"
#include "cli/host.h"
#include "cli/verb.h"
#include "policy/policy.h"

enum {
	OPTION_JSON = 'j',
	OPTION_RULES = 0x100,
	OPTION_STRICT
};

struct check_options {
	struct policy_request request;
	bool json;
	bool print;
	bool strict;
};

static error_t option_parse(int key, char *argument, struct argp_state *state)
{
	struct check_options *options = state->input;

	if (key == OPTION_JSON)
		options->json = true;
	else if (key == OPTION_RULES)
		options->print = true;
	else if (key == OPTION_STRICT)
		options->strict = true;
	else if (key == ARGP_KEY_ARG && !options->request.source)
		options->request.source = argument;
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name a policy file or a preset");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void json_report(const struct policy *policy, const struct error *err)
{
	auto_json cJSON *json = cJSON_CreateObject();

	cJSON_AddBoolToObject(json, "valid", policy != NULL);
	if (policy) {
		json_set_copy(json, "warnings", policy_warnings(policy));
		cJSON_AddItemToObject(json, "policy", policy_resolved(policy));
	} else {
		cJSON_AddItemToObject(json, "error", json_encoded_new(err->message));
	}
	json_print(json);
}

static void rules_add(struct buffer *out, const cJSON *rules)
{
	const cJSON *rule;

	cJSON_ArrayForEach (rule, rules) {
		buffer_add_format(out, "%-18s ", cJSON_GetArrayItem(rule, 0)->valuestring);
		text_add_visible(out, cJSON_GetArrayItem(rule, 1)->valuestring);
		buffer_add_text(out, "  (");
		text_add_visible(out, cJSON_GetArrayItem(rule, 2)->valuestring);
		buffer_add_text(out, ")\n");
	}
}

static void text_report(const struct policy *policy, bool print)
{
	auto_json cJSON *resolved = policy_resolved(policy);
	auto_buffer struct buffer out = { 0 };
	const cJSON *rules = json_get(resolved, "rules");
	int warnings = cJSON_GetArraySize(policy_warnings(policy));
	const cJSON *warning;

	cJSON_ArrayForEach (warning, policy_warnings(policy))
		complain("warning: %s", warning->valuestring);
	if (print)
		rules_add(&out, rules);
	text_add_visible(&out, json_get_text(resolved, "source", ""));
	buffer_add_format(&out, " is valid: mode %s, %d rules", json_get_text(resolved, "mode", ""),
			  cJSON_GetArraySize(rules));
	if (warnings)
		buffer_add_format(&out, ", %d warning%s", warnings, warnings == 1 ? "" : "s");
	puts(buffer_text(&out));
}

static int check_main(int argc, char **argv)
{
	static const struct argp_option table[] = {
		{ "json", OPTION_JSON, NULL, 0, "Print the result and the resolved policy as JSON" },
		{ "rules", OPTION_RULES, NULL, 0, "List every rule, with those of the presets" },
		{ "strict", OPTION_STRICT, NULL, 0, "Exit 1 if there are warnings too" },
		{ 0 },
	};
	static const struct argp parser = { table, option_parse, "FILE|PRESET",
					    "Validates a policy as `run` would load it in this folder." };
	struct check_options options = { .request = { .private_tmp = true, .lint = true } };
	auto_host struct policy_host *host = NULL;
	auto_policy struct policy *policy = NULL;
	struct error err;

	argp_parse(&parser, argc, argv, 0, NULL, &options);

	int r = host_new(NULL, &err, &host);
	r = r < 0 ? r : policy_load(&options.request, host, &err, &policy);
	if (options.json)
		json_report(policy, &err);
	else if (r < 0)
		complain("%s", err.message);
	else
		text_report(policy, options.print);
	return r < 0 || (options.strict && policy_warnings(policy)->child) ? EXIT_NO : 0;
}

VERB(check, "check", "Validates a policy", 30, check_main);
