/* cordon learn */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/companion.h"
#include "cli/connection.h"
#include "cli/launch.h"
#include "cli/verb.h"
#include "learn/draft.h"
#include "policy/presets.h"
#include "sys/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

/* How long the daemon may be silent, once the sandbox has ended, before its last record is given up. */
#define LAST_RECORD_WAIT_MS 30000

struct learning {
	struct launch_options launch;
	const char *output;
	const char *parent;
	char output_path[PATH_MAX]; /* resolved; empty for a pipe or a device */
	char parent_path[PATH_MAX];
	char home[PATH_MAX];
	struct buffer training; /* the policy of the run */
	struct policy_host *host;
	struct policy *policy;
	int watch_fd;
	int scribe_fd;
};

static void learning_free(struct learning *learning)
{
	buffer_free(&learning->training);
	policy_free(learning->policy);
	host_free(learning->host);
	close_fd(&learning->scribe_fd);
}

static error_t option_read(int key, char *argument, struct argp_state *state)
{
	struct learning *learning = state->input;

	if (key == 'o') {
		learning->output = argument;
	} else if (key == 'p') {
		learning->parent = argument;
	} else if (key == 'n') {
		learning->launch.name = argument;
	} else if (key == 'u') {
		learning->launch.policy.user = argument;
	} else if (key == ARGP_KEY_ARG) {
		learning->launch.command = &state->argv[state->next - 1];
		state->next = state->argc;
	} else if (key != ARGP_KEY_END) {
		return ARGP_ERR_UNKNOWN;
	} else if (!learning->output || !learning->launch.command) {
		argp_error(state, "give --output FILE and a command");
	}
	return 0;
}

/* A fault here should show before the command has taken its time. */
static int output_resolve(struct learning *learning, struct error *err)
{
	const char *output = learning->output;
	auto_free char *copy = strdup(output);
	char *path = learning->output_path;
	struct stat status;

	bool exists = stat(output, &status) == 0;
	if (exists && S_ISDIR(status.st_mode))
		return error_set(err, -EISDIR, "cannot write %s", output);
	if (exists && (!S_ISREG(status.st_mode) || text_starts_with(output, "/dev/std")))
		return 0;
	if (!copy || !realpath(exists ? output : dirname(copy), path))
		return error_set(err, -errno, "cannot write %s", output);

	const char *name = strrchr(output, '/') ? strrchr(output, '/') + 1 : output;
	size_t length = path[1] ? strlen(path) : 0;
	if (!exists &&
	    (!*name || snprintf(path + length, PATH_MAX - length, "/%s", name) >= PATH_MAX - (int)length))
		return error_say(err, -EINVAL, "\"%s\" cannot name a file", output);

	auto_free char *folder = strdup(path);
	if (!folder || access(dirname(folder), W_OK) < 0)
		return error_set(err, -errno, "cannot write %s", output);
	return 0;
}

static int parent_resolve(struct learning *learning, struct error *err)
{
	if (preset_text(learning->parent))
		return 0;
	if (!realpath(learning->parent, learning->parent_path))
		return error_set(err, -errno, "cannot read the policy %s", learning->parent);
	if (strcmp(learning->parent_path, learning->output_path) == 0)
		return error_say(err, -EINVAL, "the learned policy extends %s, so it needs a file of its own",
				 learning->parent);
	learning->parent = learning->parent_path;
	return 0;
}

static int training_load(struct learning *learning, struct error *err)
{
	struct policy_request *request = &learning->launch.policy;
	struct host_user user;

	buffer_add_text(&learning->training, "{\"extends\": [");
	text_add_json(&learning->training, learning->parent);
	buffer_add_text(&learning->training, ", \"" LESSON_SAFEGUARDS "\"]}");
	request->source = "learn";
	request->text = buffer_text(&learning->training);
	request->mode = "audit";
	request->private_tmp = true;

	int r = host_new(NULL, err, &learning->host);
	r = r < 0 ? r : policy_load(request, learning->host, err, &learning->policy);
	r = r < 0 ? r : host_user_find(policy_user(learning->policy), err, &user);
	if (r == 0 && !realpath(user.home, learning->home))
		memcpy(learning->home, user.home, sizeof(user.home));
	if (strcmp(learning->home, "/") == 0)
		learning->home[0] = '\0';
	return r;
}

/* Takes records until the last has come or never will. The launcher's report says that the run is over. */
static void records_follow(struct lesson *lesson, int watch_fd, int launcher_fd)
{
	struct pollfd waits[] = { { watch_fd, POLLIN }, { launcher_fd, POLLIN } };

	while (!lesson->ended) {
		auto_message struct message record = { 0 };
		bool over = waits[1].revents;

		if (TEMP_FAILURE_RETRY(poll(waits, over ? 1 : 2, over ? LAST_RECORD_WAIT_MS : -1)) <= 0)
			return;
		if (!waits[0].revents)
			continue;
		if (wire_receive(watch_fd, &record) < 0)
			return;
		lesson_take(lesson, record.json);
	}
}

static void lesson_describe(const struct learning *learning, const struct lesson *lesson, const cJSON *report,
			    cJSON *reply)
{
	struct draft_facts facts = { learning->parent, learning->launch.policy.user,
				     learning->launch.command[0], report };
	auto_buffer struct buffer text = { 0 };
	auto_buffer struct buffer remarks = { 0 };

	draft_add(&text, lesson, &facts);
	draft_add_lines(&remarks, "cordon: not learned: ", lesson, LIST_REFUSED);
	draft_add_doubts(&remarks, "cordon: ", lesson, report);
	json_set_text(reply, "text", text.failed ? NULL : text.data);
	json_set_text(reply, "remarks", buffer_text(&remarks));
	json_set_number(reply, "events", lesson->events);
	cJSON_AddBoolToObject(reply, "whole", lesson->ended && !lesson->missed);
}

/* The scribe hears the records while the launcher attends to the command, and answers its report. */
static void scribe_work(void *context, int launcher_fd)
{
	struct learning *learning = context;
	auto_lesson struct lesson lesson = lesson_begin(learning->policy, learning->host, learning->home);
	auto_message struct message report = { 0 };
	auto_message struct message reply = { .json = cJSON_CreateObject() };
	struct error err;

	records_follow(&lesson, learning->watch_fd, launcher_fd);
	if (wire_receive(launcher_fd, &report) < 0)
		return;
	if (lesson_settle(&lesson, learning->output_path[0] ? learning->output_path : NULL, &err) < 0)
		json_set_text(reply.json, "error", err.message);
	else
		lesson_describe(learning, &lesson, report.json, reply.json);
	wire_send(launcher_fd, &reply);
}

static int scribe_start(void *context, const char *sandbox_id, struct error *err)
{
	struct learning *learning = context;
	auto_json cJSON *request = connection_request_new("watch", sandbox_id);
	auto_message struct message reply = { 0 };
	auto_close int fd = wire_connect(err);

	cJSON_AddTrueToObject(request, "thorough");
	int r = fd < 0 ? fd : wire_call(fd, &(struct message){ .json = request }, err, &reply);
	if (r < 0)
		return r;
	learning->watch_fd = fd;
	learning->scribe_fd = companion_start(scribe_work, learning, err);
	return learning->scribe_fd < 0 ? learning->scribe_fd : 0;
}

static int output_write(const struct learning *learning, const char *text, struct error *err)
{
	const struct buffer contents = { (char *)text, strlen(text) };
	int r;

	if (learning->output_path[0]) {
		r = file_replace(AT_FDCWD, learning->output_path, 0666, &contents);
	} else {
		auto_close int fd = open(learning->output, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);

		r = fd < 0 ? -errno : file_write_all(fd, contents.data, contents.length);
	}
	return r < 0 ? error_set(err, r, "cannot write %s", learning->output) : 0;
}

/* Does what `cordon check` would. */
static int draft_check(const struct learning *learning, const char *text, struct error *err)
{
	struct policy_request request = { learning->output, .text = text, .private_tmp = true, .lint = true };
	auto_policy struct policy *policy = NULL;
	const cJSON *warning;

	int r = policy_load(&request, learning->host, err, &policy);
	if (r < 0)
		return error_wrap(err, r, "the policy was written, but needs mending");
	cJSON_ArrayForEach (warning, policy_warnings(policy))
		complain("warning: %s", warning->valuestring);
	return 0;
}

/* Returns 1 if the policy rests on every event, and 0 if some were missed. */
static int draft_collect(const struct learning *learning, const struct launch_result *result,
			 struct error *err)
{
	auto_message struct message reply = { 0 };

	int r = wire_call(learning->scribe_fd, &(struct message){ .json = result->report }, err, &reply);
	if (r < 0 && r != -EREMOTE)
		return error_set(err, r,
				 "the process that heard the events has gone, so nothing was learned");
	if (r < 0)
		return r;

	const char *text = json_get_text(reply.json, "text", NULL);
	if (!text)
		return error_set(err, -ENOMEM, "cannot write the policy");
	if ((result->status == 126 || result->status == 127) && !json_get_number(reply.json, "events", 0)) {
		complain("the command did not start, so %s was not written", learning->output);
		return 1;
	}
	r = output_write(learning, text, err);
	if (r < 0)
		return r;
	complain("wrote %s", learning->output);
	fputs(json_get_text(reply.json, "remarks", ""), stderr);
	r = draft_check(learning, text, err);
	return r < 0 ? r : json_get_flag(reply.json, "whole");
}

static int learn_main(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "output", 'o', "FILE", 0, "Where to write the policy" },
		{ "policy", 'p', "FILE|PRESET", 0, "The policy to add to (default: base)" },
		{ "name", 'n', "NAME", 0, "The sandbox's name" },
		{ "user", 'u', "USER", 0, "Run as this user (root only)" },
		{ 0 },
	};
	static const struct argp parser = {
		options, option_read, "--output FILE [--] COMMAND [ARGUMENT...]",
		"Runs a command that you trust, refusing it next to nothing, and writes the least policy "
		"that it "
		"needed.\vIt exits with the command's status, or with 125 if cordon failed or missed events."
	};
	__attribute__((cleanup(learning_free))) struct learning learning = {
		.launch = { .made = scribe_start, .context = &learning }, .parent = "base", .scribe_fd = -1
	};
	struct launch_result result = { 0 };
	struct error err;

	argp_err_exit_status = EXIT_CORDON;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &learning);

	int r = output_resolve(&learning, &err);
	r = r < 0 ? r : parent_resolve(&learning, &err);
	r = r < 0 ? r : training_load(&learning, &err);
	r = r < 0 ? r : launch(&learning.launch, &err, &result);
	r = r < 0 ? r : draft_collect(&learning, &result, &err);
	cJSON_Delete(result.report);
	if (r < 0)
		complain("%s", err.message);
	return r > 0 ? launch_mirror(&result) : EXIT_CORDON;
}

VERB(learn, "learn", "Writes the least policy that a trusted command needed", 32, learn_main);
