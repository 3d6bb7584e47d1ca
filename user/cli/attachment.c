/* Has the daemon guard a cgroup that cordon did not make. */
#include "cli/attachment.h"

#include "base/cleanup.h"
#include "cli/connection.h"
#include "cli/launch.h"
#include "daemon/sandbox.h"
#include "sys/file.h"

#include <fcntl.h>
#include <string.h>

#define COMMAND_BYTES_MAX (4U << 20)

void attachment_free(struct attachment *attachment)
{
	cJSON_Delete(attachment->labels);
	cJSON_Delete(attachment->command);
	buffer_free(&attachment->cgroup);
}

static error_t option_read(int key, char *argument, struct argp_state *state)
{
	struct attachment *attachment = state->input;
	struct error err;

	if (key == 'p')
		attachment->policy.source = argument;
	else if (key == 'n')
		attachment->name = argument;
	else if (key == 'm')
		attachment->policy.mode = argument;
	else if (key != 'l')
		return ARGP_ERR_UNKNOWN;
	else if (label_add(&attachment->labels, argument, &err) < 0)
		argp_error(state, "%s", err.message);
	return 0;
}

const struct argp attachment_argp = {
	(const struct argp_option[]){
		{ "policy", 'p', "FILE|PRESET", 0, "The policy" },
		{ "name", 'n', "NAME", 0, "The sandbox's name" },
		{ "mode", 'm', "MODE", 0, "audit, deny or kill, in place of the policy's" },
		{ "label", 'l', "KEY=VALUE", 0, "Add a label to the record" },
		{ 0 },
	},
	option_read,
};

int attachment_follow(struct attachment *attachment, pid_t pid, struct error *err)
{
	auto_buffer struct buffer words = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	file_read(AT_FDCWD, path, COMMAND_BYTES_MAX, &words);
	attachment->command = cJSON_CreateArray();
	for (size_t at = 0; at < words.length; at += strlen(words.data + at) + 1)
		cJSON_AddItemToArray(attachment->command, json_encoded_new(words.data + at));
	return view_of_process(pid, err, &attachment->view);
}

static void limits_warn(const struct attachment *attachment, const struct policy *policy)
{
	view_warn_of_identity(&attachment->view, policy);
	view_warn_of_environment(policy);
	if (policy_resources(policy)->open_files)
		complain("warning: `resources.open_files` does not apply: set that limit where the processes "
			 "are started");
	if (policy_apis(policy))
		complain("warning: `apis` does not apply, and opens nothing: only `cordon run` can hand a "
			 "program its gateway");
	if (attachment->next_exec)
		complain("note: its environment is not filtered, it has no private TMPDIR, and descriptors "
			 "and listeners that it inherits stay usable");
	else
		complain("note: its environment is not filtered, it has no private TMPDIR, and descriptors, "
			 "connections and listeners that it already has stay usable");
}

static void name_set(cJSON *request, const struct attachment *attachment)
{
	char name[SANDBOX_NAME_BYTES];

	if (attachment->name || !attachment->natural_name) {
		json_set_text(request, "name", attachment->name);
		return;
	}
	snprintf(name, sizeof(name), "%s", attachment->natural_name);
	for (char *at = name; *at; at++)
		if (!strchr(SANDBOX_NAME_CHARACTERS, *at) || (at == name && *at == '-'))
			*at = '_';
	json_set_text(request, "name", name);
}

static cJSON *request_new(const struct attachment *attachment)
{
	const struct view *view = &attachment->view;
	cJSON *request = connection_request_new("attach", NULL);

	name_set(request, attachment);
	json_set_text(request, "cgroup", buffer_text(&attachment->cgroup));
	cJSON_AddBoolToObject(request, "next_exec", attachment->next_exec);
	cJSON_AddBoolToObject(request, "unit", attachment->is_unit);
	json_set_copy(request, "labels", attachment->labels);
	json_set_copy(request, "command", attachment->command);
	cJSON_AddItemToObject(request, "cwd", json_encoded_new(view->cwd));
	cJSON_AddItemToObject(request, "user", json_encoded_new(view->user.name));
	json_set_number(request, "uid", view->user.uid);
	view_offer(request, view->user.home, view->search_path);
	json_set_number(request, "view_pid", attachment->next_exec ? 0 : view->pid);
	return request;
}

int attachment_make(const struct attachment *attachment, int daemon_fd, struct error *err, cJSON **ret_result)
{
	auto_policy struct policy *policy = NULL;
	auto_message struct message reply = { 0 };
	auto_json cJSON *json = request_new(attachment);
	struct message request = { .json = json };

	int r = view_policy_load(&attachment->view, &attachment->policy, err, &policy);
	if (r < 0)
		return r;
	policy_offer(policy, &request);
	cJSON_DeleteItemFromObjectCaseSensitive((cJSON *)json_get(json, "policy"), "apis");
	r = wire_call(daemon_fd, &request, err, &reply);
	if (r < 0)
		return r;
	limits_warn(attachment, policy);
	*ret_result = take_ptr(&reply.json);
	return 0;
}
