/* The log through crashes, failing disks and tampering. */
#include "tests/lib/audit-desk.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void first_segment_read(struct buffer *text)
{
	assert_int_equal(file_read(AT_FDCWD, desk_first_segment(), SIZE_MAX, text), 0);
}

static void first_segment_write(const struct buffer *text)
{
	assert_int_equal(file_replace(AT_FDCWD, desk_first_segment(), 0600, text), 0);
}

static void small_record_write(void)
{
	desk_open("{}");
	desk_note("start", "a", "{'command':['true']}");
	desk_events("a", "allow", 3);
	desk_close();
}

static void a_clean_restart_goes_on_with_no_gap(void **state)
{
	for (int i = 0; i < 4; i++)
		small_record_write();

	struct verification result = desk_whole();
	assert_int_equal(result.gaps, 0);
	assert_int_equal(result.signed_seq, result.last.seq);
	assert_int_equal(desk_count("a", "\"event\""), 12);
}

static void the_record_and_its_key_are_private(void **state)
{
	struct stat status;

	small_record_write();
	for (const char *const *path = (const char *[]){ desk.dir, desk.keys, desk_first_segment(), NULL };
	     *path; path++) {
		assert_int_equal(stat(*path, &status), 0);
		assert_int_equal(status.st_mode & 077, 0);
	}
}

static void a_second_writer_is_refused(void **state)
{
	desk_open("{}");
	assert_int_equal(desk_try_open("{}"), -EBUSY);
}

static void a_bad_setting_is_refused_by_name(void **state)
{
	static const char *const cases[][2] = {
		{ "{'kep':'1d'}", "unknown key audit.kep" },
		{ "{'keep':30}", "audit.keep must be" },
		{ "{'keep':'0s'}", "audit.keep must be" },
		{ "{'keep':'1d','keep':'2d'}", "twice" },
		{ "{'max_size':'1'}", "audit.max_size must be" },
		{ "{'rotate_size':'1GB'}", "audit.rotate_size" },
		{ "{'syslog':'tls://localhost'}", "audit.syslog" },
		{ "{'syslog':'tcp://localhost:65536'}", "audit.syslog" },
		{ "{'syslog':'tcp://[::1'}", "audit.syslog" },
		{ "[]", "must be an object" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(desk_try_open(cases[i][0]), -EINVAL);
		assert_non_null(strstr(desk.err.message, cases[i][1]));
	}
}

static void a_change_to_any_byte_is_found_at_its_record(void **state)
{
	auto_buffer struct buffer text = { 0 };
	uint64_t seq = 1;

	small_record_write();
	first_segment_read(&text);
	auto_close int fd = open(desk_first_segment(), O_WRONLY);
	for (size_t at = 0; at < text.length; seq += text.data[at++] == '\n') {
		assert_int_equal(pwrite(fd, &(char){ (char)(text.data[at] ^ 1) }, 1, (off_t)at), 1);

		struct verification result = desk_verify(NULL);
		assert_int_equal(pwrite(fd, text.data + at, 1, (off_t)at), 1);
		if (!result.fault_count || result.faults[0].first != seq)
			fail_msg("byte %zu of record %d", at, (int)seq);
	}
}

/* What someone without the key can do. */
static void new_hashes_over_a_changed_record_contradict_the_checkpoint(void **state)
{
	auto_buffer struct buffer text = { 0 }, forged = { 0 }, line = { 0 };
	struct digest head = { 0 };

	small_record_write();
	first_segment_read(&text);
	*strstr(text.data, "data") = 'D';
	for (const char *at = text.data; *at; at = strchr(at, '\n') + 1) {
		buffer_clear(&line);
		buffer_add(&line, at, strstr(at, ",\"hash\"") - at);
		chain_close(&line, &head);
		buffer_add_format(&forged, "%s\n", line.data);
	}
	first_segment_write(&forged);

	struct verification result = desk_verify(NULL);
	assert_int_equal(result.faults[0].kind, FAULT_REWRITTEN);
	assert_int_equal(result.faults[0].last, 5);
}

static void only_an_off_host_checkpoint_shows_a_rewrite_with_the_key(void **state)
{
	char kept[96];

	snprintf(kept, sizeof(kept), "%s/kept", desk.root);
	small_record_write();
	assert_int_equal(rename(desk_first_segment(), kept), 0);
	assert_int_equal(unlink(desk_path(ANCHOR_FILE)), 0);
	small_record_write();

	desk_whole();
	struct verification result = desk_verify(kept);
	assert_int_equal(result.fault_count, 1);
	assert_int_equal(result.faults[0].kind, FAULT_REWRITTEN);
}

static void a_gap_cannot_stand_in_for_an_off_host_checkpoint(void **state)
{
	auto_buffer struct buffer text = { 0 }, line = { 0 };
	struct record third;
	struct digest head;
	char kept[96];

	snprintf(kept, sizeof(kept), "%s/kept", desk.root);
	small_record_write();
	first_segment_read(&text);
	assert_int_equal(file_replace(AT_FDCWD, kept, 0600, &text), 0);

	uint64_t signed_seq = desk_whole().signed_seq;
	const char *start = strstr(text.data, "{\"seq\":3,");
	assert_true(record_parse(start, strcspn(start, "\n"), &third) && chain_head_after(&third, &head));
	text.length = start + strcspn(start, "\n") + 1 - text.data;
	record_begin(&line, signed_seq + 1, when_now_ns(), "gap");
	member_add_number(&line, "first", 4);
	chain_close(&line, &head);
	buffer_add_format(&text, "%s\n", buffer_text(&line));
	first_segment_write(&text);
	assert_int_equal(unlink(desk_path(ANCHOR_FILE)), 0);
	small_record_write();

	desk_whole();
	struct verification result = desk_verify(kept);
	assert_int_equal(result.fault_count, 1);
	assert_int_equal(result.faults[0].kind, FAULT_REWRITTEN);
}

static void a_restart_does_not_hide_that_the_end_was_cut_off(void **state)
{
	auto_buffer struct buffer text = { 0 };

	small_record_write();
	first_segment_read(&text);
	text.length = strstr(text.data, "{\"seq\":4") - text.data;
	first_segment_write(&text);
	small_record_write();

	struct verification result = desk_verify(NULL);
	assert_int_equal(result.fault_count, 1);
	assert_int_equal(result.faults[0].kind, FAULT_REMOVED);
	assert_int_equal(result.faults[0].first, 4);
	assert_int_equal(desk_count(NULL, "\"reason\":\"missing\",\"count\":3"), 1);
}

static void a_torn_line_is_cut_off_and_stated(void **state)
{
	auto_buffer struct buffer text = { 0 };

	small_record_write();
	first_segment_read(&text);
	buffer_add_text(&text, "{\"seq\":7,\"ti");
	first_segment_write(&text);
	assert_true(desk_whole().torn);

	small_record_write();
	assert_false(desk_whole().torn);
	assert_int_equal(desk_count(NULL, "\"torn_bytes\":12"), 1);
}

static void writer_run(int report_fd)
{
	desk_open("{'rotate_size':'16KB','max_size':'128KB'}");
	for (;;) {
		desk_events("flood", "allow", 30);
		audit_log_tick(desk.log);

		struct audit_health health = audit_log_health(desk.log);
		if (!health.failing && write(report_fd, &health.seq, sizeof(health.seq)) < 0)
			_exit(1);
	}
}

/* The segments are small, so the kills fall among rotations, compression and pruning. */
static void sigkill_at_any_moment_loses_nothing_flushed(void **state)
{
	for (unsigned round = 0; round < 20; round++) {
		uint64_t flushed = 0;
		int ends[2];

		assert_int_equal(pipe(ends), 0);
		pid_t writer = fork();
		if (writer == 0)
			writer_run(ends[1]);
		close(ends[1]);
		assert_int_equal(read(ends[0], &flushed, sizeof(flushed)), sizeof(flushed));
		usleep(round * 7919 % 40000);
		kill(writer, SIGKILL);
		waitpid(writer, NULL, 0);
		while (read(ends[0], &flushed, sizeof(flushed)) > 0)
			continue;
		close(ends[0]);
		assert_true(desk_whole().last.seq >= flushed);
	}
	small_record_write();
	assert_true(desk_count(NULL, "\"reason\":\"crash\"") > 0);
}

static void a_live_record_verifies_while_it_is_pruned(void **state)
{
	desk_open("{'rotate_size':'16KB','max_size':'64KB'}");
	for (int i = 0; i < 50; i++) {
		desk_events("flood", "allow", 100);
		audit_log_tick(desk.log);
		desk_whole();
	}
	EVENTUALLY(desk_whole().pruned);
}

static void a_full_disk_keeps_the_kill_and_states_the_gap(void **state)
{
	const unsigned flood = 20000;
	struct rlimit before;

	desk_open("{}");
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 5000, before.rlim_max });
	desk_events("flood", "allow", flood);
	desk_events("other", "deny", 5);
	desk_events("flood", "kill", 1);
	audit_log_tick(desk.log);

	struct audit_health health = audit_log_health(desk.log);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_true(health.failing);
	assert_true(health.unwritten > 0);
	assert_int_equal(desk.heard, flood + 6);

	EVENTUALLY(!audit_log_health(desk.log).failing);
	desk_close();
	assert_int_equal(desk_whole().unwritten, health.unwritten);
	assert_int_equal(desk_count("flood", "\"allow\"") + health.unwritten, flood);
	assert_int_equal(desk_count("flood", "\"kill\""), 1);
	assert_int_equal(desk_count("other", "\"deny\""), 5);
}

/* Opening a pipe that nobody reads blocks as a write to a frozen disk does. */
static void a_stuck_disk_does_not_hold_the_caller(void **state)
{
	desk_open("{'rotate_size':'16KB'}");
	for (uint64_t first = 50; first < 150; first++)
		assert_int_equal(mkfifo(desk_path(segment_name(first, SEGMENT_PLAIN).text), 0600), 0);

	uint64_t before_ns = when_steady_ns();
	for (int i = 0; i < 200; i++) {
		desk_events("a", "allow", 1);
		audit_log_flush(desk.log);
		audit_log_tick(desk.log);
	}
	assert_true(when_steady_ns() - before_ns < 10 * NS_PER_S);
	assert_true(audit_log_health(desk.log).failing);
	assert_int_equal(desk.heard, 200);

	for (uint64_t first = 50; first < 150; first++) {
		const char *path = desk_path(segment_name(first, SEGMENT_PLAIN).text);

		close(open(path, O_RDONLY | O_NONBLOCK));
		unlink(path);
	}
}

static void a_shared_policy_is_stored_once_and_read_with_every_start(void **state)
{
	auto_buffer struct buffer text = { 0 };
	char fields[64], name[16];

	desk_open("{}");
	for (int i = 0; i < 200; i++) {
		snprintf(name, sizeof(name), "box-%d", i);
		snprintf(fields, sizeof(fields), "{'policy_hash':'same','policy':{'n':%d}}",
			 i < 50 ? 1000 : i % 40);
		desk_note("start", name, fields);
	}
	desk_close();

	desk_whole();
	first_segment_read(&text);
	assert_null(strstr(strstr(text.data, "\"n\":1000") + 1, "\"n\":1000"));
	assert_int_equal(desk_count("box-49", "\"policy\":{\"n\":1000}"), 1);
	assert_int_equal(desk_count("box-199", "\"policy\":{\"n\":39}"), 1);
	assert_int_equal(desk_count(NULL, "\"policy\":{"), 200);
}

static void a_note_is_redacted_and_cannot_pose_as_another(void **state)
{
	desk_open("{}");
	desk_note("start", "a",
		  "{'command':['tool','--token=hunter2'],'seq':9,'hash':'hunter2','sandbox':'hunter2'}");
	desk_close();
	desk_whole();
	assert_int_equal(desk_count("a", "--token=[redacted]"), 1);
	assert_int_equal(desk_count(NULL, "hunter2"), 0);
}

static void a_member_too_long_for_a_line_is_named_instead(void **state)
{
	auto_buffer struct buffer fields = { 0 };

	buffer_add_format(&fields, "{'cwd':'%*s','user':'agent'}", (int)RECORD_MAX_BYTES, "");
	desk_open("{}");
	desk_note("start", "a", fields.data);
	desk_close();
	desk_whole();
	assert_int_equal(desk_count("a", "\"user\":\"agent\",\"omitted\":[\"cwd\"]"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DESK_TEST(a_clean_restart_goes_on_with_no_gap),
		DESK_TEST(the_record_and_its_key_are_private),
		DESK_TEST(a_second_writer_is_refused),
		DESK_TEST(a_bad_setting_is_refused_by_name),
		DESK_TEST(a_change_to_any_byte_is_found_at_its_record),
		DESK_TEST(new_hashes_over_a_changed_record_contradict_the_checkpoint),
		DESK_TEST(only_an_off_host_checkpoint_shows_a_rewrite_with_the_key),
		DESK_TEST(a_gap_cannot_stand_in_for_an_off_host_checkpoint),
		DESK_TEST(a_restart_does_not_hide_that_the_end_was_cut_off),
		DESK_TEST(a_torn_line_is_cut_off_and_stated),
		DESK_TEST(sigkill_at_any_moment_loses_nothing_flushed),
		DESK_TEST(a_live_record_verifies_while_it_is_pruned),
		DESK_TEST(a_full_disk_keeps_the_kill_and_states_the_gap),
		DESK_TEST(a_stuck_disk_does_not_hold_the_caller),
		DESK_TEST(a_shared_policy_is_stored_once_and_read_with_every_start),
		DESK_TEST(a_note_is_redacted_and_cannot_pose_as_another),
		DESK_TEST(a_member_too_long_for_a_line_is_named_instead),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
