/* Streams the record through one of the export formats. */
#include "audit/export.h"

#include "audit/formats.h"
#include "base/cleanup.h"
#include "base/text.h"

#define PIECE_BYTES (64U << 10)

struct export
{
	const struct export_format *format;
	struct export_space space;
	FILE *file;
	struct error *err;
	bool found;
};

static void jsonl_add_record(struct export_space *space, const struct record *record)
{
	buffer_add(&space->out, record->line.at, record->line.length);
	buffer_add_byte(&space->out, '\n');
}

static const struct export_format formats[] = {
	{ "jsonl", "application/x-ndjson", "jsonl", NULL, jsonl_add_record },
	{ "csv", "text/csv; charset=utf-8", "csv", csv_add_header, csv_add_record },
	{ "cef", "text/plain; charset=utf-8", "cef", NULL, cef_add_record },
	{ "ocsf", "application/x-ndjson", "ocsf.jsonl", NULL, ocsf_add_record },
};

const struct export_format *export_format_find(const char *name, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	error_say(err, -EINVAL, "\"%s\" is not a format: use jsonl, csv, cef or ocsf", name);
	return NULL;
}

static int export_flush(struct export *export)
{
	struct export_space *space = &export->space;

	if (space->out.failed || space->text.failed || space->scratch.failed)
		return error_set(export->err, -ENOMEM, "cannot export");
	if (fwrite(buffer_text(&space->out), 1, space->out.length, export->file) < space->out.length ||
	    fflush(export->file) != 0)
		return error_set(export->err, errno ? -errno : -EIO, "cannot write the export");
	buffer_clear(&space->out);
	return 0;
}

static int export_record(void *context, const struct record *record)
{
	struct export *export = context;

	export->found = true;
	export->format->add_record(&export->space, record);
	return export->space.out.length >= PIECE_BYTES ? export_flush(export) : 0;
}

int audit_export(const char *dir, const struct audit_filter *filter, const struct export_format *format,
		 FILE *out, struct error *err)
{
	struct export export = { .format = format, .file = out, .err = err };

	if (format->add_header)
		format->add_header(&export.space.out);

	int r = audit_read_records(dir, filter, export_record, &export, err);
	if (r == 0 || r == -EBADMSG) {
		int flushed = export_flush(&export);

		r = flushed < 0 ? flushed : r;
	}
	buffer_free(&export.space.out);
	buffer_free(&export.space.text);
	buffer_free(&export.space.scratch);
	return r < 0 ? r : export.found;
}

const char *format_visible(struct export_space *space, struct span value)
{
	buffer_clear(&space->text);
	if (!span_is_text(value))
		buffer_add(&space->text, value.at, value.length);
	else if (span_is_plain(value))
		buffer_add(&space->text, value.at + 1, value.length - 2);
	else
		text_add_visible(&space->text, span_text(&space->scratch, value));
	return buffer_text(&space->text);
}
