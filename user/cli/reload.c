/* cordon reload */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/connection.h"
#include "cli/launch.h"
#include "cli/verb.h"
#include "cli/view.h"

#include <string.h>

struct reload_options {
	const char *name;
	struct policy_request policy;
};

static error_t option_read(int key, char *argument, struct argp_state *state)
{
	struct reload_options *options = state->input;

	if (key == 'p')
		options->policy.source = argument;
	else if (key == 'm')
		options->policy.mode = argument;
	else if (key == ARGP_KEY_ARG && !options->name)
		options->name = argument;
	else if (key == ARGP_KEY_END && !options->name)
		argp_error(state, "which sandbox? `cordon ps` lists them");
	else if (key == ARGP_KEY_END && !options->policy.source)
		argp_error(state, "give a --policy");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void fact_decode(const cJSON *facts, const char *key, char *out, size_t room)
{
	auto_buffer struct buffer raw = { 0 };

	text_add_decoded(&raw, json_get_text(facts, key, ""));
	snprintf(out, room, "%s", buffer_text(&raw));
}

/* The view borrows `search_path`. */
static void view_recall(const cJSON *facts, struct buffer *search_path, struct view *view)
{
	view->pid = (pid_t)json_get_number(facts, "view_pid", 0);
	view->user.uid = json_get_number(facts, "uid", 0);
	fact_decode(facts, "cwd", view->cwd, sizeof(view->cwd));
	fact_decode(facts, "user", view->user.name, sizeof(view->user.name));
	fact_decode(facts, "home", view->user.home, sizeof(view->user.home));
	text_add_decoded(search_path, json_get_text(facts, "search_path", ""));
	view->search_path = search_path->length ? search_path->data : NULL;
}

/* A sandbox that may write its working folder may also swap it for a link to anywhere. */
static int cwd_check(const struct view *view, struct error *err)
{
	auto_host struct policy_host *host = NULL;
	auto_buffer struct buffer link = { 0 };
	struct host_file file = { 0 };

	int r = host_new(&(struct host_options){ .view_pid = view->pid, .cwd = view->cwd }, err, &host);
	if (r == 0 && (host->inspect(host, view->cwd, &file, &link) == -ELOOP || file.type == HOST_SYMLINK))
		return error_say(
			err, -ELOOP,
			"the sandbox's working folder %s now leads through a symlink, which would move "
			"the policy's relative paths",
			view->cwd);
	return r;
}

static void limits_warn(const struct view *view, const struct policy *policy, const cJSON *facts)
{
	const struct policy_resources *resources = policy_resources(policy);
	const cJSON *before = json_get(facts, "resources");
	bool attached = json_get_flag(facts, "attached");

	view_warn_of_identity(view, policy);
	if (attached)
		view_warn_of_environment(policy);
	if (resources->open_files != (attached ? 0 : json_get_number(before, "open_files", 0)))
		complain("warning: `resources.open_files` does not apply: the processes keep the limit that "
			 "they started with");
	if (!attached && (resources->disk_bytes != json_get_number(before, "disk_bytes", 0) ||
			  resources->files != json_get_number(before, "files", 0)))
		complain("warning: TMPDIR and the largest file keep the `resources.disk` and "
			 "`resources.files` "
			 "that the sandbox started with");
	if (attached && policy_apis(policy))
		complain("warning: `apis` does not apply, and opens nothing: only `cordon run` can hand a "
			 "program its gateway");
	complain("note: its environment stays, and descriptors, connections and listeners that it already "
		 "has stay usable");
}

static int policy_swap(const cJSON *facts, const struct policy *policy, struct error *err)
{
	/* By its id, since another sandbox may have taken the name meanwhile. */
	auto_json cJSON *json = connection_request_new("reload", json_get_text(facts, "id", ""));
	auto_message struct message reply = { 0 };
	struct message request = { .json = json };
	auto_close int fd = connection_open(err);

	if (fd < 0)
		return fd;
	policy_offer(policy, &request);
	return wire_call(fd, &request, err, &reply);
}

static int reload(struct reload_options *options, struct error *err)
{
	auto_json cJSON *request = connection_request_new("view", options->name);
	auto_message struct message facts = { 0 };
	auto_buffer struct buffer search_path = { 0 };
	auto_policy struct policy *policy = NULL;
	struct view view = { 0 };

	int r = connection_ask(request, err, &facts);
	if (r < 0)
		return r;
	view_recall(facts.json, &search_path, &view);
	options->policy.private_tmp = !json_get_flag(facts.json, "attached");

	r = cwd_check(&view, err);
	if (r == 0)
		r = view_policy_load(&view, &options->policy, err, &policy);
	if (r < 0) {
		complain("%s", err->message);
		return error_say(err, r, "%s keeps the policy that it had", options->name);
	}
	r = policy_swap(facts.json, policy, err);
	if (r == 0)
		limits_warn(&view, policy, facts.json);
	return r;
}

static int reload_main(int argc, char **argv)
{
	static const struct argp_option known[] = {
		{ "policy", 'p', "FILE|PRESET", 0, "The new policy" },
		{ "mode", 'm', "MODE", 0, "audit, deny or kill, in place of the policy's" },
		{ 0 },
	};
	static const struct argp parser = { known, option_read, "NAME",
					    "Swaps a running sandbox's policy in one step.\vThe policy is "
					    "compiled for the sandbox's own user, "
					    "working folder and mounts. It replaces all of the old one, with "
					    "what --mode, --read, --write and "
					    "--allow added." };
	struct reload_options options = { 0 };
	struct error err;

	argp_parse(&parser, argc, argv, 0, NULL, &options);
	if (reload(&options, &err) == 0)
		return 0;
	complain("%s", err.message);
	return EXIT_NO;
}

VERB(reload, "reload", "Swaps a running sandbox's policy in one step", 7, reload_main);
