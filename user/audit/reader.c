/* Streams the records that pass a filter. */
#include "audit/reader.h"

#include "audit/segment.h"
#include "audit/shared_policy.h"
#include "base/cleanup.h"

#include <inttypes.h>

#define PROGRESS_LINES 8192

struct reading {
	int dir_fd;
	const struct audit_filter *filter;
	audit_record_handler *each;
	void *context;
	struct segment_list list;
	uint64_t done_bytes;
	struct shared_policies policies;
	struct buffer scratch;
	struct buffer hostname;
	uint64_t damaged;
	struct error damage; /* the first */
};

static void reading_free(struct reading *reading)
{
	close_fd(&reading->dir_fd);
	segment_list_free(&reading->list);
	shared_policies_free(&reading->policies);
	buffer_free(&reading->scratch);
	buffer_free(&reading->hostname);
}

static bool list_has(const char *list, const char *word, size_t length)
{
	for (const char *end;; list = end + 1) {
		end = strchrnul(list, ',');
		if ((size_t)(end - list) == length && memcmp(list, word, length) == 0)
			return true;
		if (!*end)
			return false;
	}
}

int audit_filter_check(const struct audit_filter *filter, struct error *err)
{
	for (const char *word = filter->verdicts, *end; word; word = *end ? end + 1 : NULL) {
		end = strchrnul(word, ',');
		if (!list_has("allow,deny,audit,kill", word, end - word))
			return error_say(err, -EINVAL,
					 "\"%.*s\" is not a verdict: use allow, deny, audit or kill",
					 (int)(end - word), word);
	}
	if (filter->until_ns && filter->since_ns >= filter->until_ns)
		return error_say(err, -EINVAL, "the period is empty: `since` must be before `until`");
	return 0;
}

static bool has_label(struct span labels, const char *wanted, struct buffer *scratch)
{
	for (struct span key, value; span_next(&labels, &key, &value);) {
		if (strcmp(span_text(scratch, key), wanted) == 0)
			return true;
		buffer_add_byte(scratch, '=');
		span_add_text(scratch, value);
		if (strcmp(buffer_text(scratch), wanted) == 0)
			return true;
	}
	return false;
}

bool audit_filter_selects(const struct audit_filter *filter, const struct record *record,
			  struct buffer *scratch)
{
	struct span name = record->fields[FIELD_SANDBOX];

	if (filter->sandbox && !span_is(record->fields[FIELD_SANDBOX_ID], filter->sandbox) &&
	    (!name.length || strcmp(span_text(scratch, name), filter->sandbox) != 0))
		return false;
	for (const char *const *label = filter->labels; label && *label; label++)
		if (!has_label(record->fields[FIELD_LABELS], *label, scratch))
			return false;
	return true;
}

int audit_filter_place(const struct audit_filter *filter, const struct record *record)
{
	if (!filter->since_ns && !filter->until_ns)
		return 0;

	/* Records keep microseconds. */
	uint64_t time_ns = record_time_ns(record);
	if (time_ns / 1000 < filter->since_ns / 1000)
		return -1;
	return filter->until_ns && time_ns >= filter->until_ns;
}

static bool filter_passes(const struct audit_filter *filter, const struct record *record,
			  struct buffer *scratch)
{
	struct span verdict = record->fields[FIELD_VERDICT];

	if (filter->verdicts &&
	    (!span_is_text(verdict) || !list_has(filter->verdicts, verdict.at + 1, verdict.length - 2)))
		return false;
	return audit_filter_selects(filter, record, scratch) && audit_filter_place(filter, record) == 0;
}

void audit_progress_note(const struct audit_progress *progress, const struct segment_reader *reader,
			 uint64_t earlier_bytes, uint64_t total_bytes)
{
	if (progress->report && reader->number % PROGRESS_LINES == 1)
		progress->report(progress->context, earlier_bytes + segment_offset(reader), total_bytes);
}

static void damage_note(struct reading *reading, const struct segment_reader *reader, uint64_t line)
{
	if (!reading->damaged++)
		error_say(&reading->damage, -EBADMSG, "line %" PRIu64 " of %s", line, reader->name.text);
}

static void hostname_carry(struct buffer *hostname, bool opens_segment, struct record *record)
{
	if (opens_segment) {
		struct span given = record_get(record, "hostname");

		buffer_clear(hostname);
		buffer_add(hostname, given.at, span_is_text(given) ? given.length : 0);
	}
	record->hostname = (struct span){ hostname->data, hostname->length };
}

static int segment_read(struct reading *reading, uint64_t first, struct error *err)
{
	auto_segment_reader struct segment_reader reader = { 0 };
	struct record record;
	struct span line;

	/* Retention may have taken it since the folder was listed. */
	int r = segment_open(reading->dir_fd, first, &reader);
	if (r < 0)
		return r == -ENOENT ? 0 : error_set(err, r, "cannot open %s", reader.name.text);

	while ((r = segment_next(&reader, &line)) > 0) {
		audit_progress_note(&reading->filter->progress, &reader, reading->done_bytes,
				    reading->list.bytes);
		if (!record_parse(line.at, line.length, &record)) {
			damage_note(reading, &reader, reader.number);
			continue;
		}
		if (segment_format_check(&reader, &record, err) < 0)
			return -EPROTONOSUPPORT;
		hostname_carry(&reading->hostname, reader.number == 1, &record);
		shared_policies_note(&reading->policies, &record);
		if (!filter_passes(reading->filter, &record, &reading->scratch))
			continue;
		shared_policies_fill(&reading->policies, &record);
		r = reading->each(reading->context, &record);
		if (r != 0)
			return r;
	}
	if (r == -EBADMSG)
		damage_note(reading, &reader, reader.number + 1);
	return r < 0 && r != -EBADMSG ? error_set(err, r, "cannot read %s", reader.name.text) : 0;
}

/* Whether all that came before a segment is older than `since_ns`. */
static bool opens_before(int dir_fd, uint64_t first, uint64_t since_ns)
{
	auto_segment_reader struct segment_reader reader = { 0 };
	struct record record;
	struct span line;

	return segment_open(dir_fd, first, &reader) == 0 && segment_next(&reader, &line) > 0 &&
	       record_parse(line.at, line.length, &record) && record_is(&record, "segment") &&
	       record_time_ns(&record) / 1000 < since_ns / 1000;
}

int audit_read_records(const char *dir, const struct audit_filter *filter, audit_record_handler *each,
		       void *context, struct error *err)
{
	static const struct audit_filter any;
	__attribute__((cleanup(reading_free))) struct reading reading = { segment_folder_open(dir, err),
									  filter ? filter : &any, each,
									  context };
	const struct segment_list *list = &reading.list;
	uint64_t since_ns = reading.filter->since_ns;

	if (reading.dir_fd < 0)
		return reading.dir_fd;
	int r = segment_list(reading.dir_fd, &reading.list);
	if (r < 0)
		return error_set(err, r, "cannot list %s", dir);
	if (!list->count)
		return error_say(err, -ENOENT, "there is no record in %s", dir);

	for (size_t i = 0; r == 0 && i < list->count; reading.done_bytes += list->items[i++].bytes)
		if (!since_ns || i + 1 == list->count ||
		    !opens_before(reading.dir_fd, list->items[i + 1].first, since_ns))
			r = segment_read(&reading, list->items[i].first, err);
	if (r == 0 && reading.damaged)
		return error_say(err, -EBADMSG,
				 "passed over %" PRIu64
				 " damaged line%s, from %s: `cordon audit verify` says more",
				 reading.damaged, reading.damaged == 1 ? "" : "s", reading.damage.message);
	return r;
}

struct line_handler {
	int (*each)(void *context, const char *line, size_t length);
	void *context;
};

static int line_hand(void *context, const struct record *record)
{
	const struct line_handler *handler = context;

	return handler->each(handler->context, record->line.at, record->line.length);
}

int audit_read(const char *dir, const struct audit_filter *filter,
	       int (*each)(void *context, const char *line, size_t length), void *context, struct error *err)
{
	return audit_read_records(dir, filter, line_hand, &(struct line_handler){ each, context }, err);
}
