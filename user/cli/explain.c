/* cordon explain */
#include "base/text.h"
#include "cli/host.h"
#include "cli/verb.h"
#include "policy/fix.h"
#include "policy/question.h"

#include <string.h>

enum {
	OPTION_JSON = 'j',
	OPTION_MODE = 0x100,
	OPTION_USER
};

struct explain_options {
	struct policy_request request;
	const char *word;
	const char *target;
	bool json;
};

static void word_take(struct explain_options *options, const char *word, struct argp_state *state)
{
	for (const char *const *known = question_words; *known; known++)
		if (strcmp(*known, word) == 0)
			options->word = word;
	if (!options->word)
		argp_error(state, "the access is read, write, exec, connect or listen");
}

static error_t option_parse(int key, char *argument, struct argp_state *state)
{
	struct explain_options *options = state->input;

	if (key == 'p')
		options->request.source = argument;
	else if (key == OPTION_MODE)
		options->request.mode = argument;
	else if (key == OPTION_USER)
		options->request.user = argument;
	else if (key == OPTION_JSON)
		options->json = true;
	else if (key == ARGP_KEY_ARG && !options->word)
		word_take(options, argument, state);
	else if (key == ARGP_KEY_ARG && !options->target)
		options->target = argument;
	else if (key == ARGP_KEY_END && !options->target)
		argp_error(state, "give an access and a target, as in: read /etc/passwd");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const char *verdict_name(uint8_t outcome, const char *mode)
{
	if (outcome == OUTCOME_ALLOW)
		return "allow";
	if (strcmp(mode, "audit") == 0)
		return "audit";
	return outcome == OUTCOME_TRIP || (outcome == OUTCOME_DENY && strcmp(mode, "kill") == 0) ? "kill"
												 : "deny";
}

static void rule_describe(cJSON *json, const cJSON *resolved, uint16_t number)
{
	const cJSON *rule = number ? cJSON_GetArrayItem(json_get(resolved, "rules"), number - 1) : NULL;
	const char *own = number == RULE_DEFAULT ? "default" : number == RULE_OWN ? "own" : "guard";

	json_set_text(json, "rule", rule ? cJSON_GetArrayItem(rule, 0)->valuestring : own);
	json_set_copy(json, "pattern", cJSON_GetArrayItem(rule, 1));
	json_set_copy(json, "source", cJSON_GetArrayItem(rule, 2));
}

static cJSON *answer_describe(const struct policy *policy, const struct answer *answer)
{
	auto_json cJSON *resolved = policy_resolved(policy);
	auto_buffer struct buffer fix = { 0 };
	cJSON *json = cJSON_CreateObject();
	uint8_t outcome = answer->decision.outcome;

	json_set_text(json, "verdict", verdict_name(outcome, json_get_text(resolved, "mode", "")));
	json_set_text(json, "op", answer->op);
	cJSON_AddItemToObject(json, "target", json_encoded_new(buffer_text(&answer->target)));
	rule_describe(json, resolved, answer->decision.rule);
	cJSON_AddBoolToObject(json, "quiet", outcome == OUTCOME_QUIET);

	cJSON *labels = cJSON_AddArrayToObject(json, "sensitive");
	for (int label = 0; label < LABELS_MAX; label++)
		if (answer->labels >> label & 1)
			cJSON_AddItemToArray(
				labels,
				cJSON_Duplicate(cJSON_GetArrayItem(json_get(resolved, "sensitive"), label),
						false));

	if (outcome != OUTCOME_ALLOW)
		policy_fix(&fix, resolved, answer->op, json_get_text(json, "target", ""),
			   json_get_text(json, "rule", ""), json_get_text(json, "pattern", NULL),
			   json_get_text(json, "source", NULL));
	json_set_text(json, "fix", fix.length ? fix.data : NULL);
	return json;
}

static void field_add(struct buffer *out, const char *before, const cJSON *json, const char *key,
		      const char *after)
{
	if (!json_get(json, key))
		return;
	buffer_add_text(out, before);
	text_add_visible(out, json_get_text(json, key, ""));
	buffer_add_text(out, after);
}

static void text_print(const cJSON *json)
{
	auto_buffer struct buffer out = { 0 };
	const char *rule = json_get_text(json, "rule", "");
	const cJSON *label;

	field_add(&out, "", json, "verdict", json_get_flag(json, "quiet") ? " (quiet)" : "");
	field_add(&out, ": ", json, "op", "");
	field_add(&out, " ", json, "target", "");
	field_add(&out, "\n  rule: ", json, "rule", "");
	field_add(&out, " ", json, "pattern", "");
	field_add(&out, " (", json, "source", ")");
	if (strcmp(rule, "default") == 0)
		buffer_add_text(&out, " (no rule allows it)");
	if (strcmp(rule, "guard") == 0 && !json_get(json, "source"))
		buffer_add_text(&out, " (refused whatever the policy says)");
	cJSON_ArrayForEach (label, json_get(json, "sensitive"))
		buffer_add_format(&out, "\n  sensitive: %s", label->valuestring);
	field_add(&out, "\n  to allow it: ", json, "fix", "");
	puts(buffer_text(&out));
}

static int explain_main(int argc, char **argv)
{
	static const struct argp_option table[] = {
		{ "policy", 'p', "FILE|PRESET", 0, "The policy; `coding` if none is named" },
		{ "mode", OPTION_MODE, "MODE", 0, "Replace the policy's mode" },
		{ "user", OPTION_USER, "USER", 0, "Replace the policy's user" },
		{ "json", OPTION_JSON, NULL, 0, "Print the answer as JSON" },
		{ 0 },
	};
	static const struct argp parser = {
		table, option_parse,
		"read|write|exec PATH\nconnect HOST[:PORT]|SOCKET\nlisten [ADDRESS:]PORT",
		"Gives the verdict on one access, and its rule.\v"
		"Exits 0 if the rules allow it, 1 if they refuse it, and 2 if there is no answer."
	};
	struct explain_options options = { .request = { .private_tmp = true } };
	auto_host struct policy_host *host = NULL;
	auto_policy struct policy *policy = NULL;
	struct answer answer = { 0 };
	struct error err;

	argp_parse(&parser, argc, argv, 0, NULL, &options);

	int r = host_new(NULL, &err, &host);
	r = r < 0 ? r : policy_load(&options.request, host, &err, &policy);
	r = r < 0 ? r : question_answer(policy, host, options.word, options.target, &err, &answer);

	auto_json cJSON *json = r < 0 ? NULL : answer_describe(policy, &answer);
	buffer_free(&answer.target);
	if (r < 0) {
		complain("%s", err.message);
		return EXIT_USAGE;
	}
	(options.json ? json_print : text_print)(json);
	return answer.decision.outcome == OUTCOME_ALLOW ? 0 : EXIT_NO;
}

VERB(explain, "explain", "Gives a policy's verdict on one access, and the rule", 31, explain_main);
