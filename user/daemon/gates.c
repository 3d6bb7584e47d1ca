/* Opens and closes the gates of sandboxes, and keeps a gateway running for each user who has any. */
#include "daemon/gates.h"

#include "base/cleanup.h"
#include "daemon/worker.h"
#include "policy/api.h"
#include "policy/names.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* A gateway outstays its last gate, for callers who start one sandbox after another. */
#define IDLE_TICKS 30
#define USER_GATES_MAX 4096
#define HEADERS_BYTES_MAX (64U << 10)

/* One user's gateway. No process but the daemon holds the secrets of two users. */
struct gatekeeper {
	LIST_ENTRY(gatekeeper) link;
	uid_t owner;
	struct worker *worker;
	LIST_HEAD(, gate) gates;
	size_t gate_count;
	unsigned int idle_ticks;
};

struct gates {
	size_t count;
	struct gate items[];
};

#define gate_each(gate, sandbox)                                                                             \
	for (struct gate *gate = (sandbox)->gates ? (sandbox)->gates->items : NULL;                          \
	     (gate) && (gate) < (sandbox)->gates->items + (sandbox)->gates->count; (gate)++)

static LIST_HEAD(, gatekeeper) keepers;
static uint64_t last_gate;

static void message_send(const struct gate *gate, const char *op, struct message *message)
{
	json_set_text(message->json, "op", op);
	json_set_number(message->json, "gate", gate->id);
	worker_send(gate->keeper->worker, message);
	cJSON_Delete(message->json);
}

void gate_send(const struct gate *gate, const char *op, cJSON *fields)
{
	message_send(gate, op, &(struct message){ .json = fields });
}

const cJSON *gate_entry(const struct gate *gate)
{
	return json_get(json_get(gate->sandbox->regime.rulebook->policy, "apis"), gate->stored->string);
}

static uint32_t open_labels_find(const struct gate *gate)
{
	const struct sandbox *sandbox = gate->sandbox;
	struct ruling ruling = { 0 };
	struct names *names = NULL;
	struct api_url url;
	struct error err;

	if (api_url_parse(json_get_text(gate->stored, "url", ""), &url))
		return 0;
	if (url.endpoint.kind != ENDPOINT_NAME) {
		struct peer peer = { .port = url.endpoint.port };

		memcpy(peer.address, url.endpoint.address, sizeof(peer.address));
		table_rule_peer(&sandbox->daemon->tables, sandbox->regime.table, &peer, &ruling);
	} else if (names_new(json_get(sandbox->regime.rulebook->policy, "names"), &err, &names) == 0) {
		ruling.labels = names_judge_port(names, url.endpoint.name, url.endpoint.port).labels;
		names_free(names);
	}
	return ruling.labels;
}

void gate_refresh(struct gate *gate)
{
	const struct regime *regime = &gate->sandbox->regime;

	if (gate->table_id == regime->table->header.id &&
	    strcmp(gate->policy_hash, regime->rulebook->hash) == 0)
		return;
	memcpy(gate->policy_hash, regime->rulebook->hash, sizeof(gate->policy_hash));
	gate->table_id = regime->table->header.id;
	gate->open_labels = open_labels_find(gate);

	cJSON *rules = cJSON_CreateObject();
	json_set_number(rules, "edition", ++gate->edition);
	json_set_copy(rules, "allow", json_get(gate_entry(gate), "allow"));
	gate_send(gate, "rules", rules);
}

/* Until all is ready, connections wait in the listener's backlog. */
static void gate_hand_over(struct gate *gate)
{
	if (gate->is_open || gate->listener < 0 || !gate->headers || !gate->keeper->worker->channel)
		return;

	struct message message = { .json = cJSON_CreateObject(), .fds = { gate->listener }, .fd_count = 1 };
	json_set_copy(message.json, "url", json_get(gate->stored, "url"));
	json_set_copy(message.json, "headers", gate->headers);
	message_send(gate, "open", &message);
	gate->is_open = true;
	gate->policy_hash[0] = '\0';
	gate_refresh(gate);
}

static void on_started(void *context)
{
	auto_json cJSON *greeting = cJSON_CreateObject();
	struct gatekeeper *keeper = context;
	struct gate *gate;

	json_set_number(greeting, "owner", keeper->owner);
	worker_send(keeper->worker, &(struct message){ .json = greeting });
	LIST_FOREACH (gate, &keeper->gates, link)
		gate_hand_over(gate);
}

/* A gateway is heard only about its own user's gates. */
static void on_message(void *context, struct message *message)
{
	uint64_t id = json_get_number(message->json, "gate", 0);
	struct gatekeeper *keeper = context;
	struct gate *gate;

	LIST_FOREACH (gate, &keeper->gates, link)
		if (gate->id == id)
			break;
	if (gate)
		calls_hear(gate, message->json);
}

static void on_died(void *context)
{
	struct gatekeeper *keeper = context;
	struct gate *gate;

	LIST_FOREACH (gate, &keeper->gates, link) {
		gate->is_open = false;
		calls_abandon(gate, "the gateway stopped");
	}
}

static struct gatekeeper *keeper_get(const struct sandbox *sandbox)
{
	static const struct worker_handlers handlers = { on_started, on_message, on_died };
	struct gatekeeper *keeper;

	LIST_FOREACH (keeper, &keepers, link)
		if (keeper->owner == sandbox->subject.owner)
			return keeper;

	keeper = calloc(1, sizeof(*keeper));
	if (keeper)
		keeper->worker = worker_new(sandbox->daemon, "gateway", &handlers, keeper);
	if (!keeper || !keeper->worker) {
		free(keeper);
		return NULL;
	}
	keeper->owner = sandbox->subject.owner;
	LIST_INSERT_HEAD(&keepers, keeper, link);
	return keeper;
}

static void keeper_free(struct gatekeeper *keeper)
{
	worker_free(keeper->worker);
	LIST_REMOVE(keeper, link);
	free(keeper);
}

/* A new gate gets a free port, and one that is adopted the port that it had. */
static int gate_bind(struct gate *gate, struct error *err, uint16_t *ret_port)
{
	*ret_port = json_get_number(gate->stored, "port", 0);
	gate->listener = service_socket_open(gate->sandbox, AF_INET, SOCK_STREAM, ret_port, err);
	return gate->listener < 0 ? error_wrap(err, gate->listener, "apis.%s", gate->stored->string) : 0;
}

static int gate_take_secrets(struct gate *gate, const cJSON *request, struct error *err)
{
	const cJSON *headers = json_get(json_get(request, "secrets"), gate->stored->string);
	auto_buffer struct buffer text = { 0 };

	if (cJSON_IsObject(headers))
		json_add(&text, headers);
	if (!text.length || text.length > HEADERS_BYTES_MAX)
		return error_say(err, -EINVAL, "the headers of apis.%s are missing, or over 64 KiB",
				 gate->stored->string);
	gate->headers = cJSON_Duplicate(headers, true);
	gate_hand_over(gate);
	return gate->headers ? 0 : error_set(err, -ENOMEM, "cannot keep the headers of an api");
}

/* Makes a gate for each member of the facts' `gates`. */
static int gates_make(struct sandbox *sandbox, struct error *err)
{
	const cJSON *all = json_get(sandbox->facts, "gates");
	struct gatekeeper *keeper = keeper_get(sandbox);
	size_t count = cJSON_GetArraySize(all);
	cJSON *stored;

	if (keeper && keeper->owner && keeper->gate_count + count > USER_GATES_MAX)
		return error_say(err, -ENOSPC, "one user's sandboxes may have at most %d apis in all",
				 USER_GATES_MAX);
	sandbox->gates =
		keeper && count ? calloc(1, sizeof(struct gates) + count * sizeof(struct gate)) : NULL;
	if (!sandbox->gates)
		return error_set(err, -ENOMEM, "cannot open the apis");
	cJSON_ArrayForEach (stored, all) {
		struct gate *gate = &sandbox->gates->items[sandbox->gates->count++];

		*gate = (struct gate){ .sandbox = sandbox,
				       .keeper = keeper,
				       .id = ++last_gate,
				       .stored = stored,
				       .listener = -1 };
		LIST_INSERT_HEAD(&keeper->gates, gate, link);
		keeper->gate_count++;
	}
	return 0;
}

/* What a reload may not change: the secrets were given for this, and the environment is fixed. */
static cJSON *binding_new(const cJSON *entry)
{
	cJSON *binding = cJSON_CreateObject();

	json_set_text(binding, "url", json_get_text(entry, "url", ""));
	json_set_text(binding, "env", json_get_text(entry, "env", ""));
	json_set_copy(binding, "headers", json_get(entry, "headers"));
	return binding;
}

static bool shares_our_network(const struct sandbox *sandbox)
{
	struct stat theirs;
	struct stat ours;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", (int)json_get_number(sandbox->facts, "pid", 0));
	return stat(path, &theirs) == 0 && stat("/proc/self/ns/net", &ours) == 0 &&
	       theirs.st_ino == ours.st_ino;
}

static int gate_offer(struct gate *gate, const cJSON *request, cJSON *reply, struct error *err)
{
	auto_buffer struct buffer base = { 0 };
	cJSON *stored = gate->stored;
	struct api_url url;
	uint16_t port;

	const char *fault = api_url_parse(json_get_text(stored, "url", ""), &url);
	if (fault)
		return error_say(err, -EINVAL, "apis.%s.url: %s", stored->string, fault);

	int r = gate_bind(gate, err, &port);
	if (r < 0)
		return r;
	json_set_number(stored, "port", port);
	buffer_add_format(&base, "http://127.0.0.1:%u%.*s", port, url.path_length, url.path);
	json_set_text(cJSON_GetObjectItemCaseSensitive(reply, "env"), json_get_text(stored, "env", ""),
		      buffer_text(&base));
	return gate_take_secrets(gate, request, err);
}

static int gates_create(struct sandbox *sandbox, const cJSON *request, cJSON *reply, struct error *err)
{
	const cJSON *apis = json_get(sandbox->regime.rulebook->policy, "apis");
	const cJSON *entry;

	if (!cJSON_IsObject(apis) || !apis->child)
		return 0;
	if (cJSON_GetArraySize(apis) > APIS_MAX)
		return error_say(err, -EINVAL, "a policy may have at most %d apis", APIS_MAX);
	if (sandbox->attached)
		return error_say(
			err, -ENOTSUP,
			"`apis` needs `cordon run`: what is already running cannot be given a base URL");
	if (sandbox->subject.owner && !shares_our_network(sandbox))
		return error_say(err, -EPERM,
				 "only root may use `apis` from another network namespace, since the gateway "
				 "connects from the daemon's");

	cJSON *all = cJSON_AddObjectToObject(sandbox->facts, "gates");
	cJSON_ArrayForEach (entry, apis)
		cJSON_AddItemToObject(all, entry->string, binding_new(entry));

	int r = gates_make(sandbox, err);
	gate_each (gate, sandbox)
		r = r < 0 ? r : gate_offer(gate, request, reply, err);
	return r;
}

/* The last daemon took its open calls with it. A port that is busy is tried again on each tick. */
static int gates_adopt(struct sandbox *sandbox, struct error *err)
{
	uint16_t port;

	__atomic_fetch_add(&sandbox->slot->lost, sandbox->slot->open_calls, __ATOMIC_RELAXED);
	sandbox->slot->open_calls = 0;
	if (!json_get(sandbox->facts, "gates"))
		return 0;

	int r = gates_make(sandbox, err);
	gate_each (gate, sandbox)
		if (gate_bind(gate, err, &port) < 0)
			r = gate->listener;
	return r;
}

static int gates_begin(struct sandbox *sandbox, const struct message *request, cJSON *reply,
		       struct error *err)
{
	return request ? gates_create(sandbox, request->json, reply, err) : gates_adopt(sandbox, err);
}

void gates_resume(struct sandbox *sandbox, const cJSON *request)
{
	struct error err;

	gate_each (gate, sandbox)
		if (!gate->headers && gate_take_secrets(gate, request, &err) < 0)
			complain("%s: %s", sandbox->name, err.message);
}

static int gates_reload(struct sandbox *sandbox, const struct rulebook *rulebook, const struct table *table,
			struct error *err)
{
	const cJSON *apis = json_get(rulebook->policy, "apis");
	const cJSON *entry;

	if (!cJSON_IsObject(apis))
		return 0;
	cJSON_ArrayForEach (entry, apis) {
		const cJSON *stored = json_get(json_get(sandbox->facts, "gates"), entry->string);
		auto_json cJSON *binding = binding_new(entry);

		json_set_copy(binding, "port", json_get(stored, "port"));
		if (!cJSON_Compare(binding, stored, true))
			return error_say(
				err, -EINVAL,
				"apis.%.63s: a reload cannot add an api, or change its url, env or headers",
				entry->string);
	}
	return 0;
}

static void gates_note(struct sandbox *sandbox, const char *type, const cJSON *fields)
{
	if (strcmp(type, "end") == 0)
		gate_each (gate, sandbox)
			calls_abandon(gate, "the sandbox ended");
}

static void gates_release(struct sandbox *sandbox, bool ended)
{
	gate_each (gate, sandbox) {
		calls_abandon(gate, "the daemon stopped");
		if (gate->is_open)
			gate_send(gate, "close", cJSON_CreateObject());
		close_fd(&gate->listener);
		cJSON_Delete(gate->headers);
		LIST_REMOVE(gate, link);
		gate->keeper->gate_count--;
		gate->keeper->idle_ticks = 0;
	}
	free(take_ptr(&sandbox->gates));
}

static void gates_tick(struct daemon *daemon)
{
	struct error err;
	struct gate *gate;
	uint16_t port;

	for (struct gatekeeper *keeper = LIST_FIRST(&keepers), *next; keeper; keeper = next) {
		next = LIST_NEXT(keeper, link);
		LIST_FOREACH (gate, &keeper->gates, link)
			if (gate->listener < 0 && gate_bind(gate, &err, &port) == 0)
				gate_hand_over(gate);
		if (!keeper->gate_count && ++keeper->idle_ticks > IDLE_TICKS)
			keeper_free(keeper);
	}
}

static void gates_stop(struct daemon *daemon)
{
	for (struct gatekeeper *keeper = LIST_FIRST(&keepers), *next; keeper; keeper = next) {
		next = LIST_NEXT(keeper, link);
		keeper_free(keeper);
	}
}

SERVICE(gates, .stop = gates_stop, .begin = gates_begin, .reload = gates_reload, .release = gates_release,
	.tick = gates_tick, .note = gates_note);
