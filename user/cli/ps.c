/* cordon ps */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/connection.h"
#include "cli/verb.h"

#include <string.h>

#define COMMAND_SHOWN_BYTES 60

enum {
	NAME,
	ID,
	STATE,
	USER,
	POLICY,
	MODE,
	PROCESSES,
	MEMORY,
	CPU,
	DENIALS,
	SENSITIVE,
	UP,
	COMMAND,
	COLUMNS
};

static const char *const titles[COLUMNS] = {
	"NAME",	  "ID",	 "STATE",  "USER",	"POLICY", "MODE",    "PROCS",
	"MEMORY", "CPU", "DENIED", "SENSITIVE", "UP",	  "COMMAND",
};

static void size_add(struct buffer *out, uint64_t bytes)
{
	static const char units[] = "KMGTP";
	double size = (double)bytes / 1024;
	size_t unit = 0;

	for (; size >= 1024 && units[unit + 1]; unit++)
		size /= 1024;
	buffer_add_format(out, size < 10 ? "%.1f%cB" : "%.0f%cB", size, units[unit]);
}

static void span_add(struct buffer *out, uint64_t ms)
{
	unsigned long s = ms / 1000;

	if (s < 60)
		buffer_add_format(out, "%.1fs", (double)ms / 1000);
	else if (s < 3600)
		buffer_add_format(out, "%lum%02lus", s / 60, s % 60);
	else
		buffer_add_format(out, "%luh%02lum", s / 3600, s / 60 % 60);
}

static void gauge_add(struct buffer *out, const cJSON *sandbox, const char *key,
		      void (*add)(struct buffer *, uint64_t))
{
	uint64_t limit = json_get_number(json_get(sandbox, "limits"), key, 0);

	add(out, json_get_number(json_get(sandbox, "usage"), key, 0));
	if (limit) {
		buffer_add_byte(out, '/');
		add(out, limit);
	}
}

static void words_add(struct buffer *out, const cJSON *words, char between)
{
	const cJSON *word;

	cJSON_ArrayForEach (word, words) {
		text_add_visible(out, cJSON_IsString(word) ? word->valuestring : "");
		if (word->next)
			buffer_add_byte(out, between);
	}
	if (out->length <= COMMAND_SHOWN_BYTES)
		return;
	out->length = COMMAND_SHOWN_BYTES;
	while ((out->data[out->length] & 0xc0) == 0x80)
		out->length--;
	buffer_add_text(out, "...");
}

static void row_fill(struct buffer row[COLUMNS], const cJSON *sandbox)
{
	static const char *const keys[] = { "name", "id", "state", "user", "policy", "mode" };
	const cJSON *usage = json_get(sandbox, "usage");

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *text = json_get_text(sandbox, keys[i], "");

		text_add_visible(&row[i], i == POLICY ? basename(text) : text);
	}
	gauge_add(&row[PROCESSES], sandbox, "processes", buffer_add_number);
	gauge_add(&row[MEMORY], sandbox, "memory_bytes", size_add);
	span_add(&row[CPU], json_get_number(usage, "cpu_ms", 0));
	buffer_add_number(&row[DENIALS], json_get_number(sandbox, "denials", 0));
	words_add(&row[SENSITIVE], json_get(sandbox, "sensitive"), ',');
	span_add(&row[UP], json_get_number(usage, "duration_ms", 0));
	words_add(&row[COMMAND], json_get(sandbox, "command"), ' ');
}

static size_t width_of(const struct buffer *cell)
{
	size_t width = 0;

	for (size_t i = 0; i < cell->length; i++)
		width += (cell->data[i] & 0xc0) != 0x80;
	return width ? width : 1;
}

static int table_print(const cJSON *sandboxes)
{
	size_t count = (size_t)COLUMNS * (cJSON_GetArraySize(sandboxes) + 1);
	auto_free struct buffer *cells = calloc(count, sizeof(*cells));
	size_t widths[COLUMNS] = { 0 };
	const cJSON *sandbox;
	size_t at = 0;

	if (!cells)
		return EXIT_NO;
	for (size_t i = 0; i < COLUMNS; i++)
		buffer_add_text(&cells[i], titles[i]);
	cJSON_ArrayForEach (sandbox, sandboxes)
		row_fill(&cells[at += COLUMNS], sandbox);
	for (size_t i = 0; i < count; i++)
		if (width_of(&cells[i]) > widths[i % COLUMNS])
			widths[i % COLUMNS] = width_of(&cells[i]);
	for (size_t i = 0; i < count; i++) {
		fputs(cells[i].length ? cells[i].data : "-", stdout);
		if (i % COLUMNS == COMMAND)
			putchar('\n');
		else
			printf("%*s", (int)(widths[i % COLUMNS] - width_of(&cells[i]) + 2), "");
		buffer_free(&cells[i]);
	}
	return 0;
}

static int ps_main(int argc, char **argv)
{
	auto_json cJSON *request = connection_request_new("list", NULL);
	auto_message struct message reply = { 0 };
	bool json = verb_wants_json(argc, argv, "Lists the sandboxes, with their usage and denials.");
	struct error err;

	if (connection_ask(request, &err, &reply) < 0) {
		complain("%s", err.message);
		return EXIT_NO;
	}
	if (!json)
		return table_print(json_get(reply.json, "sandboxes"));
	json_print(json_get(reply.json, "sandboxes"));
	return 0;
}

VERB(ps, "ps", "Lists the sandboxes", 10, ps_main);
