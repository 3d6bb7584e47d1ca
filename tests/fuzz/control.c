/*
 * What a client can send the daemon, as far as it goes without a kernel. Each input is used twice: as a raw
 * stream, and as a request whose first line is its JSON and whose other bytes alter a compiled table.
 */
#include "audit/chain.h"
#include "audit/compose.h"
#include "audit/redact.h"
#include "base/cleanup.h"
#include "daemon/rulebook.h"
#include "policy/fix.h"
#include "policy/lookup.h"
#include "policy/names.h"
#include "sys/channel.h"
#include "tests/lib/bare-host.h"

#include <event2/event.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/socket.h>

#define POLICY                                                                                               \
	"{\"extends\": [], \"files\": {\"write\": [\"/w\"], \"deny\": [\"**/.env\"]}, \"networks\": "        \
	"[\"192.0.2.0/24:443\"]}"

static struct event_base *base;
static struct policy *valid;

struct peer_state {
	struct channel *channel;
	size_t requests;
};

static void insist(bool holds)
{
	if (!holds)
		abort();
}

static void ruling_check(const struct ruling *ruling)
{
	for (int access = 0; access < ACCESS_COUNT; access++)
		insist(ruling->access[access].outcome <= OUTCOME_ALLOW);
}

/* The blob is allocated to its exact size, so the sanitizer sees any step outside it. */
static void table_use(const struct message *request)
{
	struct policy_table table = { request->blob, request->blob_bytes / sizeof(uint32_t) };
	const char *paths[] = { "/w/a/.env", "/w/b", json_get_text(request->json, "cwd", "") };
	const uint8_t address[16] = { [10] = 0xff, 0xff, 192, 0, 2, 1 };

	if (!table.cells || policy_table_check(&table, &(struct error){ 0 }) < 0)
		return;
	for (enum start start = 0; start < START_COUNT; start++) {
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			ruling_check(table_lookup_path(&table, start, paths[i]));
		ruling_check(table_lookup_peer(&table, start, address, 443));
	}
}

static void names_use(const cJSON *policy, const char *name)
{
	struct name_port ports[4];
	struct names *names;

	if (names_new(json_get(policy, "names"), &(struct error){ 0 }, &names) < 0)
		return;
	insist(names_judge(names, name).outcome <= OUTCOME_ALLOW);
	insist(names_ports(names, name, ports, ARRAY_SIZE(ports)) <= ARRAY_SIZE(ports));
	names_free(names);
}

/* No client may put a line on the record that its readers take for damage. */
static void line_check(struct buffer *line)
{
	struct record record;

	chain_close(line, &(struct digest){ 0 });
	insist(record_parse(line->data, line->length, &record));
	buffer_clear(line);
}

static void rulebook_use(const struct rulebook *rulebook, const cJSON *request)
{
	auto_json cJSON *fields = cJSON_CreateObject();
	auto_buffer struct buffer line = { 0 };

	json_set_copy(fields, "policy", rulebook->policy);
	json_set_text(fields, "cwd", json_get_text(request, "cwd", NULL));
	record_begin(&line, 1, 1, "start");
	compose_members(&line, fields, NULL);
	line_check(&line);

	for (unsigned int rule = 0; rule <= MIN(rulebook->rule_count + 1, 8); rule++) {
		struct rule_words words = rulebook_words(rulebook, rule);
		auto_buffer struct buffer fix = { 0 };

		policy_fix(&fix, NULL, rule % 2 ? "write" : "connect", json_get_text(request, "cwd", ""),
			   words.key, words.pattern ? words.pattern : "", words.source ? words.source : "");
		record_begin(&line, 1, 1, "event");
		compose_event(&line, &(struct audit_event){ .target = rulebook_label(rulebook, rule),
							    .rule = words.pattern,
							    .source = words.source,
							    .fix = buffer_text(&fix) });
		line_check(&line);
	}
}

static void on_request(void *context, struct message *request)
{
	static struct daemon daemon;
	const cJSON *policy = json_get(request->json, "policy");
	struct peer_state *peer = context;

	peer->requests++;
	cJSON_Delete(redact_command(json_get(request->json, "command")));
	table_use(request);
	if (rulebook_check(policy, &(struct error){ 0 }) == 0) {
		struct rulebook *rulebook = rulebook_acquire(&daemon, policy);

		insist(rulebook && rulebook_acquire(&daemon, policy) == rulebook);
		rulebook_use(rulebook, request->json);
		names_use(policy, json_get_text(request->json, "name", "a.example.org"));
		rulebook_release(rulebook);
		rulebook_release(rulebook);
		rulebooks_trim(&daemon);
		insist(LIST_EMPTY(&daemon.rulebooks));
	}
	channel_send(peer->channel,
		     &(struct message){ request->json, .fds = { STDERR_FILENO }, .fd_count = 1 });
}

static void on_closed(void *context)
{
	struct peer_state *peer = context;

	channel_free(take_ptr(&peer->channel));
}

static int lowest_free_fd(void)
{
	auto_close int fd = dup(STDERR_FILENO);

	return fd;
}

/* Sends it in pieces, the first with descriptors, and hangs up. Returns how many requests arrived. */
static size_t stream_send(const char *bytes, size_t length, size_t fd_count)
{
	static const struct channel_handlers handlers = { on_request, on_closed };
	const int fds[WIRE_MAX_FDS] = { 0 };
	struct peer_state peer = { 0 };
	int ends[2];

	insist(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	peer.channel = channel_new(base, ends[0], &handlers, &peer);

	int next_fd = lowest_free_fd();
	for (size_t done = 0, piece = 1 + length % 17; done < length && peer.channel; piece *= 5) {
		ssize_t put = wire_write(ends[1], bytes + done, MIN(MIN(piece, length - done), 1 << 16), fds,
					 done ? 0 : fd_count);

		done += put > 0 ? (size_t)put : length;
		event_base_loop(base, EVLOOP_NONBLOCK);
		piece = MIN(piece, 1 << 16);
	}
	close(ends[1]);
	while (peer.channel)
		event_base_loop(base, EVLOOP_ONCE);
	insist(fcntl(ends[0], F_GETFD) < 0 && fcntl(next_fd, F_GETFD) < 0);
	return peer.requests;
}

/* Each three bytes of `edits` are a place in the table and what to put there. */
static void request_send(const char *json, size_t json_bytes, const uint8_t *edits, size_t edit_bytes)
{
	const struct policy_table *table = policy_table(valid);
	struct wire_header header = { json_bytes, table->cell_count * sizeof(uint32_t), edit_bytes % 3 };
	auto_json cJSON *parsed = cJSON_ParseWithLength(json, json_bytes);
	auto_buffer struct buffer frame = { 0 };

	buffer_add(&frame, &header, sizeof(header));
	buffer_add(&frame, json, json_bytes);
	buffer_add(&frame, table->cells, header.blob_bytes);

	char *blob = frame.data + frame.length - header.blob_bytes;
	for (size_t i = 0; i + 3 <= edit_bytes; i += 3)
		blob[(edits[i] << 8 | edits[i + 1]) % header.blob_bytes] = (char)edits[i + 2];
	insist(stream_send(frame.data, frame.length, header.fd_count) == (size_t)cJSON_IsObject(parsed));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	struct bare_host host = bare_host(POLICY, strlen(POLICY));
	struct error err;

	base = event_base_new();
	insist(base && chain_init(&err) == 0 && bare_load(&host, false, &err, &valid) == 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *newline = memchr(data, '\n', size);
	size_t json_bytes = newline ? (size_t)(newline - data) + 1 : size;

	stream_send((const char *)data, size, size % (WIRE_MAX_FDS + 1));
	request_send((const char *)data, json_bytes, data + json_bytes, size - json_bytes);
	return 0;
}
