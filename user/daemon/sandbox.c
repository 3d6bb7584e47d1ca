/* The set of sandboxes: finding, allocating and freeing them. */
#include "daemon/sandbox.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/control.h"
#include "daemon/killer.h"
#include "daemon/store.h"
#include "sys/cgroup.h"
#include "sys/file.h"

#include <event2/event.h>
#include <string.h>
#include <time.h>

uint64_t boot_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

struct sandbox *sandbox_new(struct daemon *daemon, uint32_t slot_index, cJSON *facts)
{
	struct sandbox *sandbox = facts ? malloc(sizeof(*sandbox)) : NULL;
	if (!sandbox) {
		cJSON_Delete(facts);
		return NULL;
	}

	*sandbox = (struct sandbox){
		.daemon = daemon,
		.slot = &daemon->kernel.slots[slot_index],
		.subject = { sandbox->name, sandbox->id, json_get_number(facts, "caller_uid", 0),
			     json_get(facts, "labels") },
		.facts = facts,
		.attached = strcmp(json_get_text(facts, "kind", ""), "attach") == 0,
		.cgroup_fd = -1,
		.started_ns = json_get_number(facts, "started_boot_ms", 0) * NS_PER_MS,
		.launcher_fd = -1,
		.status = -1,
		.denials = cJSON_CreateArray(),
	};
	snprintf(sandbox->id, sizeof(sandbox->id), "%s", json_get_text(facts, "id", ""));
	snprintf(sandbox->name, sizeof(sandbox->name), "%s", json_get_text(facts, "name", ""));
	TAILQ_INSERT_TAIL(&daemon->sandboxes, sandbox, link);
	daemon->by_slot[slot_index] = sandbox;
	daemon->sandbox_count++;
	return sandbox;
}

static bool is_of_slot(const void *key, const void *value, void *slot)
{
	return *(const uint32_t *)value == ((const struct slot *)slot)->index;
}

/* A member and a growth both begin with their slot and serial. */
static bool is_of_serial(const void *key, const void *value, void *slot)
{
	return ((const struct member *)value)->serial == ((const struct slot *)slot)->serial;
}

/* Removing a cgroup takes it out of the kernel's list, so only one that stays must be taken out by hand. */
static void kernel_side_free(struct sandbox *sandbox)
{
	struct daemon *daemon = sandbox->daemon;
	struct slot *slot = sandbox->slot;

	if (sandbox->attached && sandbox->cgroup_fd >= 0)
		kernel_cgroup_detach(sandbox->cgroup_fd);
	if (sandbox->attached || cgroup_remove(daemon->nest_fd, sandbox->id) < 0) {
		/* A launcher that was long stopped has just started its command, which is about to be
		 * unbound. */
		if (!sandbox->attached)
			file_set(sandbox->cgroup_fd, "cgroup.kill", "1");
		kernel_map_sweep(&daemon->kernel, MAP_CGROUPS, is_of_slot, slot);
		kernel_map_sweep(&daemon->kernel, MAP_MEMBERS, is_of_serial, slot);
	}
	if (sandbox->regime.table && regime_needs_demand(&sandbox->regime))
		kernel_map_sweep(&daemon->kernel, MAP_GROWTHS, is_of_serial, slot);
	store_remove(sandbox);
	/* The rest stays as it is, for a hook that found this slot just before a detach. */
	slot->serial = 0;
}

void sandbox_free(struct sandbox *sandbox, bool ended)
{
	struct daemon *daemon = sandbox->daemon;
	struct event *events[] = { sandbox->launcher_exit, sandbox->deadline, sandbox->reaper };
	size_t slot_index = sandbox->slot - daemon->kernel.slots;

	killer_watch(daemon->killer, slot_index, -1);
	service_each (row)
		if ((*row)->release)
			(*row)->release(sandbox, ended);
	if (ended)
		kernel_side_free(sandbox);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i])
			event_free(events[i]);
	close_fd(&sandbox->launcher_fd);
	close_fd(&sandbox->cgroup_fd);
	regime_release(&sandbox->regime);
	regime_release(&sandbox->previous);
	cJSON_Delete(sandbox->facts);
	cJSON_Delete(sandbox->denials);
	cJSON_Delete(sandbox->violation);
	TAILQ_REMOVE(&daemon->sandboxes, sandbox, link);
	daemon->by_slot[slot_index] = NULL;
	daemon->sandbox_count--;
	free(sandbox);
}

bool sandbox_is_visible(const struct sandbox *sandbox, const struct client *client)
{
	return client->peer.uid == 0 || client->peer.uid == sandbox->subject.owner;
}

/* Names are unique for each owner, so root may see several of one name. Its own comes first. */
int sandbox_find(const struct client *client, const struct message *request, struct error *err,
		 struct sandbox **ret_sandbox)
{
	const char *wanted = json_get_text(request->json, "sandbox", "");
	struct sandbox *found = NULL;
	struct sandbox *sandbox;
	size_t matches = 0;

	sandbox_each (sandbox, client->daemon) {
		bool named = strcmp(sandbox->name, wanted) == 0;

		if (!sandbox_is_visible(sandbox, client))
			continue;
		if (strcmp(sandbox->id, wanted) == 0 ||
		    (named && sandbox->subject.owner == client->peer.uid)) {
			*ret_sandbox = sandbox;
			return 0;
		}
		found = named ? sandbox : found;
		matches += named;
	}
	if (matches > 1)
		return error_say(err, -ENOTUNIQ,
				 "several users have a sandbox named \"%s\": give its id from `cordon ps`",
				 wanted);
	if (!found)
		return error_say(err, -ENOENT, "there is no sandbox named \"%.80s\": `cordon ps` lists them",
				 wanted);
	*ret_sandbox = found;
	return 0;
}

cJSON *sandbox_sensitive(const struct sandbox *sandbox)
{
	cJSON *names = cJSON_CreateArray();

	for (unsigned int bit = 0; names && bit < LABELS_MAX; bit++)
		if (sandbox->slot->labels >> bit & 1)
			cJSON_AddItemToArray(
				names, cJSON_CreateString(rulebook_label(sandbox->regime.rulebook, bit)));
	return names;
}

void regime_release(struct regime *regime)
{
	table_release(take_ptr(&regime->table));
	rulebook_release(take_ptr(&regime->rulebook));
}

bool regime_needs_demand(const struct regime *regime)
{
	return regime->table->header.disk_bytes || regime->table->header.files ||
	       cJSON_GetArraySize(json_get(regime->rulebook->policy, "sensitive")) > 0;
}
