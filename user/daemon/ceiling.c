/* Lowers the limits of a cgroup that is someone else's, and gives them back. */
#include "daemon/ceiling.h"

#include "base/cleanup.h"
#include "daemon/limits.h"
#include "daemon/store.h"
#include "sys/file.h"

#include <inttypes.h>
#include <string.h>

/* A sandbox's fact: for each file, its owner's text ("own") and the text that cordon left there ("set"). */
#define CEILINGS "ceilings"
#define SETTING_BYTES_MAX 256

static uint64_t ceiling_parse(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);
	uint64_t period = strtoull(end, NULL, 10);

	if (end == text)
		return UNLIMITED;
	return period ? value * CPU_PERIOD_US / period : value;
}

uint64_t ceiling_read(int cgroup_fd, const char *file)
{
	auto_buffer struct buffer text = { 0 };

	file_read(cgroup_fd, file, SETTING_BYTES_MAX, &text);
	return ceiling_parse(buffer_text(&text));
}

static int ceiling_set(int cgroup_fd, const char *file, uint64_t value, const char *own)
{
	if (value >= ceiling_parse(own))
		return file_set(cgroup_fd, file, "%s", own);
	if (strcmp(file, "cpu.max") == 0)
		return file_set(cgroup_fd, file, "%" PRIu64 " %d", value, CPU_PERIOD_US);
	return file_set(cgroup_fd, file, "%" PRIu64, value);
}

static int ceiling_note(struct sandbox *sandbox, const char *file, uint64_t value, const char *own)
{
	cJSON *all = (cJSON *)json_get(sandbox->facts, CEILINGS);
	auto_buffer struct buffer set = { 0 };
	auto_json cJSON *entry = cJSON_CreateObject();

	/* The kernel rounds what it is given. */
	file_read(sandbox->cgroup_fd, file, SETTING_BYTES_MAX, &set);
	json_set_text(entry, "own", own);
	json_set_text(entry, "set", buffer_text(&set));
	json_set_number(entry, "value", value == UNLIMITED ? 0 : value);

	all = all ? all : cJSON_AddObjectToObject(sandbox->facts, CEILINGS);
	cJSON_DeleteItemFromObjectCaseSensitive(all, file);
	if (value != UNLIMITED && !cJSON_AddItemToObject(all, file, take_ptr(&entry)))
		return -ENOMEM;
	return store_save(sandbox, &(struct error){ 0 });
}

int ceiling_impose(struct sandbox *sandbox, const char *file, uint64_t value)
{
	const cJSON *entry = json_get(json_get(sandbox->facts, CEILINGS), file);
	auto_buffer struct buffer now = { 0 };

	if (!entry && value == UNLIMITED)
		return 0;

	int r = file_read(sandbox->cgroup_fd, file, SETTING_BYTES_MAX, &now);
	if (r < 0)
		return value == UNLIMITED ? 0 : r;

	bool untouched = entry && strcmp(json_get_text(entry, "set", ""), buffer_text(&now)) == 0;
	if (untouched && json_get_number(entry, "value", 0) == value)
		return 0;

	const char *own = untouched ? json_get_text(entry, "own", "max") : buffer_text(&now);
	r = ceiling_set(sandbox->cgroup_fd, file, value, own);
	return r < 0 ? r : ceiling_note(sandbox, file, value, own);
}

static void ceilings_release(struct sandbox *sandbox, bool ended)
{
	const cJSON *entry;

	cJSON_ArrayForEach (entry, json_get(sandbox->facts, CEILINGS)) {
		auto_buffer struct buffer now = { 0 };

		if (ended && file_read(sandbox->cgroup_fd, entry->string, SETTING_BYTES_MAX, &now) == 0 &&
		    strcmp(json_get_text(entry, "set", ""), buffer_text(&now)) == 0)
			file_set(sandbox->cgroup_fd, entry->string, "%s", json_get_text(entry, "own", "max"));
	}
}

/* systemd writes a unit's own limits again at each daemon-reload. */
static void ceilings_tick(struct daemon *daemon)
{
	struct sandbox *sandbox;

	sandbox_each (sandbox, daemon)
		if (json_get(sandbox->facts, CEILINGS))
			limits_apply(sandbox, &sandbox->regime.rulebook->resources, NULL,
				     &(struct error){ 0 });
}

SERVICE(ceilings, .release = ceilings_release, .tick = ceilings_tick);
