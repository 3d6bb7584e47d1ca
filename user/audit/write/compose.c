/* Spells what the daemon reports as the members of an open record. */
#include "audit/write/compose.h"

#include "audit/format/record.h"

#include "base/text.h"

/* Leaves room for a shared policy, the hash and `omitted`. */
#define MEMBERS_MAX_BYTES (RECORD_MAX_BYTES - (1U << 20))
#define OMITTED_MAX_BYTES 4096
#define LABELS_MAX_BYTES (64U << 10)

static void line_cut(struct buffer *line, size_t length)
{
	line->length = length;
	buffer_add_text(line, "");
}

void compose_subject(struct buffer *line, const struct audit_subject *subject)
{
	if (!subject)
		return;
	member_add_text(line, "sandbox", subject->name);
	member_add_text(line, "sandbox_id", subject->id);
	if (!subject->labels || !subject->labels->child)
		return;

	size_t before = line->length;
	member_add_key(line, "labels");
	json_add(line, subject->labels);
	if (line->length - before > LABELS_MAX_BYTES) {
		line_cut(line, before);
		buffer_add_text(line, ",\"labels\":{\"omitted\":\"too long\"}");
	}
}

void series_text_free(struct series_text *text)
{
	buffer_free(&text->subject);
	buffer_free(&text->verdict);
}

static void compose_verdict(struct buffer *line, const struct audit_event *event)
{
	member_add_text(line, "verdict", event->verdict);
	member_add_text(line, "rule", event->rule);
	member_add_text(line, "source", event->source);
	member_add_number(line, "pid", event->pid);
	member_add_number(line, "ppid", event->ppid);
	member_add_number(line, "uid", event->uid);
	member_add_text(line, "exe", event->exe);
	member_add_text(line, "to", event->to);
	member_add_text(line, "host", event->host);
	member_add_text(line, "fix", event->fix);
}

static void series_begin(struct series_text *text, const struct audit_subject *subject,
			 const struct audit_event *event)
{
	buffer_clear(&text->subject);
	buffer_clear(&text->verdict);
	compose_subject(&text->subject, subject);
	compose_verdict(&text->verdict, event);
	text->series = text->subject.failed || text->verdict.failed ? 0 : event->series;
}

void compose_event(struct buffer *line, const struct audit_subject *subject, const struct audit_event *event,
		   struct series_text *last)
{
	if (!event->series || event->series != last->series)
		series_begin(last, subject, event);
	line->failed |= last->subject.failed || last->verdict.failed;
	buffer_add(line, last->subject.data, last->subject.length);
	member_add_text(line, "op", event->op);
	member_add_text(line, "target", event->target);
	buffer_add(line, last->verdict.data, last->verdict.length);
	if (event->count > 1)
		member_add_number(line, "count", event->count);
	if (event->agent)
		buffer_add_text(line, ",\"agent\":true");
	if (event->quiet)
		buffer_add_text(line, ",\"quiet\":true");
	if (event->extra)
		compose_members(line, event->extra, NULL);
}

static bool is_reserved(const char *key)
{
	for (enum field field = 0; field <= FIELD_POLICY_SEQ; field++)
		if (strcmp(key, record_field_name(field)) == 0)
			return true;
	return false;
}

static void member_add_item(struct buffer *line, const cJSON *item)
{
	buffer_add_byte(line, ',');
	text_add_json(line, item->string);
	buffer_add_byte(line, ':');
	json_add(line, item);
}

void compose_members(struct buffer *line, const cJSON *fields, const char *except)
{
	auto_buffer struct buffer omitted = { 0 };

	for (const cJSON *item = cJSON_IsObject(fields) ? fields->child : NULL; item; item = item->next) {
		size_t before = line->length;

		if (is_reserved(item->string) || (except && strcmp(item->string, except) == 0))
			continue;
		member_add_item(line, item);
		if (line->length <= MEMBERS_MAX_BYTES)
			continue;
		line_cut(line, before);
		if (omitted.length + strlen(item->string) < OMITTED_MAX_BYTES) {
			buffer_add_byte(&omitted, omitted.length ? ',' : '[');
			text_add_json(&omitted, item->string);
		}
	}
	if (omitted.length)
		buffer_add_format(line, ",\"omitted\":%s]", omitted.data);
}
