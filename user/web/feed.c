/* The stream that a page follows. */
#include "web/feed.h"

#include "base/cleanup.h"
#include "base/layout.h"
#include "base/when.h"
#include "sys/file.h"
#include "sys/wire.h"
#include "web/history.h"

#include <poll.h>
#include <sys/utsname.h>

#define HISTORY_NS (3600 * NS_PER_S)
#define PIECE_BYTES (256U << 10)

struct feed {
	int watch_fd;
	int list_fd;
	int out_fd;
	uint64_t sent_seq; /* the last of the history, which the watch may repeat */
	struct buffer frames;
	struct buffer out;
};

static int feed_flush(struct feed *feed)
{
	int r = feed->out.failed ? -ENOMEM : file_write_all(feed->out_fd, feed->out.data, feed->out.length);

	buffer_clear(&feed->out);
	return r;
}

static int notice_send(struct feed *feed, const char *type, cJSON *notice, uint64_t time_ns)
{
	auto_buffer struct buffer time = { 0 };

	when_add(&time, time_ns);
	json_set_text(notice, "type", type);
	json_set_text(notice, "time", buffer_text(&time));
	json_add(&feed->out, notice);
	buffer_add_byte(&feed->out, '\n');
	return feed_flush(feed);
}

static int hello_send(struct feed *feed)
{
	auto_json cJSON *hello = cJSON_CreateObject();
	struct utsname system;

	uname(&system);
	json_set_text(hello, "host", system.nodename);
	cJSON_AddBoolToObject(hello, "root", geteuid() == 0);
	return notice_send(feed, "hello", hello, when_now_ns());
}

static int sandboxes_send(struct feed *feed)
{
	auto_json cJSON *request = wire_request_new("list");
	auto_message struct message reply = { 0 };
	uint64_t asked_ns = when_now_ns();

	int r = wire_call(feed->list_fd, &(struct message){ .json = request }, &(struct error){ 0 }, &reply);
	return r < 0 ? r : notice_send(feed, "sandboxes", reply.json, asked_ns);
}

static int history_send(struct feed *feed, uint64_t after_seq)
{
	struct history history = { .after_seq = after_seq, .since_ns = when_now_ns() };
	auto_json cJSON *live = cJSON_CreateObject();
	struct error err;

	if (geteuid() == 0) {
		history.since_ns -= HISTORY_NS;
		if (history_read(AUDIT_DIR, &history, &feed->out, &err) < 0)
			json_set_text(live, "problem", err.message);
	}
	feed->sent_seq = history.last_seq;
	json_set_number(live, "count", history.omitted);
	return notice_send(feed, "live", live, history.since_ns);
}

static void line_pass(struct feed *feed, const char *line, size_t length)
{
	struct record record;

	if (!record_parse(line, length, &record)) {
		/* The daemon's `skipped` is no record. */
		buffer_add(&feed->out, line, length);
		buffer_add_byte(&feed->out, '\n');
	} else if (record.seq > feed->sent_seq) {
		history_add_record(&feed->out, &record);
	}
}

/* Takes many frames at a read, and builds no tree for any: there can be tens of thousands a second. */
static int records_send(struct feed *feed)
{
	char *end = buffer_reserve(&feed->frames, PIECE_BYTES);
	ssize_t got = end ? read(feed->watch_fd, end, PIECE_BYTES) : -1;
	struct wire_header header;
	size_t at = 0;

	if (got <= 0)
		return -ECONNRESET;
	buffer_grow(&feed->frames, got);
	while (feed->frames.length - at >= sizeof(header)) {
		memcpy(&header, feed->frames.data + at, sizeof(header));

		ssize_t length = wire_frame_bytes(&header);
		if (length < 0)
			return (int)length;
		if (feed->frames.length - at < (size_t)length)
			break;
		line_pass(feed, feed->frames.data + at + sizeof(header), header.json_bytes);
		at += length;
	}
	buffer_consume(&feed->frames, at);
	return feed_flush(feed);
}

static void feed_follow(struct feed *feed)
{
	struct pollfd waits[] = { { feed->watch_fd, POLLIN }, { feed->out_fd, 0 } };
	uint64_t due_ns = 0;

	for (int r = 0; r == 0 && !waits[1].revents;) {
		uint64_t now_ns = when_steady_ns();

		if (now_ns >= due_ns) {
			r = sandboxes_send(feed);
			due_ns = when_steady_ns() + NS_PER_S;
		} else if (poll(waits, ARRAY_SIZE(waits), (int)((due_ns - now_ns) / NS_PER_MS) + 1) > 0 &&
			   waits[0].revents) {
			r = records_send(feed);
		}
	}
}

void feed_run(int watch_fd, int list_fd, uint64_t after_seq, int out_fd)
{
	struct feed feed = { watch_fd, list_fd, out_fd };

	/* The sandboxes come first, so that the switch is in reach while a long history is read. */
	if (hello_send(&feed) == 0 && sandboxes_send(&feed) == 0 && history_send(&feed, after_seq) == 0)
		feed_follow(&feed);
	buffer_free(&feed.frames);
	buffer_free(&feed.out);
}
