/* Picks from the record what a page that has just opened should show. */
#include "web/history.h"

#include "audit/reader.h"
#include "base/cleanup.h"

#define KEPT_LINES 3000

enum kind {
	KIND_ALLOWED,
	KIND_PROGRAM,
	KIND_DENIED,
	KIND_LANDMARK,
	KINDS
};

struct kept {
	uint64_t seq;
	uint64_t time_ns;
	struct buffer line;
};

/* The newest lines of one kind: those numbered from `first` up to `end`. */
struct tail {
	struct kept lines[KEPT_LINES];
	size_t first;
	size_t end;
};

struct picking {
	struct history *history;
	struct tail tails[KINDS];
};

void history_add_record(struct buffer *out, const struct record *record)
{
	static const char *const keys[] = { "source", "mode", "resources" };
	struct span policy = record_is(record, "event") ? (struct span){ 0 } : record_get(record, "policy");
	const char *rest = record->line.at;

	if (policy.length && policy.at[0] == '{') {
		buffer_add(out, rest, policy.at - rest);
		buffer_add_text(out, "{\"abridged\":true");
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			struct span value = span_get(policy, keys[i]);

			if (!value.length)
				continue;
			member_add_key(out, keys[i]);
			buffer_add(out, value.at, value.length);
		}
		rest = policy.at + policy.length - 1;
	}
	buffer_add(out, rest, record->line.at + record->line.length - rest);
	buffer_add_byte(out, '\n');
}

static enum kind kind_of(const struct record *record)
{
	if (!record_is(record, "event") || record_is_kill(record))
		return KIND_LANDMARK;
	if (!span_is(record->fields[FIELD_VERDICT], "allow"))
		return KIND_DENIED;
	return span_is(record->fields[FIELD_OP], "exec") ? KIND_PROGRAM : KIND_ALLOWED;
}

static int record_keep(void *context, const struct record *record)
{
	struct picking *picking = context;
	struct history *history = picking->history;

	history->last_seq = record->seq;
	if (record->seq <= history->after_seq || record_is(record, "checkpoint"))
		return 0;

	enum kind kind = kind_of(record);
	struct tail *tail = &picking->tails[kind];
	struct kept *kept = &tail->lines[tail->end++ % KEPT_LINES];
	if (tail->end > KEPT_LINES) {
		tail->first++;
		history->omitted++;
		if (kind == KIND_DENIED)
			history->since_ns = kept->time_ns;
	}
	kept->seq = record->seq;
	kept->time_ns = kind == KIND_DENIED ? record_time_ns(record) : 0;
	buffer_clear(&kept->line);
	history_add_record(&kept->line, record);
	return 0;
}

static struct kept *tail_head(struct tail *tail)
{
	return &tail->lines[tail->first % KEPT_LINES];
}

static struct kept *oldest_take(struct picking *picking)
{
	struct tail *oldest = NULL;

	for (struct tail *tail = picking->tails; tail < picking->tails + KINDS; tail++)
		if (tail->first < tail->end && (!oldest || tail_head(tail)->seq < tail_head(oldest)->seq))
			oldest = tail;
	return oldest ? &oldest->lines[oldest->first++ % KEPT_LINES] : NULL;
}

int history_read(const char *dir, struct history *history, struct buffer *out, struct error *err)
{
	const struct audit_filter filter = { .since_ns = history->since_ns };
	auto_free struct picking *picking = calloc(1, sizeof(*picking));

	if (!picking)
		return error_set(err, -ENOMEM, "cannot read the record");
	picking->history = history;

	int r = audit_read_records(dir, &filter, record_keep, picking, err);
	for (struct kept *kept; (kept = oldest_take(picking));) {
		out->failed |= kept->line.failed;
		buffer_add(out, kept->line.data, kept->line.length);
		buffer_free(&kept->line);
	}
	return r;
}
