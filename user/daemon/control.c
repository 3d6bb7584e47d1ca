/* The control socket: who may ask, and which handler answers. */
#include "daemon/control.h"

#include "base/cleanup.h"
#include "base/layout.h"
#include "base/when.h"
#include "daemon/ending.h"
#include "daemon/sandbox.h"
#include "sys/process.h"

#include <event2/event.h>
#include <grp.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#define CLIENTS_MAX (2 * SLOTS_MAX)
#define USER_CLIENTS_MAX 1280
#define FIRST_REQUEST_WAIT_NS (30 * NS_PER_S)
#define WATCH_BACKLOG_BYTES (1U << 20)
/* More than the records that a full ring makes, which come at once when a sandbox ends. */
#define THOROUGH_BACKLOG_BYTES (16U << 20)
/* For all the connections of one user, root aside. */
#define USER_BACKLOG_BYTES (32U << 20)

extern const struct request_kind *const requests_begin[] __asm__("__start_requests");
extern const struct request_kind *const requests_end[] __asm__("__stop_requests");

/* What a user's connections have been sent and have not read. */
struct account {
	SLIST_ENTRY(account) link;
	uid_t uid;
	size_t backlog;
};

struct control {
	int fd;
	struct event *arrival;
	LIST_HEAD(, client) clients;
	LIST_HEAD(, client) watchers;
	SLIST_HEAD(, account) accounts;
};

static struct account *account_open(struct control *control, uid_t uid)
{
	struct account *account;

	SLIST_FOREACH (account, &control->accounts, link)
		if (account->uid == uid)
			return account;
	account = calloc(1, sizeof(*account));
	if (account) {
		account->uid = uid;
		SLIST_INSERT_HEAD(&control->accounts, account, link);
	}
	return account;
}

static bool is_overdrawn(const struct client *client)
{
	return client->peer.uid != 0 && client->account->backlog > USER_BACKLOG_BYTES;
}

void client_reply(struct client *client, const cJSON *reply)
{
	channel_send(client->channel, &(struct message){ .json = (cJSON *)reply });
}

static void client_refuse(struct client *client, const char *why)
{
	auto_json cJSON *reply = cJSON_CreateObject();

	json_set_text(reply, "error", why);
	client_reply(client, reply);
}

static void client_free(void *context)
{
	struct client *client = context;

	LIST_REMOVE(client, link);
	if (client->watching)
		LIST_REMOVE(client, watch_link);
	channel_free(client->channel);
	free(client->watched);
	free(client);
}

static int request_handle(struct client *client, struct message *request, struct error *err,
			  struct message *reply)
{
	const char *op = json_get_text(request->json, "op", "");

	if (!reply->json)
		return error_set(err, -ENOMEM, "the daemon cannot answer");
	if (client->awaited || client->watching)
		return error_say(err, -EBUSY, "this connection is still waiting on an earlier request");
	for (const struct request_kind *const *row = requests_begin; row < requests_end; row++) {
		if (strcmp((*row)->op, op) != 0)
			continue;
		if ((*row)->root_only && client->peer.uid != 0)
			return error_say(err, -EPERM, "only root may %s: use sudo", op);
		/* A container or unit that has just ended must not keep its name, or count as running. */
		ending_notice_removals(client->daemon);
		return (*row)->handle(client, request, err, reply);
	}
	return error_say(err, -ENOTSUP,
			 "the running daemon does not know \"%.32s\": restart it if cordon was upgraded", op);
}

static void on_request(void *context, struct message *request)
{
	auto_message struct message reply = { .json = cJSON_CreateObject() };
	struct client *client = context;
	struct error err;

	client->has_asked = true;
	if (is_overdrawn(client)) {
		client_refuse(client, "your other connections to the daemon have left too much unread");
		client_free(client);
		return;
	}

	int r = request_handle(client, request, &err, &reply);
	if (r < 0)
		client_refuse(client, err.message);
	else if (r != REPLY_LATER)
		channel_send(client->channel, &reply);
}

static bool has_too_many(const struct control *control, uid_t uid)
{
	const struct client *client;
	size_t all = 0;
	size_t own = 0;

	/* Root is never turned away: the switch must stay within reach. */
	if (uid == 0)
		return false;
	LIST_FOREACH (client, &control->clients, link) {
		all++;
		own += client->peer.uid == uid;
	}
	return all > CLIENTS_MAX || own > USER_CLIENTS_MAX;
}

static void client_admit(struct daemon *daemon, int fd)
{
	static const struct channel_handlers handlers = { on_request, client_free };
	struct client *client = calloc(1, sizeof(*client));
	auto_buffer struct buffer user = { 0 };

	if (!client) {
		close(fd);
		return;
	}
	LIST_INSERT_HEAD(&daemon->control->clients, client, link);
	client->daemon = daemon;
	client->connected_ns = when_steady_ns();
	client->channel = channel_new(daemon->base, fd, &handlers, client);
	if (!client->channel || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client->peer,
					   &(socklen_t){ sizeof(client->peer) }) < 0) {
		client_free(client);
	} else if (has_too_many(daemon->control, client->peer.uid) ||
		   !(client->account = account_open(daemon->control, client->peer.uid))) {
		client_refuse(client, "the daemon has too many connections from you");
		client_free(client);
	} else {
		channel_account(client->channel, &client->account->backlog);
		user_add_name(&user, client->peer.uid);
		snprintf(client->user, sizeof(client->user), "%s", buffer_text(&user));
	}
}

static void on_arrival(int listener, short what, void *context)
{
	struct daemon *daemon = context;
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd >= 0)
		client_admit(daemon, fd);
	else if (errno == EMFILE || errno == ENFILE)
		event_del(daemon->control->arrival); /* until the next tick */
}

int control_open(struct daemon *daemon, struct error *err)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = CONTROL_SOCKET };
	const struct group *group = getgrnam(USERS_GROUP);

	daemon->control = calloc(1, sizeof(*daemon->control));
	if (!daemon->control)
		return error_set(err, -ENOMEM, "cannot listen");

	int fd = daemon->control->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	unlink(CONTROL_SOCKET);
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chown(CONTROL_SOCKET, 0, group ? group->gr_gid : 0) < 0 ||
	    chmod(CONTROL_SOCKET, group ? 0660 : 0600) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_set(err, -errno, "cannot listen on " CONTROL_SOCKET);
	return 0;
}

int control_serve(struct daemon *daemon, struct error *err)
{
	struct control *control = daemon->control;

	control->arrival = event_new(daemon->base, control->fd, EV_READ | EV_PERSIST, on_arrival, daemon);
	if (!control->arrival || event_add(control->arrival, NULL) < 0)
		return error_set(err, -ENOMEM, "cannot listen");
	return 0;
}

void control_close(struct daemon *daemon)
{
	auto_free struct control *control = take_ptr(&daemon->control);

	if (!control)
		return;
	for (struct client *client = LIST_FIRST(&control->clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		client_free(client);
	}
	for (struct account *account = SLIST_FIRST(&control->accounts), *next; account; account = next) {
		next = SLIST_NEXT(account, link);
		free(account);
	}
	if (control->arrival)
		event_free(control->arrival);
	unlink(CONTROL_SOCKET);
	close_fd(&control->fd);
}

/* True if the client has room for more. It first hears of what it missed. */
static bool watcher_catch_up(struct client *client)
{
	char notice[64];

	if (is_overdrawn(client) || channel_backlog(client->channel) >
					    (client->thorough ? THOROUGH_BACKLOG_BYTES : WATCH_BACKLOG_BYTES))
		return false;
	if (client->skipped)
		channel_send_text(client->channel, notice,
				  snprintf(notice, sizeof(notice), "{\"type\":\"skipped\",\"count\":%llu}",
					   (unsigned long long)client->skipped));
	client->skipped = 0;
	return true;
}

/* A request that waits unread is late only because the daemon has been busy. */
static bool is_silent(const struct client *client, uint64_t now_ns)
{
	return !client->has_asked && now_ns - client->connected_ns > FIRST_REQUEST_WAIT_NS &&
	       poll(&(struct pollfd){ channel_fd(client->channel), POLLIN }, 1, 0) == 0;
}

void control_tick(struct daemon *daemon)
{
	uint64_t now_ns = when_steady_ns();

	event_add(daemon->control->arrival, NULL);
	for (struct client *client = LIST_FIRST(&daemon->control->clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		if (client->skipped)
			watcher_catch_up(client);
		if (is_silent(client, now_ns))
			client_free(client);
	}
}

void control_answer_waiters(struct daemon *daemon, uint32_t serial, const cJSON *reply)
{
	struct client *client;

	LIST_FOREACH (client, &daemon->control->clients, link) {
		if (client->awaited == serial) {
			client->awaited = 0;
			client_reply(client, reply);
		}
	}
}

static bool watcher_wants(const struct client *client, const struct audit_subject *subject)
{
	if (!subject)
		return client->peer.uid == 0 && !client->watched;
	if (client->peer.uid != 0 && client->peer.uid != subject->owner)
		return false;
	return !client->watched || strcmp(client->watched, subject->name) == 0 ||
	       strcmp(client->watched, subject->id) == 0;
}

void control_broadcast(void *daemon, const struct audit_subject *subject, const char *line, size_t length)
{
	struct control *control = ((struct daemon *)daemon)->control;
	struct client *client;

	if (!control)
		return;
	LIST_FOREACH (client, &control->watchers, watch_link) {
		if (!watcher_wants(client, subject))
			continue;
		if (watcher_catch_up(client))
			channel_send_text(client->channel, line, length);
		else
			client->skipped++;
	}
}

/* After its empty reply come the records, each as a message. */
static int watch_handle(struct client *client, struct message *request, struct error *err,
			struct message *reply)
{
	const char *sandbox = json_get_text(request->json, "sandbox", NULL);

	client->watched = sandbox ? strndup(sandbox, SANDBOX_NAME_BYTES) : NULL;
	if (sandbox && !client->watched)
		return error_set(err, -ENOMEM, "cannot watch");
	client->watching = true;
	client->thorough = sandbox && json_get_flag(request->json, "thorough");
	LIST_INSERT_HEAD(&client->daemon->control->watchers, client, watch_link);
	return 0;
}

REQUEST(watch, false, watch_handle);

void action_record(const struct client *client, const struct message *request, const struct sandbox *sandbox,
		   const char *action)
{
	auto_json cJSON *fields = cJSON_CreateObject();
	bool dashboard = strcmp(json_get_text(request->json, "via", ""), "dashboard") == 0;

	json_set_text(fields, "action", action);
	caller_describe(client, request, fields);
	json_set_text(fields, "via", dashboard ? "dashboard" : "cli");
	audit_log_note(client->daemon->log, "action", sandbox ? &sandbox->subject : NULL, fields);
	audit_log_flush(client->daemon->log);
}

void caller_describe(const struct client *client, const struct message *request, cJSON *fields)
{
	json_set_text(fields, "caller", client->user);
	json_set_number(fields, "caller_uid", client->peer.uid);
	if (client->peer.uid == 0)
		json_set_text(fields, "sudo_user", json_get_text(request->json, "sudo_user", NULL));
}
