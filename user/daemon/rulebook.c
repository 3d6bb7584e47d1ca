/* A resolved policy, shared by the sandboxes that run under it. */
#include "daemon/rulebook.h"

#include "base/cleanup.h"

#include <sodium.h>
#include <string.h>

#define DEPTH_MAX 16
#define TEXT_BYTES_MAX (64U << 10)

static const char *const builtin_keys[RULE_BUILTIN_END - RULE_BUILTIN] = {
	[RULE_GUARD - RULE_BUILTIN] = "guard",
	[RULE_UNRESOLVED - RULE_BUILTIN] = "unresolved",
	[RULE_OWN - RULE_BUILTIN] = "own",
	[RULE_MOVE - RULE_BUILTIN] = "move",
	[RULE_SENSITIVE - RULE_BUILTIN] = "sensitive",
	[RULE_PROCESSES - RULE_BUILTIN] = "resources.processes",
	[RULE_DISK - RULE_BUILTIN] = "resources.disk",
	[RULE_FILES - RULE_BUILTIN] = "resources.files",
	[RULE_CONNECTIONS - RULE_BUILTIN] = "network.connections_per_minute",
	[RULE_DENIALS - RULE_BUILTIN] = "tripwires.denials_per_minute",
	[RULE_NO_LISTENER - RULE_BUILTIN] = "default",
};

static bool is_bounded(const cJSON *json, int depth)
{
	const cJSON *member;

	if (depth > DEPTH_MAX || (cJSON_IsString(json) && strlen(json->valuestring) > TEXT_BYTES_MAX))
		return false;
	cJSON_ArrayForEach (member, json)
		if (!is_bounded(member, depth + 1))
			return false;
	return true;
}

int rulebook_check(const cJSON *policy, struct error *err)
{
	if (!cJSON_IsObject(policy))
		return error_say(err, -EINVAL, "the request holds no policy");
	if (!is_bounded(policy, 0))
		return error_say(err, -EINVAL, "the policy nests too deeply, or holds a text of over 64 KiB");
	return 0;
}

static struct policy_resources resources_read(const cJSON *json)
{
	return (struct policy_resources){
		.memory_bytes = json_get_number(json, "memory_bytes", 0),
		.cpu_millis = json_get_number(json, "cpu_millis", 0),
		.disk_bytes = json_get_number(json, "disk_bytes", 0),
		.files = json_get_number(json, "files", 0),
		.open_files = json_get_number(json, "open_files", 0),
		.processes = json_get_number(json, "processes", 0),
		.timeout_ms = json_get_number(json, "timeout_ms", 0),
	};
}

static void rulebook_free(struct rulebook *rulebook)
{
	LIST_REMOVE(rulebook, link);
	cJSON_Delete(rulebook->policy);
	cJSON_Delete(rulebook->text);
	free(rulebook->rules);
	free(rulebook);
}

static struct rulebook *rulebook_new(struct daemon *daemon, const cJSON *policy, const char *text,
				     const char *hash)
{
	struct rulebook *rulebook = calloc(1, sizeof(*rulebook));
	const cJSON *rule;

	if (!rulebook)
		return NULL;
	LIST_INSERT_HEAD(&daemon->rulebooks, rulebook, link);
	rulebook->users = 1;
	snprintf(rulebook->hash, sizeof(rulebook->hash), "%s", hash);
	rulebook->policy = cJSON_Duplicate(policy, true);
	rulebook->text = cJSON_CreateRaw(text);
	rulebook->resources = resources_read(json_get(policy, "resources"));

	const cJSON *rules = json_get(rulebook->policy, "rules");
	rulebook->rules = calloc(cJSON_GetArraySize(rules) + 1, sizeof(const cJSON *));
	if (!rulebook->policy || !rulebook->text || !rulebook->rules) {
		rulebook_free(rulebook);
		return NULL;
	}
	cJSON_ArrayForEach (rule, rules)
		rulebook->rules[rulebook->rule_count++] = rule;
	return rulebook;
}

struct rulebook *rulebook_acquire(struct daemon *daemon, const cJSON *policy)
{
	auto_buffer struct buffer text = { 0 };
	unsigned char digest[32];
	char hash[2 * sizeof(digest) + 1];
	struct rulebook *rulebook;

	json_add(&text, policy);
	if (text.failed)
		return NULL;
	crypto_generichash(digest, sizeof(digest), (const unsigned char *)text.data, text.length, NULL, 0);
	sodium_bin2hex(hash, sizeof(hash), digest, sizeof(digest));

	LIST_FOREACH (rulebook, &daemon->rulebooks, link) {
		if (strcmp(rulebook->hash, hash) == 0) {
			rulebook->users++;
			return rulebook;
		}
	}
	rulebooks_trim(daemon);
	return rulebook_new(daemon, policy, text.data, hash);
}

void rulebook_release(struct rulebook *rulebook)
{
	if (rulebook)
		rulebook->users--;
}

void rulebooks_trim(struct daemon *daemon)
{
	for (struct rulebook *rulebook = LIST_FIRST(&daemon->rulebooks), *next; rulebook; rulebook = next) {
		next = LIST_NEXT(rulebook, link);
		if (!rulebook->users)
			rulebook_free(rulebook);
	}
}

struct rule_words rulebook_words(const struct rulebook *rulebook, unsigned int rule)
{
	if (rule == RULE_DEFAULT)
		return (struct rule_words){ "default" };
	if (rule >= RULE_BUILTIN && rule < RULE_BUILTIN_END)
		return (struct rule_words){ builtin_keys[rule - RULE_BUILTIN] };

	const cJSON *entry = rulebook && rule <= rulebook->rule_count ? rulebook->rules[rule - 1] : NULL;
	const char *key = cJSON_GetStringValue(cJSON_GetArrayItem(entry, 0));
	return (struct rule_words){
		.key = key ? key : "unknown",
		.pattern = cJSON_GetStringValue(cJSON_GetArrayItem(entry, 1)),
		.source = cJSON_GetStringValue(cJSON_GetArrayItem(entry, 2)),
	};
}

const char *rulebook_label(const struct rulebook *rulebook, unsigned int bit)
{
	const char *name =
		cJSON_GetStringValue(cJSON_GetArrayItem(json_get(rulebook->policy, "sensitive"), (int)bit));

	return name ? name : "unknown";
}
