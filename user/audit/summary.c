/* What retention needs to know of a packed segment, cached in a small file beside it. */
#include "audit/summary.h"

#include "base/when.h"
#include "sys/file.h"

#include <errno.h>
#include <sys/stat.h>

#define SUMMARY_MAX_BYTES (16U << 20)
#define HEAVY_SHARE 32

cJSON *summary_load(int dir_fd, const struct segment *segment)
{
	auto_buffer struct buffer text = { 0 };

	if (file_read(dir_fd, segment_name(segment->first, SUMMARY_SUFFIX).text, SUMMARY_MAX_BYTES, &text) <
	    0)
		return NULL;

	cJSON *summary = cJSON_Parse(text.data);
	if (json_get_number(summary, "file_bytes", UINT64_MAX) == segment->bytes)
		return summary;
	cJSON_Delete(summary);
	return NULL;
}

static uint64_t thinnable_bytes(const struct tenant *tenant)
{
	uint64_t staying = tenant->killed_ns ? KILL_CONTEXT_EVENTS : 0;

	return tenant->events > staying ? tenant->event_bytes / tenant->events * (tenant->events - staying)
					: 0;
}

static bool survey_describe(const struct survey *survey, cJSON *summary)
{
	cJSON *heavy = cJSON_AddObjectToObject(summary, "heavy");
	cJSON *ends = cJSON_AddObjectToObject(summary, "ends");

	json_set_number(summary, "bytes", survey->bytes);
	json_set_number(summary, "latest_ms", survey->latest_ns / NS_PER_MS);
	cJSON_AddBoolToObject(summary, "vacant", survey->vacant);
	for (const struct tenant *tenant = survey->tenants; tenant; tenant = tenant->next) {
		if (thinnable_bytes(tenant) > survey->bytes / HEAVY_SHARE)
			json_set_number(heavy, tenant->id, thinnable_bytes(tenant));
		if (!tenant->started && (tenant->ended || tenant->killed_ns))
			json_set_number(ends, tenant->id, tenant->killed_ns / NS_PER_MS);
	}
	return heavy && ends;
}

int summary_make(int dir_fd, uint64_t first, const struct digest *key, const cJSON *decision)
{
	auto_json cJSON *summary = decision ? cJSON_Duplicate(decision, true) : cJSON_CreateObject();
	auto_survey struct survey survey = { 0 };
	auto_buffer struct buffer text = { 0 };
	struct stat status;

	if (fstatat(dir_fd, segment_name(first, SEGMENT_PACKED).text, &status, 0) < 0)
		return -errno;

	int r = survey_take(dir_fd, first, key, &survey);
	if (r < 0 && r != -EBADMSG)
		return r;
	if (!survey_describe(&survey, summary))
		return -ENOMEM;
	cJSON_AddBoolToObject(summary, "damaged", r == -EBADMSG);
	json_set_number(summary, "file_bytes", status.st_size);
	json_add(&text, summary);
	return file_replace(dir_fd, segment_name(first, SUMMARY_SUFFIX).text, 0600, &text);
}
