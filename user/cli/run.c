/* cordon run */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/launch.h"
#include "cli/verb.h"
#include "sys/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
	OPTION_RESULT = 256,
	OPTION_READ,
	OPTION_WRITE,
	OPTION_ALLOW
};

struct run_options {
	struct launch_options launch;
	const char *result_path;
	cJSON *labels;
	/* Room for every argument, for --read, --write and --allow. */
	const char **additions[3];
	size_t addition_counts[3];
};

static error_t option_read(int key, char *argument, struct argp_state *state)
{
	struct run_options *options = state->input;
	struct error err;

	switch (key) {
	case 'p':
		options->launch.policy.source = argument;
		return 0;
	case 'n':
		options->launch.name = argument;
		return 0;
	case 'm':
		options->launch.policy.mode = argument;
		return 0;
	case 'u':
		options->launch.policy.user = argument;
		return 0;
	case 'l':
		if (label_add(&options->labels, argument, &err) < 0)
			argp_error(state, "%s", err.message);
		return 0;
	case OPTION_RESULT:
		options->result_path = argument;
		return 0;
	case OPTION_READ:
	case OPTION_WRITE:
	case OPTION_ALLOW:
		options->additions[key - OPTION_READ][options->addition_counts[key - OPTION_READ]++] =
			argument;
		return 0;
	case ARGP_KEY_ARG:
		options->launch.command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "there is no command to run");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	(const struct argp_option[]){
		{ "policy", 'p', "FILE|PRESET", 0, "The policy (default: coding)" },
		{ "name", 'n', "NAME", 0, "The sandbox's name" },
		{ "mode", 'm', "MODE", 0, "audit, deny or kill, in place of the policy's" },
		{ "user", 'u', "USER", 0, "Run as this user (root only)" },
		{ "label", 'l', "KEY=VALUE", 0, "Add a label to the record" },
		{ "read", OPTION_READ, "PATH", 0, "Also allow reading PATH" },
		{ "write", OPTION_WRITE, "PATH", 0, "Also allow writing PATH" },
		{ "allow", OPTION_ALLOW, "HOST[:PORT]", 0, "Also allow reaching HOST" },
		{ "result", OPTION_RESULT, "FILE", 0, "Write how it ended to FILE, as JSON" },
		{ 0 },
	},
	option_read,
	"[--] COMMAND [ARGUMENT...]",
	"Runs a command in a new sandbox.\vIt exits with the command's status; with 137 if cordon killed the "
	"sandbox, "
	"125 if cordon itself failed, and 126 or 127 if the command cannot be run.",
};

/*
 * The file was opened before the command ran, so no link that the command made can redirect this. Whatever
 * the command wrote to it goes, and if it put another file in its place the caller must not be left to read
 * that.
 */
static int result_write(int fd, const char *path, const cJSON *report, struct error *err)
{
	auto_buffer struct buffer text = { 0 };
	struct stat opened;
	struct stat named;

	json_add(&text, report);
	buffer_add_byte(&text, '\n');
	if (fstat(fd, &opened) < 0 || (S_ISREG(opened.st_mode) && ftruncate(fd, 0) < 0))
		return error_set(err, -errno, "cannot write %s", path);

	int r = text.failed ? -ENOMEM : file_write_all(fd, text.data, text.length);
	if (r < 0)
		return error_set(err, r, "cannot write %s", path);
	if (stat(path, &named) < 0 || named.st_ino != opened.st_ino || named.st_dev != opened.st_dev)
		return error_say(err, -ESTALE,
				 "%s was removed or replaced while the command ran: do not trust it", path);
	return 0;
}

/* An earlier sandbox may have left a symlink by that name. Those of /dev/stdout and its like are the
 * system's. */
static int result_open(const char *path)
{
	bool is_descriptor = text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/dev/std") ||
			     text_starts_with(path, "/proc/");

	return open(path,
		    O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY | (is_descriptor ? 0 : O_NOFOLLOW),
		    0666);
}

static int run_with(const struct run_options *options)
{
	const char *path = options->result_path;
	auto_close int result_fd = path ? result_open(path) : -1;
	struct launch_result result = { 0 };
	struct error err;

	if (path && result_fd < 0) {
		complain("cannot write %s: %s", path, errno == ELOOP ? "it is a symlink" : strerror(errno));
		return EXIT_CORDON;
	}
	if (launch(&options->launch, &err, &result) < 0) {
		complain("%s", err.message);
		result = (struct launch_result){ .status = EXIT_CORDON, .report = cJSON_CreateObject() };
		json_set_number(result.report, "status", EXIT_CORDON);
		json_set_text(result.report, "error", err.message);
	} else {
		launch_summarize(&result);
	}

	auto_json cJSON *report = result.report;
	if (path && result_write(result_fd, path, report, &err) < 0) {
		complain("%s", err.message);
		return EXIT_CORDON;
	}
	return launch_mirror(&result);
}

static int run_main(int argc, char **argv)
{
	auto_free const char **room = calloc(3 * (size_t)argc, sizeof(char *));
	struct run_options options = { 0 };

	if (!room)
		return EXIT_CORDON;
	for (size_t i = 0; i < ARRAY_SIZE(options.additions); i++)
		options.additions[i] = room + i * argc;
	argp_err_exit_status = EXIT_CORDON;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &options);

	auto_json cJSON *labels = options.labels;
	options.launch.labels = labels;
	options.launch.policy.read = options.additions[0];
	options.launch.policy.write = options.additions[1];
	options.launch.policy.allow = options.additions[2];
	return run_with(&options);
}

VERB(run, "run", "Runs a command in a new sandbox", 0, run_main);
