/* Reads a closed segment to learn which sandboxes are in it, how much each wrote, and how each ended. */
#include "audit/survey.h"

#include "audit/segment.h"
#include "base/cleanup.h"

#include <search.h>
#include <sys/param.h>

static bool is_sound(const struct record *record, const struct link *before, const struct digest *key)
{
	bool pruned = record_is(record, "pruned");
	struct digest signer, head;

	if (chain_first_seq(record) != before->seq + 1 || (!pruned && !chain_follows(record, &before->hash)))
		return false;
	if (!pruned && !record_is(record, "checkpoint"))
		return true;
	return signature_check(record, &signer) && digest_equal(&signer, key) &&
	       digest_from_span(record_get(record, "head"), &head) && digest_equal(&head, &before->hash);
}

int survey_walk(int dir_fd, uint64_t first, const struct digest *key, survey_visitor *visit, void *context)
{
	auto_segment_reader struct segment_reader reader = { 0 };
	struct survey_line line = { .after.seq = first - 1 };
	struct record *record = &line.record;

	int r = segment_open(dir_fd, first, &reader);
	while (r >= 0 && (r = segment_next(&reader, &line.text)) > 0) {
		line.before = line.after;
		line.sound = record_parse(line.text.at, line.text.length, record) &&
			     chain_head_after(record, &line.after.hash);
		if (line.sound && reader.number == 1)
			digest_from_span(record_get(record, "head"), &line.before.hash);
		if (line.sound) {
			line.after.seq = record->seq;
			line.sound = is_sound(record, &line.before, key);
		}
		r = visit(context, &line);
	}
	return r;
}

static int id_compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static bool id_read(const struct record *record, struct tenant *ret_tenant)
{
	struct span id = record->fields[FIELD_SANDBOX_ID];

	if (!span_is_text(id))
		return false;
	*(char *)mempcpy(ret_tenant->id, id.at + 1, MIN(id.length - 2, sizeof(ret_tenant->id) - 1)) = '\0';
	return true;
}

struct tenant *survey_find(const struct survey *survey, const struct record *record)
{
	struct tenant wanted;
	struct tenant **found = id_read(record, &wanted) ? tfind(&wanted, &survey->index, id_compare) : NULL;

	return found ? *found : NULL;
}

bool survey_is_plain_event(const struct record *record)
{
	return record_is(record, "event") && !record_is_kill(record) &&
	       !span_is(record->fields[FIELD_OP], "label");
}

static struct tenant *tenant_add(struct survey *survey, const struct record *record)
{
	auto_free struct tenant *tenant = calloc(1, sizeof(*tenant));

	if (!tenant || !id_read(record, tenant) || !tsearch(tenant, &survey->index, id_compare))
		return NULL;
	tenant->next = survey->tenants;
	survey->tenants = tenant;
	return take_ptr(&tenant);
}

static int line_note(void *context, const struct survey_line *line)
{
	const struct record *record = &line->record;
	struct survey *survey = context;

	survey->vacant = !survey->bytes && line->sound && record_is(record, "pruned");
	survey->bytes += line->text.length + 1;
	if (!line->sound)
		return 0;

	uint64_t time_ns = record_time_ns(record);
	/* A header's time is never set back, and a checkpoint may come long after the records that it signs.
	 */
	if (!record_is(record, "segment") && (!record_is(record, "checkpoint") || !survey->latest_ns))
		survey->latest_ns = MAX(survey->latest_ns, time_ns);
	if (!span_is_text(record->fields[FIELD_SANDBOX_ID]))
		return 0;

	struct tenant *tenant = survey_find(survey, record);
	if (!tenant && !(tenant = tenant_add(survey, record)))
		return -ENOMEM;
	tenant->latest_ns = MAX(tenant->latest_ns, time_ns);
	tenant->started |= record_is(record, "start");
	tenant->ended |= record_is(record, "end");
	if (record_is_kill(record))
		tenant->killed_ns = time_ns;
	if (survey_is_plain_event(record)) {
		tenant->events++;
		tenant->event_bytes += line->text.length + 1;
	}
	return 0;
}

int survey_take(int dir_fd, uint64_t first, const struct digest *key, struct survey *survey)
{
	return survey_walk(dir_fd, first, key, line_note, survey);
}

void survey_free(struct survey *survey)
{
	tdestroy(survey->index, free);
	*survey = (struct survey){ 0 };
}
