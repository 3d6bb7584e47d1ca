/* A record in a folder of its own, for tests that write one through the real log and then look at it. */
#pragma once

#include "audit/log.h"
#include "audit/segment.h"
#include "audit/verify.h"
#include "base/cleanup.h"
#include "base/when.h"
#include "sys/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define DESK_TEST(name) cmocka_unit_test_setup_teardown(name, desk_setup, desk_teardown)

#define EVENTUALLY(condition)                                                                                \
	for (int tries_ = 0; !(condition); usleep(10000))                                                    \
	assert_true(++tries_ < 6000)

static struct {
	char root[64];
	char dir[80];
	char keys[80];
	struct audit_log *log;
	uint64_t heard;
	struct error err;
} desk;

static inline int desk_setup(void **state)
{
	memset(&desk, 0, sizeof(desk));
	snprintf(desk.root, sizeof(desk.root), "/tmp/cordon-audit-XXXXXX");
	if (!mkdtemp(desk.root))
		return -1;
	snprintf(desk.dir, sizeof(desk.dir), "%s/audit", desk.root);
	snprintf(desk.keys, sizeof(desk.keys), "%s/keys", desk.root);
	return 0;
}

static inline void desk_close(void)
{
	audit_log_close(take_ptr(&desk.log));
}

static inline int entry_remove(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static inline int desk_teardown(void **state)
{
	desk_close();
	return nftw(desk.root, entry_remove, 8, FTW_DEPTH | FTW_PHYS);
}

/* Tests write JSON with single quotes. */
static inline cJSON *desk_json(const char *text)
{
	auto_free char *copy = strdup(text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';

	cJSON *json = cJSON_Parse(copy);
	assert_non_null(json);
	return json;
}

static inline void desk_hear(void *context, const struct audit_subject *subject, const char *line,
			     size_t length)
{
	struct record record;

	assert_true(record_parse(line, length, &record));
	desk.heard += record_is(&record, "event");
}

static inline int desk_try_open(const char *config)
{
	auto_json cJSON *json = desk_json(config);

	return audit_log_open(&(struct audit_options){ desk.dir, desk.keys, json, desk_hear }, &desk.err,
			      &desk.log);
}

static inline void desk_open(const char *config)
{
	if (desk_try_open(config) < 0)
		fail_msg("%s", desk.err.message);
}

static inline void desk_note(const char *type, const char *sandbox, const char *fields)
{
	auto_json cJSON *json = desk_json(fields);

	audit_log_note(desk.log, type, &(struct audit_subject){ sandbox, sandbox }, json);
}

static inline void desk_events(const char *sandbox, const char *verdict, unsigned count)
{
	const struct audit_event event = {
		.op = "read", .target = "/srv/data", .verdict = verdict, .pid = 7
	};

	while (count--)
		audit_log_event(desk.log, &(struct audit_subject){ sandbox, sandbox }, &event);
}

struct desk_search {
	const char *text;
	unsigned found;
};

static inline int desk_match(void *context, const char *line, size_t length)
{
	struct desk_search *search = context;

	search->found += memmem(line, length, search->text, strlen(search->text)) != NULL;
	return 0;
}

/* How many records of a sandbox, or of any, hold a text. */
static inline unsigned desk_count(const char *sandbox, const char *text)
{
	struct desk_search search = { text };

	assert_int_equal(
		audit_read(desk.dir, &(struct audit_filter){ sandbox }, desk_match, &search, &desk.err), 0);
	return search.found;
}

static inline struct verification desk_verify(const char *checkpoints)
{
	struct verification result;

	if (audit_verify(desk.dir, &(struct verify_options){ .checkpoints = checkpoints }, &desk.err,
			 &result) < 0)
		fail_msg("%s", desk.err.message);
	return result;
}

static inline struct verification desk_whole(void)
{
	struct verification result = desk_verify(NULL);

	if (result.fault_count)
		fail_msg("record %llu: %s", (unsigned long long)result.faults[0].first,
			 fault_kind_name(result.faults[0].kind));
	return result;
}

/* The result lasts until the next call. */
static inline const char *desk_path(const char *name)
{
	static char path[160];

	snprintf(path, sizeof(path), "%s/%s", desk.dir, name);
	return path;
}

static inline const char *desk_first_segment(void)
{
	return desk_path(segment_name(1, SEGMENT_PLAIN).text);
}
