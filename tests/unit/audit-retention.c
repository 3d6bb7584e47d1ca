/* What retention keeps. The tests pass it the time, so that years go by at once. */
#include "audit/retention.h"
#include "tests/lib/audit-desk.h"

#define SMALL_SEGMENTS "{'rotate_size':'16KB'}"
#define START "{'policy':{'mode':'kill'}}"
#define KILLED "{'reason':'violation','killed':true}"
#define FINISHED "{'reason':'exit','killed':false}"

/* Closes the log, lets `days` pass, and gives the number and size of the segments that are left. */
static struct segment_list retain(const char *settings, uint64_t days)
{
	auto_json cJSON *json = desk_json(settings);
	auto_close int dir_fd = open(desk.dir, O_DIRECTORY);
	auto_segment_list struct segment_list list = { 0 };
	struct audit_config config;
	struct signer signer;
	int r;

	desk_close();
	assert_int_equal(audit_config_parse(json, &desk.err, &config), 0);
	assert_int_equal(signer_open(desk.keys, &desk.err, &signer), 0);
	assert_int_equal(segment_list(dir_fd, &list), 0);
	for (size_t i = 0; i + 1 < list.count; i++)
		assert_int_equal(list.items[i].packed ? 0 : segment_pack(dir_fd, list.items[i].first), 0);
	for (int steps = 0;
	     (r = retention_step(dir_fd, &config, &signer, when_now_ns() + days * NS_PER_DAY)) > 0;)
		assert_true(++steps < 2000);
	assert_int_equal(r, 0);

	segment_list_free(&list);
	assert_int_equal(segment_list(dir_fd, &list), 0);
	return (struct segment_list){ NULL, list.count, list.bytes };
}

/* Pushes all that was written out of the open segment. */
static void padding_write(void)
{
	desk_note("start", "padding", "{}");
	desk_events("padding", "allow", 200);
	desk_note("end", "padding", FINISHED);
}

static void run_write(const char *sandbox, unsigned events, bool killed)
{
	desk_note("start", sandbox, START);
	desk_events(sandbox, "allow", events);
	desk_events(sandbox, "kill", killed);
	desk_note("end", sandbox, killed ? KILLED : FINISHED);
}

static void ordinary_records_last_a_year_and_kills_five(void **state)
{
	desk_open(SMALL_SEGMENTS);
	run_write("first", 3, false);
	run_write("killed", 3, true);
	run_write("ordinary", 300, false);
	padding_write();

	retain("{}", 364);
	assert_int_equal(desk_whole().pruned, 0);

	for (uint64_t days = 366; days <= 1826; days += 1460) {
		retain("{}", days);
		assert_true(desk_whole().pruned > 300);
		assert_int_equal(desk_count("ordinary", ""), 0);
		assert_int_equal(desk_count("first", "\"event\""), 0);
		assert_int_equal(desk_count("killed", ""), 6);
		assert_int_equal(desk_count("killed", "\"policy\":{\"mode\":\"kill\"}"), 1);
	}

	assert_int_equal(retain("{}", 1828).count, 2);
	desk_whole();
	assert_int_equal(desk_count("killed", "") + desk_count("first", ""), 0);
}

static void a_start_waits_for_its_sandbox_to_end(void **state)
{
	desk_open(SMALL_SEGMENTS);
	desk_note("start", "finishes", "{}");
	desk_note("start", "is-killed", START);
	padding_write();
	retain("{}", 400);
	assert_int_equal(desk_count("finishes", "\"start\""), 1);

	desk_open(SMALL_SEGMENTS);
	desk_note("end", "finishes", FINISHED);
	desk_note("end", "is-killed", KILLED);
	padding_write();
	retain("{}", 400);
	desk_whole();
	assert_int_equal(desk_count("finishes", ""), 0);
	assert_int_equal(desk_count("is-killed", ""), 2);
}

static void a_flood_pushes_out_only_its_own_events(void **state)
{
	desk_open("{'rotate_size':'64KB'}");
	run_write("earlier", 100, false);
	desk_note("start", "beside", START);
	desk_note("start", "flood", START);
	for (int i = 0; i < 50; i++) {
		desk_events("flood", "deny", 400);
		desk_events("beside", "allow", 1);
	}
	desk_events("flood", "kill", 1);
	desk_note("end", "flood", KILLED);
	padding_write();

	assert_true(retain("{'max_size':'256KB'}", 0).bytes <= 256 << 10);
	assert_true(desk_whole().pruned > 10000);
	assert_int_equal(desk_count("earlier", ""), 102);
	assert_int_equal(desk_count("beside", ""), 51);
	assert_int_equal(desk_count("flood", "\"verdict\":\"kill\""), 1);
	assert_int_equal(desk_count("flood", "\"policy\":{"), 1);
}

static void with_no_flood_the_oldest_go_first_and_kills_stay(void **state)
{
	char name[16];

	desk_open(SMALL_SEGMENTS);
	for (int i = 0; i < 100; i++) {
		snprintf(name, sizeof(name), "box-%d", i);
		run_write(name, 30, i == 5);
	}
	assert_true(retain("{'max_size':'64KB'}", 0).bytes <= 72 << 10);
	desk_whole();
	assert_int_equal(desk_count("box-10", ""), 0);
	assert_int_equal(desk_count("box-90", ""), 32);
	assert_int_equal(desk_count("box-5", "\"kill\""), 2);
}

static void pruning_does_not_cover_up_a_removal(void **state)
{
	auto_buffer struct buffer text = { 0 };

	desk_open("{}");
	run_write("killed", 3, true);
	desk_close();
	assert_int_equal(file_read(AT_FDCWD, desk_first_segment(), SIZE_MAX, &text), 0);

	char *kill = strstr(text.data, "{\"seq\":6"), *after = strstr(text.data, "{\"seq\":8");
	memmove(kill, after, strlen(after) + 1);
	text.length -= after - kill;
	assert_int_equal(file_replace(AT_FDCWD, desk_first_segment(), 0600, &text), 0);
	desk_open(SMALL_SEGMENTS);
	padding_write();
	retain("{}", 2000);

	struct verification result = desk_verify(NULL);
	assert_true(result.pruned > 0);
	assert_int_equal(result.faults[0].kind, FAULT_REMOVED);
	assert_int_equal(result.faults[0].first, 6);
}

static void a_flood_at_full_speed_does_not_outrun_retention(void **state)
{
	uint64_t most_bytes = 0;

	desk_open("{'max_size':'4MB'}");
	auto_close int dir_fd = open(desk.dir, O_DIRECTORY);
	for (int i = 0; i < 200; i++) {
		auto_segment_list struct segment_list list = { 0 };

		desk_events("flood", "allow", 1000);
		assert_int_equal(segment_list(dir_fd, &list), 0);
		most_bytes = list.bytes > most_bytes ? list.bytes : most_bytes;
	}
	/* Of 50 MB written. The rest that the writer takes grows with each segment that waits, up to sixteen.
	 */
	assert_in_range(most_bytes, 1, 25 << 20);
}

static void the_log_rotates_and_expires_by_age_on_its_own(void **state)
{
	desk_open("{'keep':'1s','keep_kills':'1h'}");
	run_write("killed", 1, true);
	run_write("ordinary", 1, false);
	audit_log_flush(desk.log);
	assert_int_equal(desk_count("ordinary", ""), 3);
	EVENTUALLY((audit_log_tick(desk.log), desk_count("ordinary", "") == 0));
	desk_whole();
	assert_int_equal(desk_count("killed", ""), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DESK_TEST(ordinary_records_last_a_year_and_kills_five),
		DESK_TEST(a_start_waits_for_its_sandbox_to_end),
		DESK_TEST(a_flood_pushes_out_only_its_own_events),
		DESK_TEST(with_no_flood_the_oldest_go_first_and_kills_stay),
		DESK_TEST(pruning_does_not_cover_up_a_removal),
		DESK_TEST(a_flood_at_full_speed_does_not_outrun_retention),
		DESK_TEST(the_log_rotates_and_expires_by_age_on_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
