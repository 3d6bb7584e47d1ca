/* Counts like records, and keeps the first of each kind as a line. */
#include "report/tally.h"

#include "base/cleanup.h"

#include <search.h>

static int row_compare(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return strcmp(buffer_text(&a->key), buffer_text(&b->key));
}

static void row_free(void *item)
{
	struct row *row = item;

	buffer_free(&row->key);
	buffer_free(&row->line);
	free(row);
}

uint64_t record_weight(const struct record *record)
{
	uint64_t count = record_is(record, "event") ? span_number(record->fields[FIELD_COUNT]) : 0;

	return count ? count : 1;
}

int tally_add(struct tally *tally, const struct buffer *key, const struct record *record, bool may_grow)
{
	struct row **found = (struct row **)tfind(&(struct row){ *key }, &tally->index, row_compare);
	uint64_t weight = record_weight(record);

	tally->total += weight;
	if (found || !may_grow) {
		*(found ? &(*found)->count : &tally->unlisted) += weight;
		return 0;
	}

	struct row *row = calloc(1, sizeof(*row));
	if (!row)
		return -ENOMEM;
	row->count = weight;
	buffer_add(&row->key, key->data, key->length);
	line_keep(&row->line, record);
	if (row->key.failed || row->line.failed || !tsearch(row, &tally->index, row_compare)) {
		row_free(row);
		return -ENOMEM;
	}
	*(tally->last ? &tally->last->next : &tally->first) = row;
	tally->last = row;
	tally->rows++;
	return 1;
}

void tally_free(struct tally *tally)
{
	tdestroy(tally->index, row_free);
}

void line_keep(struct buffer *out, const struct record *record)
{
	struct span rest = record->line, key, value;

	if (!record->has_others) {
		buffer_add(out, rest.at, rest.length);
		return;
	}
	for (char lead = '{'; span_next(&rest, &key, &value);) {
		if (span_is(key, "policy"))
			continue;
		buffer_add_byte(out, lead);
		buffer_add(out, key.at, key.length + 1 + value.length);
		lead = ',';
	}
	buffer_add_byte(out, '}');
}

struct record line_record(const struct buffer *line)
{
	struct record record;

	return record_parse(line->data, line->length, &record) ? record : (struct record){ 0 };
}
