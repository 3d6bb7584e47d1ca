/* Runs a command in a new sandbox, from its policy to how it ended. */
#include "cli/launch.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/connection.h"
#include "cli/environment.h"
#include "cli/secrets.h"
#include "cli/spawn.h"
#include "cli/supervise.h"
#include "cli/verb.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

void policy_offer(const struct policy *policy, struct message *request)
{
	const cJSON *warning;

	cJSON_ArrayForEach (warning, policy_warnings(policy))
		complain("warning: %s", warning->valuestring);
	cJSON_AddItemToObject(request->json, "policy", policy_resolved(policy));
	request->blob = policy_table(policy)->cells;
	request->blob_bytes = policy_table(policy)->cell_count * sizeof(uint32_t);
}

void view_offer(cJSON *request, const char *home, const char *search_path)
{
	cJSON_AddItemToObject(request, "home", json_encoded_new(home));
	cJSON_AddItemToObject(request, "search_path", json_encoded_new(search_path ? search_path : ""));
}

int label_add(cJSON **labels, const char *text, struct error *err)
{
	auto_buffer struct buffer key = { 0 };
	const char *equals = strchr(text, '=');

	if (!equals || equals == text)
		return error_say(err, -EINVAL, "the label \"%s\" is not KEY=VALUE", text);
	text_add_encoded(&key, text, equals - text);
	if (json_get(*labels, buffer_text(&key)))
		return error_say(err, -EINVAL, "the label \"%s\" is given twice", buffer_text(&key));
	if (!*labels)
		*labels = cJSON_CreateObject();
	if (!cJSON_AddItemToObject(*labels, buffer_text(&key), json_encoded_new(equals + 1)))
		return error_set(err, -ENOMEM, "cannot keep a label");
	return 0;
}

static int policy_prepare(const struct launch_options *options, struct error *err, struct policy **ret_policy,
			  struct host_user *ret_user)
{
	struct policy_request request = options->policy;
	auto_host struct policy_host *host = NULL;

	request.private_tmp = true;
	int r = host_new(NULL, err, &host);
	if (r == 0)
		r = policy_load(&request, host, err, ret_policy);
	if (r == 0)
		r = host_user_find(policy_user(*ret_policy), err, ret_user);
	if (r == 0 && geteuid() != 0 && ret_user->uid != geteuid())
		return error_say(err, -EPERM, "only root may run a sandbox as another user (%s)",
				 ret_user->name);
	return r;
}

static cJSON *start_request_new(const struct launch_options *options, const struct host_user *user)
{
	cJSON *request = connection_request_new("start", NULL);
	cJSON *command = cJSON_AddArrayToObject(request, "command");
	auto_free char *cwd = getcwd(NULL, 0);

	for (char *const *word = options->command; *word; word++)
		cJSON_AddItemToArray(command, json_encoded_new(*word));
	json_set_text(request, "name", options->name);
	json_set_copy(request, "labels", options->labels);
	cJSON_AddItemToObject(request, "cwd", json_encoded_new(cwd ? cwd : ""));
	cJSON_AddItemToObject(request, "user", json_encoded_new(user->name));
	json_set_number(request, "uid", user->uid);
	view_offer(request, user->home, getenv("PATH"));
	return request;
}

static int sandbox_start(const struct launch_options *options, const struct policy *policy,
			 const struct host_user *user, struct error *err, struct hold *hold)
{
	auto_json cJSON *json = start_request_new(options, user);
	struct message request = { .json = json };

	policy_offer(policy, &request);
	json_set_copy(json, "secrets", hold->secrets);
	hold->timeout_ms = policy_resources(policy)->timeout_ms;
	hold->daemon_fd = connection_open(err);
	if (hold->daemon_fd < 0)
		return hold->daemon_fd;

	int r = wire_call(hold->daemon_fd, &request, err, &hold->grant);
	return r < 0 ? r : hold_take(hold, err);
}

int launch(const struct launch_options *options, struct error *err, struct launch_result *ret_result)
{
	auto_policy struct policy *policy = NULL;
	auto_hold struct hold hold = { .daemon_fd = -1 };
	auto_environment char **environment = NULL;
	struct host_user user;
	struct child child;

	int r = policy_prepare(options, err, &policy, &user);
	if (r == 0)
		r = secrets_take(policy, options, &user, err, &hold.secrets);
	if (r == 0)
		r = sandbox_start(options, policy, &user, err, &hold);
	if (r < 0)
		return r;

	if (options->made)
		r = options->made(options->context, hold_id(&hold), err);
	if (r == 0)
		r = environment_new(policy, &user, hold.grant.json, err, &environment);
	if (r == 0)
		r = spawn(&(struct spawn_plan){ options->command, environment, policy, &user, &hold }, err,
			  &child);
	if (r < 0) {
		cJSON_Delete(hold_finish(&hold, EXIT_CORDON, false));
		return r;
	}
	supervise(&hold, &child, ret_result);
	return 0;
}

int launch_mirror(const struct launch_result *result)
{
	sigset_t only;

	if (!result->signal)
		return result->status;
	/* The command has left its own core, if it was to leave one. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	signal(result->signal, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, result->signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	kill(getpid(), result->signal);
	return result->status;
}
