/*
 * Follows the record on disk and sends it to a syslog collector.
 *
 * Syslog has no acknowledgements. A record counts as delivered once the collector's kernel has taken it and
 * the connection has lasted a while longer. After a failure, all that was sent since is sent again.
 */
#include "audit/forwarder.h"

#include "audit/segment.h"
#include "audit/syslog.h"
#include "audit/worker.h"
#include "base/cleanup.h"
#include "base/when.h"
#include "sys/file.h"

#include <linux/sockios.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define CURSOR_FILE "forwarded"
#define SETTLE_NS (2 * NS_PER_S)
#define STOP_GRACE_NS (2 * NS_PER_S)
#define RETRY_NS NS_PER_S
#define ROUND_MS 500
#define POLL_MS 100

struct position {
	uint64_t seq;
	uint64_t bytes; /* on this connection */
	uint64_t time_ns;
};

struct forwarder {
	struct worker worker;
	int dir_fd;
	const struct collector *collector;
	atomic_uint_least64_t open_segment;
	atomic_uint_least64_t give_up_ns;

	int fd;
	int error;
	uint64_t retry_ns;
	struct segment_reader reader;
	uint64_t segment;
	struct buffer message;
	struct buffer frame;
	struct position sent;
	struct position settling;
	uint64_t delivered_seq;
};

static void cursor_store(struct forwarder *forwarder, uint64_t seq)
{
	auto_buffer struct buffer text = { 0 };

	forwarder->delivered_seq = seq;
	buffer_add_number(&text, seq);
	/* If this fails, the next daemon repeats some records. */
	file_replace(forwarder->dir_fd, CURSOR_FILE, 0600, &text);
}

static bool is_out_of_time(const struct forwarder *forwarder)
{
	return forwarder->give_up_ns && when_steady_ns() > forwarder->give_up_ns;
}

static int bytes_send(struct forwarder *forwarder, const struct buffer *bytes)
{
	if (bytes->failed)
		return -ENOMEM;
	for (size_t done = 0; done < bytes->length;) {
		if (is_out_of_time(forwarder))
			return -ETIMEDOUT;

		ssize_t put = send(forwarder->fd, bytes->data + done, bytes->length - done, MSG_NOSIGNAL);
		if (put >= 0)
			done += put;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ forwarder->fd, POLLOUT }, 1, POLL_MS);
		else
			return -errno;
	}
	forwarder->sent.bytes += bytes->length;
	return 0;
}

/* Over TCP a message follows its length, as RFC 6587 has it. */
static int record_send(struct forwarder *forwarder, const struct record *record)
{
	struct buffer *message = &forwarder->message, *frame = &forwarder->frame;

	buffer_clear(message);
	syslog_add_message(message, record);
	if (forwarder->collector->transport != COLLECTOR_TCP || message->failed)
		return bytes_send(forwarder, message);

	buffer_clear(frame);
	buffer_add_number(frame, message->length);
	buffer_add_byte(frame, ' ');
	buffer_add(frame, message->data, message->length);
	return bytes_send(forwarder, frame);
}

/* Opens the segment with the next record to send, which must be later than the one that was just finished. */
static int segment_advance(struct forwarder *forwarder)
{
	auto_segment_list struct segment_list list = { 0 };
	uint64_t next = 0;

	int r = segment_list(forwarder->dir_fd, &list);
	for (size_t i = 0; i < list.count; i++)
		if (list.items[i].first > forwarder->segment &&
		    (!next || list.items[i].first <= forwarder->sent.seq + 1))
			next = list.items[i].first;
	if (r < 0 || !next)
		return r;
	forwarder->segment = next;
	r = segment_open(forwarder->dir_fd, next, &forwarder->reader);
	return r < 0 ? r : 1;
}

static bool is_taken(const struct forwarder *forwarder, const struct position *position)
{
	int queued = 0;

	if (forwarder->collector->transport == COLLECTOR_TCP)
		ioctl(forwarder->fd, SIOCOUTQ, &queued);
	return (uint64_t)queued <= forwarder->sent.bytes - position->bytes;
}

static int connection_check(const struct forwarder *forwarder)
{
	return poll(&(struct pollfd){ forwarder->fd, POLLRDHUP }, 1, 0) > 0 ? -ECONNRESET : 0;
}

static int delivery_settle(struct forwarder *forwarder)
{
	struct position *settling = &forwarder->settling;
	uint64_t now_ns = when_steady_ns();

	if (now_ns < settling->time_ns + SETTLE_NS || !is_taken(forwarder, settling))
		return 0;

	int r = connection_check(forwarder);
	if (r < 0)
		return r;
	if (settling->seq != forwarder->delivered_seq) {
		cursor_store(forwarder, settling->seq);
		if (forwarder->error)
			complain("the syslog collector takes records again");
		forwarder->error = 0;
	}
	*settling = (struct position){ forwarder->sent.seq, forwarder->sent.bytes, now_ns };
	return 0;
}

/* Sends all that is on disk. */
static int records_send(struct forwarder *forwarder)
{
	struct record record;
	struct span line;
	int r;

	do {
		/* Asked before the read: a segment that was complete by then holds nothing past its end. */
		bool complete = !forwarder->reader.file || forwarder->open_segment > forwarder->segment;

		r = forwarder->reader.file ? segment_next(&forwarder->reader, &line) : 0;
		if (r <= 0) {
			r = complete ? segment_advance(forwarder) : r;
			if (r == 0)
				break;
		} else if (record_parse(line.at, line.length, &record) && record.seq > forwarder->sent.seq) {
			r = record_send(forwarder, &record);
			forwarder->sent.seq = record.seq;
			if (r == 0)
				r = delivery_settle(forwarder);
		}
	} while (r >= 0);
	return r;
}

static int connection_open(struct forwarder *forwarder)
{
	int fd = syslog_connect(forwarder->collector);
	if (fd < 0)
		return fd;

	forwarder->fd = fd;
	forwarder->sent = forwarder->settling = (struct position){ .seq = forwarder->delivered_seq };
	forwarder->segment = 0;
	segment_close(&forwarder->reader);
	return 0;
}

static void forwarder_work(struct forwarder *forwarder)
{
	if (forwarder->fd < 0 && when_steady_ns() < forwarder->retry_ns)
		return;

	int r = forwarder->fd < 0 ? connection_open(forwarder) : connection_check(forwarder);
	if (r == 0)
		r = records_send(forwarder);
	if (r == 0)
		r = delivery_settle(forwarder);
	if (r == 0)
		return;

	if (!forwarder->error)
		complain("cannot forward to the syslog collector %s: %s; records wait on disk",
			 forwarder->collector->host, strerror(-r));
	forwarder->error = r;
	forwarder->retry_ns = when_steady_ns() + RETRY_NS;
	close_fd(&forwarder->fd);
}

static void *forwarder_run(void *context)
{
	struct forwarder *forwarder = context;

	while (worker_sleep(&forwarder->worker, ROUND_MS))
		forwarder_work(forwarder);
	forwarder_work(forwarder);

	while (forwarder->fd >= 0 && !is_taken(forwarder, &forwarder->sent) && !is_out_of_time(forwarder))
		poll(NULL, 0, POLL_MS / 10);
	if (forwarder->fd >= 0 && is_taken(forwarder, &forwarder->sent) && connection_check(forwarder) == 0)
		cursor_store(forwarder, forwarder->sent.seq);
	return NULL;
}

int forwarder_new(int dir_fd, const struct collector *collector, uint64_t last_seq,
		  struct forwarder **ret_forwarder)
{
	auto_buffer struct buffer cursor = { 0 };
	auto_free struct forwarder *forwarder = malloc(sizeof(*forwarder));
	if (!forwarder)
		return -ENOMEM;

	*forwarder = (struct forwarder){ .dir_fd = dir_fd, .collector = collector, .fd = -1 };
	file_read(dir_fd, CURSOR_FILE, 32, &cursor);
	forwarder->delivered_seq = span_number((struct span){ cursor.data, cursor.length });
	if (!cursor.length || forwarder->delivered_seq > last_seq)
		cursor_store(forwarder, last_seq);

	int r = worker_start(&forwarder->worker, "audit-forward", forwarder_run, forwarder);
	if (r == 0)
		*ret_forwarder = take_ptr(&forwarder);
	return r;
}

void forwarder_update(struct forwarder *forwarder, uint64_t segment)
{
	forwarder->open_segment = segment;
	worker_wake(&forwarder->worker);
}

bool forwarder_free(struct forwarder *forwarder)
{
	if (!forwarder)
		return true;
	forwarder->give_up_ns = when_steady_ns() + STOP_GRACE_NS;
	if (!worker_stop(&forwarder->worker))
		return false;
	close_fd(&forwarder->fd);
	segment_close(&forwarder->reader);
	buffer_free(&forwarder->message);
	buffer_free(&forwarder->frame);
	free(forwarder);
	return true;
}
