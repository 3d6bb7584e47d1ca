/* The requests about processes that already run: attach, detach, view and reload. */
#include "base/cleanup.h"
#include "base/text.h"
#include "daemon/control.h"
#include "daemon/ending.h"
#include "policy/walk.h"
#include "sys/cgroup.h"
#include "sys/file.h"

#include <string.h>

static bool cgroup_holds(const char *path, pid_t pid)
{
	auto_buffer struct buffer own = { 0 };

	return pid > 0 && cgroup_of_process(pid, &own) == 0 && path_within(buffer_text(&own), path);
}

static int overlap_check(const struct daemon *daemon, const char *path, struct error *err)
{
	const struct sandbox *other;

	sandbox_each (other, daemon) {
		const char *taken = json_get_text(other->facts, "cgroup", "");

		if (path_within(path, taken) || path_within(taken, path))
			return error_say(err, -EEXIST, "%s overlaps the sandbox %s, which guards %s", path,
					 other->name, taken);
		if (cgroup_holds(path, (pid_t)json_get_number(other->facts, "pid", 0)))
			return error_say(err, -EEXIST, "%s holds the `cordon run` of the sandbox %s", path,
					 other->name);
	}
	return 0;
}

/* The path is stored as JSON for the next daemon, and must come back as it went. */
static bool is_utf8(const char *text)
{
	size_t length = strlen(text);

	for (size_t step = 1; length && step; text += step, length -= step)
		step = text_character(text, length, NULL);
	return length == 0;
}

static int place_check(const struct client *client, const char *path, bool next_exec, struct error *err)
{
	if (strcmp(path, "/") == 0)
		return error_say(
			err, -EPERM,
			"the root cgroup holds the whole host: give the processes a cgroup of their own");
	if (!is_utf8(path))
		return error_say(err, -EILSEQ, "the cgroup's path is not UTF-8");
	if (cgroup_holds(path, 1))
		return error_say(err, -EPERM, "%s holds PID 1", path);
	if (cgroup_holds(path, getpid()))
		return error_say(err, -EPERM, "%s holds cordon's daemon", path);

	int r = overlap_check(client->daemon, path, err);
	if (r < 0)
		return r;
	if (path_within(path, "/" NEST_NAME))
		return error_say(err, -EPERM, "/" NEST_NAME " is for the sandboxes of `cordon run`");
	if (!next_exec && cgroup_holds(path, client->peer.pid))
		return error_say(
			err, -EPERM,
			"%s holds this very command, so nothing there could detach it again: attach from "
			"another cgroup",
			path);
	return 0;
}

static int contents_check(const char *path, bool next_exec, struct error *err)
{
	auto_buffer struct buffer type = { 0 };
	auto_close int fd = cgroup_open(path);

	int r = fd < 0 ? fd : file_read(fd, "cgroup.type", 64, &type);
	if (r < 0)
		return error_set(err, r, "cannot open the cgroup %s", path);
	if (text_starts_with(buffer_text(&type), "threaded"))
		return error_say(err, -ENOTSUP,
				 "%s holds threads, not whole processes: attach the cgroup above", path);
	if (next_exec && cgroup_processes(fd, NULL, NULL) > 1)
		return error_say(err, -EBUSY,
				 "%s holds other processes, which would go unguarded until the next exec",
				 path);
	return 0;
}

static int attach_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	static const char *const keys[] = { "cgroup", "user", "cwd" };
	const char *given = json_get_text(request->json, "cgroup", "");
	bool next_exec = json_get_flag(request->json, "next_exec");
	/* The kernel lets systemd set up each of a unit's commands, so a unit need not wait for an exec. */
	bool arming = next_exec && !json_get_flag(request->json, "unit");
	auto_buffer struct buffer path = { 0 };
	struct sandbox *sandbox = NULL;

	int r = cgroup_find(given, &path);
	if (r < 0)
		return error_set(err, r, "cannot find the cgroup %s", given);
	r = place_check(client, path.data, next_exec, err);
	if (r == 0)
		r = contents_check(path.data, next_exec, err);
	if (r == 0)
		r = sandbox_create(client, request, path.data, arming, err, reply->json, &sandbox);
	if (r < 0 || !sandbox)
		return r;

	cJSON_DeleteItemFromObjectCaseSensitive(reply->json, "env");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_set_copy(reply->json, keys[i], json_get(sandbox->facts, keys[i]));
	json_set_number(reply->json, "processes", cgroup_processes(sandbox->cgroup_fd, NULL, NULL));
	return 0;
}

REQUEST(attach, true, attach_handle);

static int detach_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	struct sandbox *sandbox;

	int r = sandbox_find(client, request, err, &sandbox);
	if (r < 0)
		return r;
	if (!sandbox->attached)
		return error_say(err, -EINVAL, "%s was started by `cordon run`, and can only be killed",
				 sandbox->name);

	bool latched = sandbox_is_latched(sandbox);
	if (latched && cgroup_is_populated(sandbox->cgroup_fd))
		return error_say(err, -EBUSY, "%s has been killed, and stays latched until it is empty",
				 sandbox->name);
	if (!latched && cgroup_number(sandbox->cgroup_fd, "cgroup.freeze", NULL, 0))
		return error_say(err, -EBUSY, "%s is frozen: thaw or kill it first", sandbox->name);
	/* One that was killed while frozen would freeze whatever came next. */
	if (latched)
		file_set(sandbox->cgroup_fd, "cgroup.freeze", "0");
	action_record(client, request, sandbox, "detach");
	sandbox_conclude(sandbox, REASON_DETACH);
	return 0;
}

REQUEST(detach, true, detach_handle);

/* Keeps what a later policy needs in order to mean what the first did. */
static int view_keep(struct sandbox *sandbox, const struct message *request, cJSON *reply, struct error *err)
{
	if (!request)
		return 0;
	json_set_text(sandbox->facts, "home", json_get_text(request->json, "home", NULL));
	json_set_text(sandbox->facts, "search_path", json_get_text(request->json, "search_path", NULL));
	if (sandbox->attached)
		json_set_number(sandbox->facts, "view_pid", json_get_number(request->json, "view_pid", 0));
	return 0;
}

SERVICE(view, .begin = view_keep);

static int view_handle(struct client *client, struct message *request, struct error *err,
		       struct message *reply)
{
	static const char *const keys[] = { "id", "cwd", "user", "uid", "home", "search_path" };
	struct sandbox *sandbox;

	int r = sandbox_find(client, request, err, &sandbox);
	if (r < 0)
		return r;
	if (sandbox->slot->state == SLOT_ARMING)
		return error_say(err, -EBUSY, "%s has not started its program yet", sandbox->name);

	pid_t pid = (pid_t)json_get_number(sandbox->facts, "view_pid", 0);
	if (!cgroup_holds(json_get_text(sandbox->facts, "cgroup", ""), pid))
		pid = cgroup_eldest(sandbox->cgroup_fd);
	json_set_number(reply->json, "view_pid", pid);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_set_copy(reply->json, keys[i], json_get(sandbox->facts, keys[i]));
	cJSON_AddBoolToObject(reply->json, "attached", sandbox->attached);
	json_set_copy(reply->json, "resources", json_get(sandbox->regime.rulebook->policy, "resources"));
	return 0;
}

REQUEST(view, false, view_handle);

static int reload_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	struct sandbox *sandbox;

	int r = sandbox_find(client, request, err, &sandbox);
	if (r < 0)
		return r;
	if (sandbox->attached)
		cJSON_DeleteItemFromObjectCaseSensitive((cJSON *)json_get(request->json, "policy"), "apis");
	return sandbox_reload(sandbox, client, request, err);
}

REQUEST(reload, false, reload_handle);
