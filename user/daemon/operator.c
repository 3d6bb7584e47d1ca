/* The requests of an operator: list, kill, freeze, thaw and unload. */
#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/control.h"
#include "daemon/drain.h"
#include "daemon/ending.h"
#include "daemon/limits.h"
#include "sys/cgroup.h"
#include "sys/file.h"

#include <event2/event.h>

/* Shared among the sandboxes, so that long prompts cannot make the list outgrow a message. */
#define LIST_COMMANDS_BYTES (4U << 20)
#define LIST_BYTES (12U << 20)

const char *sandbox_state(const struct sandbox *sandbox)
{
	if (sandbox_is_latched(sandbox))
		return "killed";
	if (sandbox->attached && sandbox->slot->state == SLOT_ARMING)
		return "waiting";
	return cgroup_number(sandbox->cgroup_fd, "cgroup.events", "frozen", 0) ? "frozen" : "running";
}

static cJSON *sandbox_describe(const struct sandbox *sandbox)
{
	static const char *const keys[] = { "name",   "id",  "kind",   "user", "uid",
					    "caller", "cwd", "cgroup", "pid" };
	const cJSON *policy = sandbox->regime.rulebook->policy;
	auto_buffer struct buffer started = { 0 };
	cJSON *entry = cJSON_CreateObject();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_set_copy(entry, keys[i], json_get(sandbox->facts, keys[i]));
	cJSON_AddItemToObject(entry, "command",
			      command_cut(json_get(sandbox->facts, "command"),
					  LIST_COMMANDS_BYTES / sandbox->daemon->sandbox_count));
	when_add(&started, json_get_number(sandbox->facts, "started_ms", 0) * NS_PER_MS);
	json_set_text(entry, "started", buffer_text(&started));
	json_set_text(entry, "state", sandbox_state(sandbox));
	json_set_text(entry, "policy", json_get_text(policy, "source", ""));
	json_set_text(entry, "policy_hash", sandbox->regime.rulebook->hash);
	json_set_text(entry, "mode", json_get_text(policy, "mode", ""));
	json_set_number(entry, "denials", sandbox->slot->denials);
	json_set_number(entry, "lost", sandbox->slot->lost);
	cJSON_AddItemToObject(entry, "sensitive", sandbox_sensitive(sandbox));
	cJSON_AddItemToObject(entry, "labels",
			      sandbox->subject.labels ? cJSON_Duplicate(sandbox->subject.labels, true)
						      : cJSON_CreateObject());
	cJSON_AddItemToObject(entry, "usage", usage_new(sandbox, false));
	policy_resources_describe(&sandbox->regime.rulebook->resources,
				  cJSON_AddObjectToObject(entry, "limits"));
	return entry;
}

static size_t json_bytes(const cJSON *json)
{
	auto_buffer struct buffer text = { 0 };

	json_add(&text, json);
	return text.length;
}

static const char *stand_in(const cJSON *member)
{
	if (cJSON_IsObject(member))
		return "{}";
	return cJSON_IsArray(member) ? "[\"[cut]\"]" : "\"[cut]\"";
}

/* What one user chose must not keep another from listing. So an entry past its share loses its long parts. */
static cJSON *entry_fit(cJSON *entry, size_t share_bytes)
{
	static const char *const keys[] = { "command", "cwd", "policy", "mode", "sensitive", "labels" };
	bool fits = json_bytes(entry) <= share_bytes;

	for (size_t i = 0; !fits && i < ARRAY_SIZE(keys); i++) {
		const cJSON *member = json_get(entry, keys[i]);

		if (json_bytes(member) > share_bytes / 8)
			cJSON_ReplaceItemInObjectCaseSensitive(entry, keys[i],
							       cJSON_CreateRaw(stand_in(member)));
	}
	return entry;
}

static int list_handle(struct client *client, struct message *request, struct error *err,
		       struct message *reply)
{
	cJSON *list = cJSON_AddArrayToObject(reply->json, "sandboxes");
	const struct sandbox *sandbox;

	if (!list)
		return error_set(err, -ENOMEM, "cannot list the sandboxes");
	sandbox_each (sandbox, client->daemon)
		if (sandbox_is_visible(sandbox, client))
			cJSON_AddItemToArray(list, entry_fit(sandbox_describe(sandbox),
							     LIST_BYTES / client->daemon->sandbox_count));
	return 0;
}

REQUEST(list, false, list_handle);

/* The reply comes once the sandbox is empty. */
static int kill_handle(struct client *client, struct message *request, struct error *err,
		       struct message *reply)
{
	struct sandbox *sandbox;

	int r = sandbox_find(client, request, err, &sandbox);
	if (r < 0)
		return r;
	if (sandbox_end(sandbox, REASON_OPERATOR))
		action_record(client, request, sandbox, "kill");
	client->awaited = sandbox->slot->serial;
	return REPLY_LATER;
}

REQUEST(kill, false, kill_handle);

/* Latches and kills every one before it records any, and replies at once with their ids and names. */
static int kill_all_handle(struct client *client, struct message *request, struct error *err,
			   struct message *reply)
{
	cJSON *list = cJSON_AddArrayToObject(reply->json, "sandboxes");
	bool killed[SLOTS_MAX] = { 0 };
	struct sandbox *sandbox;

	sandbox_each (sandbox, client->daemon)
		killed[sandbox->slot->index] =
			sandbox_is_visible(sandbox, client) && sandbox_end(sandbox, REASON_OPERATOR);
	sandbox_each (sandbox, client->daemon) {
		if (!killed[sandbox->slot->index])
			continue;

		cJSON *entry = cJSON_CreateObject();
		json_set_text(entry, "id", sandbox->id);
		json_set_text(entry, "name", sandbox->name);
		cJSON_AddItemToArray(list, entry);
		action_record(client, request, sandbox, "kill");
	}
	return 0;
}

REQUEST(kill_all, false, kill_all_handle);

/* Freezing takes a moment, so the reply says whether it has, and the client asks again until it does. */
static int freezer_set(struct client *client, struct message *request, bool frozen, struct error *err,
		       cJSON *reply)
{
	struct sandbox *sandbox;

	int r = sandbox_find(client, request, err, &sandbox);
	if (r < 0)
		return r;
	if (cgroup_number(sandbox->cgroup_fd, "cgroup.freeze", NULL, !frozen) != frozen) {
		r = file_set(sandbox->cgroup_fd, "cgroup.freeze", "%d", frozen);
		if (r < 0)
			return error_set(err, r, "cannot %s %s", frozen ? "freeze" : "thaw", sandbox->name);
		drain_now(client->daemon);
		action_record(client, request, sandbox, frozen ? "freeze" : "thaw");
	}
	cJSON_AddBoolToObject(reply, "done",
			      cgroup_number(sandbox->cgroup_fd, "cgroup.events", "frozen", 0) == frozen);
	return 0;
}

static int freeze_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	return freezer_set(client, request, true, err, reply->json);
}

REQUEST(freeze, false, freeze_handle);

static int thaw_handle(struct client *client, struct message *request, struct error *err,
		       struct message *reply)
{
	return freezer_set(client, request, false, err, reply->json);
}

REQUEST(thaw, false, thaw_handle);

static int unload_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	if (client->daemon->sandbox_count)
		return error_say(
			err, -EBUSY,
			"sandboxes are running: end them first, with `cordon kill --all` or `cordon detach`");
	client->daemon->unload = true;
	return event_base_loopbreak(client->daemon->base);
}

REQUEST(unload, true, unload_handle);
