/* What `run` says on stderr when a sandbox has ended. */
#include "base/text.h"
#include "cli/launch.h"

#include <stdio.h>
#include <string.h>

#define LINES_SHOWN 8

static void member_add(struct buffer *out, const char *before, const cJSON *object, const char *key,
		       const char *after)
{
	const char *text = json_get_text(object, key, "");

	if (!text[0])
		return;
	buffer_add_text(out, before);
	text_add_visible(out, text);
	buffer_add_text(out, after);
}

static void denial_add(struct buffer *out, const cJSON *denial)
{
	uint64_t count = json_get_number(denial, "count", 1);

	member_add(out, "", denial, "op", " ");
	member_add(out, "", denial, "target", "");
	member_add(out, " (", denial, "host", ")");
	if (count > 1)
		buffer_add_format(out, " (%llu times)", (unsigned long long)count);
	if (strcmp(json_get_text(denial, "rule", ""), "default") == 0)
		buffer_add_text(out, ": no rule allows it");
	else
		member_add(out, ": ", denial, "rule", "");
	member_add(out, " at ", denial, "source", "");
	buffer_add_byte(out, '\n');
	member_add(out, "cordon:     ", denial, "fix", "\n");
}

/* Returns how many it left out. */
static size_t denials_add(struct buffer *out, const cJSON *denials, bool quiet, size_t *shown)
{
	const cJSON *denial;
	size_t left_out = 0;

	cJSON_ArrayForEach (denial, denials) {
		const char *verdict = json_get_text(denial, "verdict", "deny");

		if (json_get_flag(denial, "quiet") != quiet || strcmp(verdict, "kill") == 0)
			continue;
		if (*shown >= LINES_SHOWN) {
			left_out++;
			continue;
		}
		++*shown;
		buffer_add_format(out, "cordon: %s%s ", quiet ? "quietly " : "",
				  strcmp(verdict, "audit") == 0 ? "would have denied" : "denied");
		denial_add(out, denial);
	}
	return left_out;
}

static void kill_add(struct buffer *out, const cJSON *report)
{
	const char *reason = json_get_text(report, "reason", "");
	const cJSON *violation = json_get(report, "violation");

	member_add(out, "cordon: killed ", report, "sandbox", ": ");
	if (strcmp(reason, "operator") == 0) {
		buffer_add_text(out, "an operator asked\n");
	} else if (strcmp(reason, "timeout") == 0) {
		buffer_add_text(out, "it ran past resources.timeout\n");
	} else if (!violation) {
		buffer_add_text(out, "it was tripped, and the record will say why\n");
	} else {
		member_add(out, "", violation, "exe", " ");
		if (json_get_number(violation, "pid", 0))
			buffer_add_format(out, "(pid %u) ",
					  (unsigned int)json_get_number(violation, "pid", 0));
		buffer_add_text(out, "tried to ");
		denial_add(out, violation);
	}
}

void launch_summarize(const struct launch_result *result)
{
	const cJSON *report = result->report;
	const cJSON *denials = json_get(report, "denials");
	bool killed = json_get_flag(report, "killed");
	auto_buffer struct buffer out = { 0 };
	size_t shown = 0;

	size_t left_out = denials_add(&out, denials, false, &shown);
	if (result->status != 0 && !killed)
		left_out += denials_add(&out, denials, true, &shown);
	if (left_out)
		member_add(&out, "cordon: and more: `sudo cordon audit export --sandbox ", report,
			   "sandbox_id", "` lists them all\n");
	if (!denials && !killed)
		buffer_add_text(&out, "cordon: the daemon did not answer, so any denials are not shown here; "
				      "it will record them\n");
	if (killed)
		kill_add(&out, report);
	fputs(buffer_text(&out), stderr);
}
