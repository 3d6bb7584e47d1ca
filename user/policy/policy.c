/* Runs the stages of loading, and hands out the results. */
#include "base/cleanup.h"
#include "policy/model.h"

static struct policy *policy_new(void)
{
	auto_policy struct policy *policy = calloc(1, sizeof(*policy));
	if (!policy)
		return NULL;

	policy->documents = cJSON_CreateArray();
	policy->env = cJSON_CreateObject();
	policy->apis = cJSON_CreateObject();
	policy->api_rules = cJSON_CreateObject();
	policy->folders = cJSON_CreateArray();
	policy->warnings = cJSON_CreateArray();
	policy->names = cJSON_CreateArray();

	bool whole = policy->documents && policy->apis && policy->api_rules && policy->folders &&
		     policy->warnings && policy->names && cJSON_AddArrayToObject(policy->env, "keep") &&
		     cJSON_AddObjectToObject(policy->env, "set");
	return whole ? take_ptr(&policy) : NULL;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	buffer_free(&policy->own_files);
	cJSON_Delete(policy->documents);
	cJSON_Delete(policy->env);
	cJSON_Delete(policy->apis);
	cJSON_Delete(policy->api_rules);
	cJSON_Delete(policy->folders);
	cJSON_Delete(policy->warnings);
	cJSON_Delete(policy->names);
	array_each (text, &policy->texts)
		free(*text);
	free(policy->texts.items);
	free(policy->rules.items);
	free(policy->paths.items);
	free(policy->table.cells);
	free(policy);
}

int policy_load(const struct policy_request *request, const struct policy_host *host, struct error *err,
		struct policy **ret_policy)
{
	auto_policy struct policy *policy = policy_new();
	if (!policy)
		return error_set(err, -ENOMEM, "cannot load the policy");

	int r = policy_read(policy, request, host, err);
	r = r < 0 ? r : policy_resolve(policy, host, err);
	r = r < 0 ? r : policy_compile(policy, host, err);
	if (policy->out_of_memory)
		return error_set(err, -ENOMEM, "cannot load the policy");
	if (r < 0)
		return r;

	policy_lint(policy, host, request->lint);
	*ret_policy = take_ptr(&policy);
	return 0;
}

const struct policy_table *policy_table(const struct policy *policy)
{
	return &policy->table;
}

const struct policy_resources *policy_resources(const struct policy *policy)
{
	return &policy->resources;
}

const char *policy_user(const struct policy *policy)
{
	return policy->user;
}

const cJSON *policy_env(const struct policy *policy)
{
	return policy->env;
}

const cJSON *policy_apis(const struct policy *policy)
{
	return policy->apis->child ? policy->apis : NULL;
}

const cJSON *policy_folders(const struct policy *policy)
{
	return policy->folders;
}

const cJSON *policy_warnings(const struct policy *policy)
{
	return policy->warnings;
}

static void rules_describe(const struct policy *policy, cJSON *list)
{
	auto_buffer struct buffer source = { 0 };

	array_each (rule, &policy->rules) {
		cJSON *entry = cJSON_CreateArray();

		buffer_clear(&source);
		buffer_add_text(&source, rule->place.file);
		if (rule->place.line) {
			buffer_add_byte(&source, ':');
			buffer_add_number(&source, rule->place.line);
		}
		cJSON_AddItemToArray(entry, cJSON_CreateString(rule->key));
		cJSON_AddItemToArray(entry, json_encoded_new(rule->shown));
		cJSON_AddItemToArray(entry, json_encoded_new(buffer_text(&source)));
		cJSON_AddItemToArray(list, entry);
	}
}

void policy_resources_describe(const struct policy_resources *resources, cJSON *object)
{
	const struct {
		const char *name;
		uint64_t value;
	} fields[] = {
		{ "memory_bytes", resources->memory_bytes }, { "cpu_millis", resources->cpu_millis },
		{ "disk_bytes", resources->disk_bytes },     { "files", resources->files },
		{ "open_files", resources->open_files },     { "processes", resources->processes },
		{ "timeout_ms", resources->timeout_ms },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].value)
			json_set_number(object, fields[i].name, fields[i].value);
}

static void apis_describe(const struct policy *policy, cJSON *object)
{
	const cJSON *api;
	const cJSON *member;

	cJSON_ArrayForEach (api, policy->apis) {
		cJSON *entry = cJSON_AddObjectToObject(object, api->string);
		cJSON *headers = cJSON_AddArrayToObject(entry, "headers");

		cJSON_ArrayForEach (member, api)
			if (member != json_get(api, "headers"))
				json_set_copy(entry, member->string, member);
		cJSON_ArrayForEach (member, json_get(api, "headers"))
			cJSON_AddItemToArray(headers, cJSON_CreateString(member->string));
		json_set_copy(entry, "first_rule", json_get(policy->api_rules, api->string));
	}
}

cJSON *policy_resolved(const struct policy *policy)
{
	cJSON *json = cJSON_CreateObject();

	cJSON_AddItemToObject(json, "source", json_encoded_new(policy->source));
	json_set_text(json, "mode", mode_names[policy->mode]);
	json_set_text(json, "audit", audit_names[policy->audit]);
	if (policy->is_srt)
		cJSON_AddTrueToObject(json, "srt");
	rules_describe(policy, cJSON_AddArrayToObject(json, "rules"));

	cJSON *labels = cJSON_AddArrayToObject(json, "sensitive");
	for (uint32_t label = 0; label < policy->label_count; label++)
		cJSON_AddItemToArray(labels, cJSON_CreateString(policy->labels[label].name));

	json_set_copy(json, "names", policy->names);
	policy_resources_describe(&policy->resources, cJSON_AddObjectToObject(json, "resources"));
	if (policy->connections_per_minute)
		json_set_number(json, "connections_per_minute", policy->connections_per_minute);
	if (policy->denials_per_minute)
		json_set_number(json, "denials_per_minute", policy->denials_per_minute);
	if (policy->apis->child)
		apis_describe(policy, cJSON_AddObjectToObject(json, "apis"));
	return json;
}
