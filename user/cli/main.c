/* Finds the verb and runs it. */
#include "base/cleanup.h"
#include "base/error.h"
#include "cli/verb.h"

#include <fcntl.h>
#include <string.h>

extern const struct verb *const verbs_begin[] __asm__("__start_verbs");
extern const struct verb *const verbs_end[] __asm__("__stop_verbs");

static const struct verb *verb_find(const char *name)
{
	for (const struct verb *const *row = verbs_begin; row < verbs_end; row++)
		if (strcmp((*row)->name, name) == 0)
			return *row;
	return NULL;
}

static void help_print(FILE *out)
{
	fputs("Usage: cordon VERB [OPTION...]\n"
	      "Confines an agent to its policy, shows what it does, and kills it when it crosses a line.\n\n",
	      out);
	for (int order = 0; order < 100; order++)
		for (const struct verb *const *row = verbs_begin; row < verbs_end; row++)
			if ((*row)->order == order && (*row)->summary)
				fprintf(out, "  %-10s %s\n", (*row)->name, (*row)->summary);
	fputs("\n`cordon VERB --help` gives a verb's options.\n", out);
}

static error_t json_option_read(int key, char *argument, struct argp_state *state)
{
	*(bool *)state->input |= key == 'j';
	return key == 'j' ? 0 : ARGP_ERR_UNKNOWN;
}

bool verb_wants_json(int argc, char **argv, const char *description)
{
	static const struct argp_option options[] = { { "json", 'j', NULL, 0, "Print JSON" }, { 0 } };
	bool json = false;

	argp_parse(&(struct argp){ options, json_option_read, NULL, description }, argc, argv, 0, NULL,
		   &json);
	return json;
}

bool verb_may_colour(void)
{
	const char *refusal = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(refusal && refusal[0]) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static int verb_run(const struct verb *verb, int argc, char **argv)
{
	char title[64];

	snprintf(title, sizeof(title), "cordon %s", verb->name);
	argv[0] = title;
	argp_err_exit_status = EXIT_USAGE;

	int status = verb->main(argc, argv);
	if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
		complain("cannot write the output: %s", strerror(errno));
		return EXIT_NO;
	}
	return status;
}

/* A closed stdio number would go to the next file opened. The stand-ins close again at an exec. */
static void stdio_reserve(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return;
}

int main(int argc, char **argv)
{
	stdio_reserve();
	if (strcmp(program_invocation_short_name, "srt") == 0 && verb_find("srt"))
		return verb_run(verb_find("srt"), argc, argv);

	const char *word = argc > 1 ? argv[1] : "help";
	if (argc == 3 && strcmp(word, "help") == 0 && verb_find(argv[2]))
		return verb_run(verb_find(argv[2]), 2, (char *[]){ argv[2], "--help", NULL });
	if (strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
		help_print(stdout);
		return 0;
	}

	const struct verb *verb = verb_find(strcmp(word, "--version") == 0 ? "version" : word);
	if (!verb) {
		complain("there is no verb \"%s\"", word);
		help_print(stderr);
		return EXIT_USAGE;
	}
	return verb_run(verb, argc - 1, argv + 1);
}
