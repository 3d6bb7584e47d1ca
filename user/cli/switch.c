/* cordon kill, cordon freeze and cordon thaw */
#include "base/cleanup.h"
#include "cli/connection.h"
#include "cli/verb.h"

#include <string.h>

#define FREEZE_WAIT_MS 10000
#define POLL_MS 10

struct switch_options {
	char **names;
	int name_count;
	bool all;
};

static error_t option_read(int key, char *argument, struct argp_state *state)
{
	struct switch_options *options = state->input;

	if (key == 'a') {
		options->all = true;
	} else if (key == ARGP_KEY_ARGS) {
		options->names = state->argv + state->next;
		options->name_count = state->argc - state->next;
	} else if (key == ARGP_KEY_END && options->all == (options->name_count > 0)) {
		argp_error(state, options->all ? "give either names or --all"
					       : "which sandbox? `cordon ps` lists them");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* A reply may say that it is not `done`, and then it is asked again. */
static int switch_throw(const char *op, const char *name, struct error *err)
{
	auto_json cJSON *request = connection_request_new(op, name);

	for (int waited_ms = 0; waited_ms < FREEZE_WAIT_MS; waited_ms += POLL_MS) {
		auto_message struct message reply = { 0 };

		int r = connection_ask(request, err, &reply);
		if (r < 0 || !cJSON_IsFalse(json_get(reply.json, "done")))
			return r;
		usleep(POLL_MS * 1000);
	}
	return error_say(err, -ETIMEDOUT, "%s was told to %s, but has not yet", name, op);
}

static int all_kill(struct error *err)
{
	auto_json cJSON *request = connection_request_new("kill_all", NULL);
	auto_message struct message reply = { 0 };
	const cJSON *sandbox;

	int r = connection_ask(request, err, &reply);
	if (r < 0)
		return r;
	/* They are all latched. This waits for each to empty, and fails for one that has already gone. */
	cJSON_ArrayForEach (sandbox, json_get(reply.json, "sandboxes")) {
		switch_throw("kill", json_get_text(sandbox, "id", ""), &(struct error){ 0 });
		puts(json_get_text(sandbox, "name", ""));
	}
	return 0;
}

static int switch_main(const char *op, const struct argp *parser, int argc, char **argv)
{
	struct switch_options options = { 0 };
	struct error err;
	int status = 0;

	argp_parse(parser, argc, argv, 0, NULL, &options);
	for (int i = 0; i < options.name_count + options.all; i++) {
		if ((options.all ? all_kill(&err) : switch_throw(op, options.names[i], &err)) < 0) {
			complain("%s", err.message);
			status = EXIT_NO;
		}
	}
	return status;
}

static int kill_main(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "all", 'a', NULL, 0, "Kill every sandbox, and name them" }, { 0 }
	};
	static const struct argp parser = {
		options, option_read, "NAME...\n--all",
		"Latches a sandbox, kills all that is in it, and waits until it is empty."
	};

	return switch_main("kill", &parser, argc, argv);
}

static int freeze_main(int argc, char **argv)
{
	static const struct argp parser = { NULL, option_read, "NAME...",
					    "Stops every process of a sandbox until `thaw`." };

	return switch_main("freeze", &parser, argc, argv);
}

static int thaw_main(int argc, char **argv)
{
	static const struct argp parser = { NULL, option_read, "NAME...", "Lets a frozen sandbox go on." };

	return switch_main("thaw", &parser, argc, argv);
}

VERB(kill, "kill", "Kills a sandbox", 14, kill_main);
VERB(freeze, "freeze", "Stops a sandbox where it is", 15, freeze_main);
VERB(thaw, "thaw", "Lets a frozen sandbox go on", 16, thaw_main);
