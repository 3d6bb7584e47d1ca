/* Decides which records go, by age and by size. */
#include "audit/retention.h"

#include "audit/prune.h"
#include "audit/summary.h"
#include "base/cleanup.h"
#include "base/when.h"

#include <sys/param.h>

/* A sandbox that wrote more than one part in this many loses its own events before anyone else's go. */
#define FLOOD_SHARE 10

struct estate {
	int dir_fd;
	const struct audit_config *config;
	const struct signer *signer;
	uint64_t now_ns;
	struct segment_list list;
	size_t count; /* the packed segments, which lead the list */
	cJSON **summaries;
};

static void estate_free(struct estate *estate)
{
	for (size_t i = 0; i < estate->count; i++)
		cJSON_Delete(estate->summaries[i]);
	free((void *)estate->summaries);
	segment_list_free(&estate->list);
}

static int stepped(int r)
{
	return r < 0 ? r : 1;
}

/* Returns 1 if it had to make a summary, which is work enough for one step. */
static int estate_load(struct estate *estate)
{
	const struct segment_list *list = &estate->list;

	int r = segment_list(estate->dir_fd, &estate->list);
	if (r < 0)
		return r;
	estate->summaries = (cJSON **)calloc(list->count + 1, sizeof(cJSON *));
	if (!estate->summaries)
		return -ENOMEM;

	while (estate->count + 1 < list->count && list->items[estate->count].packed) {
		const struct segment *segment = &list->items[estate->count];
		cJSON *summary = summary_load(estate->dir_fd, segment);

		if (!summary)
			return stepped(
				summary_make(estate->dir_fd, segment->first, &estate->signer->key, NULL));
		estate->summaries[estate->count++] = summary;
	}
	return 0;
}

/* Whether the ordinary limits apply to a segment. A damaged one is left as evidence. */
static bool is_ordinary(const cJSON *summary)
{
	return !json_get_flag(summary, "expired") && !json_get_flag(summary, "vacant") &&
	       !json_get_flag(summary, "damaged");
}

static struct pruning pruning_for(const struct estate *estate, size_t index, const char *reason)
{
	return (struct pruning){ estate->dir_fd, estate->signer, estate->list.items[index].first, reason };
}

/* Whether a sandbox ended in a segment after `index`. Raises `*killed_ns` if it was killed there. */
static bool ends_later(const struct estate *estate, size_t index, const char *id, uint64_t *killed_ns)
{
	bool ended = false;

	for (size_t i = index + 1; i < estate->count; i++) {
		const cJSON *ends = json_get(estate->summaries[i], "ends");

		ended |= json_get(ends, id) != NULL;
		*killed_ns = MAX(*killed_ns, json_get_number(ends, id, 0) * NS_PER_MS);
	}
	return ended;
}

/* A sandbox that still runs may yet be killed, and its kill will then need its start. */
static void tenants_judge(const struct estate *estate, size_t index, struct survey *survey, cJSON *decision)
{
	cJSON *open = cJSON_AddObjectToObject(decision, "open");
	uint64_t oldest_ns = UINT64_MAX;

	for (struct tenant *tenant = survey->tenants; tenant; tenant = tenant->next) {
		uint64_t killed_ns = tenant->killed_ns;
		bool ended = tenant->ended || ends_later(estate, index, tenant->id, &killed_ns);
		uint64_t from_ns = killed_ns ? killed_ns : tenant->latest_ns;

		tenant->kept =
			(killed_ns || !ended) && from_ns + estate->config->keep_kills_ns > estate->now_ns;
		if (!tenant->kept)
			continue;
		oldest_ns = MIN(oldest_ns, from_ns);
		if (!killed_ns)
			cJSON_AddTrueToObject(open, tenant->id);
	}
	cJSON_AddTrueToObject(decision, "expired");
	if (oldest_ns != UINT64_MAX)
		json_set_number(decision, "oldest_kept_ms", oldest_ns / NS_PER_MS + 1);
}

/* With a `flooder`, thins that sandbox out of the segment. With NULL, expires the segment. */
static int segment_prune(const struct estate *estate, size_t index, const char *reason, const char *flooder)
{
	struct pruning pruning = pruning_for(estate, index, reason);
	auto_survey struct survey survey = { 0 };
	auto_json cJSON *decision = cJSON_CreateObject();

	pruning.sandbox_id = flooder;
	int r = survey_take(estate->dir_fd, pruning.segment, &estate->signer->key, &survey);
	if (r == 0 && !flooder)
		tenants_judge(estate, index, &survey, decision);
	if (r == 0)
		r = prune_segment(&pruning, &survey);
	/* The new summary says if it was damaged, and it is then left alone. */
	if (r == 0 || r == -EBADMSG)
		r = summary_make(estate->dir_fd, pruning.segment, &estate->signer->key, decision);
	return stepped(r);
}

static bool is_older(const struct estate *estate, size_t index, const char *key, uint64_t age_ns)
{
	uint64_t time_ms = json_get_number(estate->summaries[index], key, UINT64_MAX);

	return time_ms != UINT64_MAX && time_ms * NS_PER_MS + age_ns <= estate->now_ns;
}

static bool is_due(const struct estate *estate, size_t index)
{
	const cJSON *summary = estate->summaries[index], *open = json_get(summary, "open"), *sandbox;
	uint64_t killed_ns = 0;

	if (json_get_flag(summary, "damaged"))
		return false;
	if (is_ordinary(summary))
		return is_older(estate, index, "latest_ms", estate->config->keep_ns);
	cJSON_ArrayForEach (sandbox, open)
		if (ends_later(estate, index, sandbox->string, &killed_ns))
			return true;
	return is_older(estate, index, "oldest_kept_ms", estate->config->keep_kills_ns);
}

static int age_step(const struct estate *estate)
{
	for (size_t i = 0; i < estate->count; i++)
		if (is_due(estate, i))
			return segment_prune(estate, i, "age", NULL);
	return 0;
}

static int join_step(const struct estate *estate)
{
	for (size_t i = 1; i < estate->count; i++) {
		if (!json_get_flag(estate->summaries[i - 1], "vacant") ||
		    !json_get_flag(estate->summaries[i], "vacant"))
			continue;

		struct pruning pruning = pruning_for(
			estate, i,
			is_older(estate, i, "latest_ms", estate->config->keep_ns) ? "age" : "size");
		int r = prune_join(&pruning, estate->list.items[i - 1].first);
		if (r > 0)
			unlinkat(estate->dir_fd, segment_name(pruning.segment, SUMMARY_SUFFIX).text, 0);
		if (r != 0)
			return r;
	}
	return 0;
}

/* Adds up the heavy sandboxes' bytes in `totals`, and gives the heaviest if it has more than its share. */
static const char *flooder_find(const struct estate *estate, cJSON *totals)
{
	const cJSON *heaviest = NULL, *sandbox;
	double bytes = 0;

	for (size_t i = 0; i < estate->count; i++) {
		const cJSON *heavy = json_get(estate->summaries[i], "heavy");

		if (!is_ordinary(estate->summaries[i]))
			continue;
		bytes += (double)json_get_number(estate->summaries[i], "bytes", 0);
		cJSON_ArrayForEach (sandbox, heavy) {
			cJSON *total = cJSON_GetObjectItemCaseSensitive(totals, sandbox->string);

			if (!total && !(total = cJSON_AddNumberToObject(totals, sandbox->string, 0)))
				return NULL;
			total->valuedouble += sandbox->valuedouble;
			if (!heaviest || total->valuedouble > heaviest->valuedouble)
				heaviest = total;
		}
	}
	return heaviest && heaviest->valuedouble > bytes / FLOOD_SHARE ? heaviest->string : NULL;
}

static int size_step(const struct estate *estate)
{
	auto_json cJSON *totals = cJSON_CreateObject();
	uint64_t bytes = estate->config->rotate_bytes; /* what the open segment may come to */

	for (size_t i = 0; i < estate->count; i++)
		if (is_ordinary(estate->summaries[i]))
			bytes += estate->list.items[i].bytes;
	if (bytes <= estate->config->max_bytes)
		return 0;

	const char *flooder = flooder_find(estate, totals);
	for (size_t i = 0; i < estate->count; i++)
		if (is_ordinary(estate->summaries[i]) &&
		    (!flooder || json_get(json_get(estate->summaries[i], "heavy"), flooder)))
			return segment_prune(estate, i, "size", flooder);
	return 0;
}

int retention_step(int dir_fd, const struct audit_config *config, const struct signer *signer,
		   uint64_t now_ns)
{
	__attribute__((cleanup(estate_free))) struct estate estate = { dir_fd, config, signer, now_ns };

	int r = estate_load(&estate);
	if (r == 0)
		r = join_step(&estate);
	if (r == 0)
		r = age_step(&estate);
	return r == 0 ? size_step(&estate) : r;
}
