/* Puts a policy in force: for a new sandbox, or in place of a running one's. */
#include "audit/redact.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/control.h"
#include "daemon/drain.h"
#include "daemon/ending.h"
#include "daemon/limits.h"
#include "daemon/receipt.h"
#include "daemon/sandbox.h"
#include "daemon/store.h"
#include "sys/cgroup.h"
#include "sys/process.h"

#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>

#define USER_SANDBOXES_MAX 1024
#define USER_TABLE_CELLS_MAX (64U << 20)
#define LABELS_MOST 32
#define LABEL_BYTES_MAX 256
#define CWD_BYTES_MAX (16U << 10)
#define COMMAND_BYTES_MAX (256U << 10)

/* It exists where PID 1 is systemd. */
#define SYSTEMD_MARK "/run/systemd/system"

#define auto_regime __attribute__((cleanup(regime_release)))

/* What DNS opened is keyed by table, so a reload that changes only names still needs a table of its own. */
static int regime_load(struct daemon *daemon, const struct message *request, const struct table *current,
		       struct error *err, struct regime *regime)
{
	struct policy_table compiled = { request->blob, request->blob_bytes / sizeof(uint32_t) };
	const cJSON *policy = json_get(request->json, "policy");

	int r = rulebook_check(policy, err);
	if (r == 0)
		r = table_acquire(&daemon->tables, &compiled, current, err, &regime->table);
	if (r < 0)
		return r;
	regime->rulebook = rulebook_acquire(daemon, policy);
	if (!regime->rulebook)
		return error_set(err, -ENOMEM, "cannot keep the policy");
	return regime_needs_demand(regime) ? kernel_demand(&daemon->kernel, true, err) : 0;
}

static int labels_check(const cJSON *labels, struct error *err)
{
	const cJSON *label;

	if (labels && (!cJSON_IsObject(labels) || cJSON_GetArraySize(labels) > LABELS_MOST))
		return error_say(err, -EINVAL, "a sandbox may have at most %d labels", LABELS_MOST);
	cJSON_ArrayForEach (label, labels)
		if (!cJSON_IsString(label) ||
		    strlen(label->string) + strlen(label->valuestring) > LABEL_BYTES_MAX)
			return error_say(err, -EINVAL,
					 "the label \"%.40s\" must be text, of at most %d bytes with its key",
					 label->string, LABEL_BYTES_MAX);
	return 0;
}

static int room_check(const struct client *client, const char *name, struct error *err)
{
	const struct sandbox *other;
	size_t cells = 0;
	size_t own = 0;

	if (!name[0] || name[0] == '-' || strlen(name) >= SANDBOX_NAME_BYTES ||
	    name[strspn(name, SANDBOX_NAME_CHARACTERS)])
		return error_say(
			err, -EINVAL,
			"\"%.80s\" cannot name a sandbox: use up to 64 letters, digits and . _ @ : -, not "
			"starting with -",
			name);
	if (client->daemon->sandbox_count >= SLOTS_MAX)
		return error_say(err, -ENOSPC,
				 "%d sandboxes are running, which is the most that a host can have",
				 SLOTS_MAX);

	sandbox_each (other, client->daemon) {
		if (other->subject.owner != client->peer.uid)
			continue;
		if (strcmp(other->name, name) == 0)
			return error_say(err, -EEXIST, "a sandbox named \"%s\" is already running", name);
		own++;
		cells += other->regime.table->header.cell_count / other->regime.table->users;
	}
	if (client->peer.uid != 0 && (own >= USER_SANDBOXES_MAX || cells > USER_TABLE_CELLS_MAX))
		return error_say(err, -ENOSPC,
				 "one user may run at most %d sandboxes, with 256 MiB of compiled policies",
				 USER_SANDBOXES_MAX);
	return 0;
}

/* Such as python3-4f2a1c. */
static void name_invent(char name[SANDBOX_NAME_BYTES], const cJSON *command, const char *id)
{
	const char *program = cJSON_GetStringValue(cJSON_GetArrayItem(command, 0));
	const char *stem = program ? basename(program) : "";
	int length = stem[0] == '-' ? 0 : (int)strspn(stem, SANDBOX_NAME_CHARACTERS);

	snprintf(name, SANDBOX_NAME_BYTES, "%.*s-%.6s", length ? (length > 24 ? 24 : length) : 7,
		 length ? stem : "sandbox", id);
}

cJSON *command_cut(const cJSON *command, size_t max_bytes)
{
	cJSON *kept = cJSON_CreateArray();
	const cJSON *word;
	size_t bytes = 0;

	cJSON_ArrayForEach (word, command) {
		bytes += cJSON_IsString(word) ? strlen(word->valuestring) + 64 : max_bytes;
		cJSON_AddItemToArray(kept,
				     cJSON_CreateString(bytes < max_bytes ? word->valuestring : "[cut]"));
		if (bytes >= max_bytes)
			break;
	}
	return kept;
}

static cJSON *facts_new(const struct client *client, const struct message *request, const char *cgroup_path)
{
	auto_json cJSON *command = command_cut(json_get(request->json, "command"), COMMAND_BYTES_MAX);
	auto_buffer struct buffer cgroup = { 0 };
	cJSON *facts = cJSON_CreateObject();
	bool root = client->peer.uid == 0;
	unsigned char random[SANDBOX_ID_BYTES / 2];
	char name[SANDBOX_NAME_BYTES];
	char id[SANDBOX_ID_BYTES];

	randombytes_buf(random, sizeof(random));
	sodium_bin2hex(id, sizeof(id), random, sizeof(random));
	name_invent(name, command, id);
	buffer_add_format(&cgroup, "%s%s", cgroup_path ? cgroup_path : "/" NEST_NAME "/",
			  cgroup_path ? "" : id);

	json_set_text(facts, "id", id);
	json_set_text(facts, "name", json_get_text(request->json, "name", name));
	json_set_text(facts, "kind", cgroup_path ? "attach" : "run");
	cJSON_AddItemToObject(facts, "command", redact_command(command));
	json_set_text(facts, "cwd", json_get_text(request->json, "cwd", NULL));
	/* Only root's word is taken for whom it runs as. */
	json_set_text(facts, "user",
		      root ? json_get_text(request->json, "user", client->user) : client->user);
	json_set_number(facts, "uid", root ? json_get_number(request->json, "uid", 0) : client->peer.uid);
	caller_describe(client, request, facts);
	json_set_text(facts, "cgroup", buffer_text(&cgroup));
	json_set_copy(facts, "labels", json_get(request->json, "labels"));
	json_set_number(facts, "started_ms", when_now_ns() / NS_PER_MS);
	json_set_number(facts, "started_boot_ms", boot_time_ns() / NS_PER_MS);
	return facts;
}

/* Slots are taken in turn, so one that was just freed rests the longest. */
static uint32_t slot_take(struct daemon *daemon, const struct regime *regime, bool arming)
{
	while (daemon->by_slot[daemon->next_slot % SLOTS_MAX])
		daemon->next_slot++;

	uint32_t index = daemon->next_slot++ % SLOTS_MAX;
	daemon->kernel.slots[index] = (struct slot){
		.state = arming ? SLOT_ARMING : SLOT_ARMED,
		.table = regime->table->address,
		.serial = ++daemon->kernel.ledger->last_serial,
		.index = index,
	};
	return index;
}

static int cgroup_list(int cgroup_fd, void *context)
{
	const struct sandbox *sandbox = context;
	uint64_t id = cgroup_id(cgroup_fd);

	return kernel_map_put(&sandbox->daemon->kernel, MAP_CGROUPS, &id, &sandbox->slot->index);
}

static void process_admit(pid_t pid, void *context)
{
	const struct sandbox *sandbox = context;
	const struct kernel *kernel = &sandbox->daemon->kernel;
	struct member member = { sandbox->slot->index, sandbox->slot->serial };
	auto_close int pidfd = process_open(pid);
	uint64_t key = pid;

	if (pidfd < 0 || kernel_map_add(kernel, MAP_MEMBERS, &key, &member) < 0)
		return;
	/* If it exited before it was added, nothing else would ever take it out. */
	if (process_lives(pidfd) || kernel_map_delete(kernel, MAP_MEMBERS, &key) < 0)
		__atomic_fetch_add(&sandbox->slot->processes, 1, __ATOMIC_RELAXED);
}

static int cgroup_prepare(struct sandbox *sandbox, const struct client *client, struct error *err)
{
	const char *path = json_get_text(sandbox->facts, "cgroup", "");

	if (!sandbox->attached && mkdirat(sandbox->daemon->nest_fd, sandbox->id, 0755) < 0)
		return error_set(err, -errno, "cannot make the cgroup %s", path);
	sandbox->cgroup_fd = cgroup_open(path);
	if (sandbox->cgroup_fd < 0)
		return error_set(err, sandbox->cgroup_fd, "cannot open the cgroup %s", path);
	sandbox->slot->has_newcomers = sandbox->attached && access(SYSTEMD_MARK, F_OK) == 0;
	/* Whatever the umask, programs read their own limits here. */
	if (!sandbox->attached && fchmod(sandbox->cgroup_fd, 0755) < 0)
		return error_set(err, -errno, "cannot open up the cgroup %s", path);
	json_set_number(sandbox->facts, "cgroup_id", cgroup_id(sandbox->cgroup_fd));

	int r = limits_apply(sandbox, &sandbox->regime.rulebook->resources, client, err);
	return r == 0 && sandbox->attached ? kernel_cgroup_attach(sandbox->cgroup_fd, err) : r;
}

/* From here the hooks bind it. The second pass finds a cgroup that was made in a parent not yet listed. */
static int cgroup_bind(struct sandbox *sandbox, struct error *err)
{
	int r = cgroup_walk(sandbox->cgroup_fd, cgroup_list, sandbox);

	if (r == 0 && sandbox->attached)
		r = cgroup_walk(sandbox->cgroup_fd, cgroup_list, sandbox);
	if (r < 0)
		return error_set(err, r, "cannot give the sandbox's cgroups to the kernel");
	if (sandbox->attached && sandbox->regime.table->header.processes)
		cgroup_processes(sandbox->cgroup_fd, process_admit, sandbox);
	return 0;
}

static void policy_record(struct sandbox *sandbox, const char *type, cJSON *fields, __u64 *receipt)
{
	cJSON_AddItemReferenceToObject(fields, "policy", sandbox->regime.rulebook->text);
	json_set_text(fields, "policy_hash", sandbox->regime.rulebook->hash);
	audit_log_note(sandbox->daemon->log, type, &sandbox->subject, fields);
	receipt_take(sandbox->daemon, receipt);
	audit_log_flush(sandbox->daemon->log);
}

static void start_record(struct sandbox *sandbox)
{
	static const char *const keys[] = { "kind",   "command",    "cwd",	 "user",  "uid",
					    "caller", "caller_uid", "sudo_user", "cgroup" };
	auto_json cJSON *fields = cJSON_CreateObject();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_set_copy(fields, keys[i], json_get(sandbox->facts, keys[i]));
	policy_record(sandbox, "start", fields, &sandbox->slot->start_receipt);
}

static int sandbox_set_up(struct sandbox *sandbox, const struct client *client, const struct message *request,
			  struct error *err, cJSON *reply)
{
	json_set_text(reply, "id", sandbox->id);
	json_set_text(reply, "name", sandbox->name);
	cJSON_AddObjectToObject(reply, "env");

	int r = cgroup_prepare(sandbox, client, err);
	if (r == 0 && !sandbox->attached)
		r = ending_follow_launcher(sandbox, client->peer.pid, err);
	service_each (row)
		if (r == 0 && (*row)->begin)
			r = (*row)->begin(sandbox, request, reply, err);
	if (r == 0)
		r = ending_prepare(sandbox, err);
	/* Stored before it is bound, so that no later daemon finds a bound cgroup that it cannot account for.
	 */
	if (r == 0)
		r = store_save(sandbox, err);
	return r < 0 ? r : cgroup_bind(sandbox, err);
}

int sandbox_create(const struct client *client, const struct message *request, const char *cgroup_path,
		   bool arming, struct error *err, cJSON *reply, struct sandbox **ret_sandbox)
{
	auto_regime struct regime regime = { 0 };

	if (strlen(json_get_text(request->json, "cwd", "")) > CWD_BYTES_MAX)
		return error_say(err, -ENAMETOOLONG, "the working folder's path is too long");

	int r = labels_check(json_get(request->json, "labels"), err);
	if (r < 0)
		return r;

	auto_json cJSON *facts = facts_new(client, request, cgroup_path);
	r = room_check(client, json_get_text(facts, "name", ""), err);
	if (r == 0)
		r = regime_load(client->daemon, request, NULL, err, &regime);
	if (r < 0 || !regime.table || !regime.rulebook)
		return r;

	struct sandbox *sandbox =
		sandbox_new(client->daemon, slot_take(client->daemon, &regime, arming), take_ptr(&facts));
	if (!sandbox)
		return error_set(err, -ENOMEM, "cannot make a sandbox");
	sandbox->regime = (struct regime){ take_ptr(&regime.table), take_ptr(&regime.rulebook) };

	r = sandbox_set_up(sandbox, client, request, err, reply);
	if (r < 0) {
		sandbox_free(sandbox, true);
		return r;
	}
	start_record(sandbox);
	*ret_sandbox = sandbox;
	return 0;
}

/* The slot holds labels by their place in the list, and a label is never taken back. */
static int labels_keep(const struct sandbox *sandbox, const struct rulebook *next, struct error *err)
{
	const struct rulebook *now = sandbox->regime.rulebook;
	int count = cJSON_GetArraySize(json_get(now->policy, "sensitive"));

	for (int bit = 0; bit < count; bit++)
		if (strcmp(rulebook_label(now, bit), rulebook_label(next, bit)) != 0)
			return error_say(err, -EINVAL,
					 "the new policy must keep the `sensitive` entry \"%s\" in its "
					 "place: a running "
					 "sandbox may already carry that label",
					 rulebook_label(now, bit));
	return 0;
}

/* Once this is stored the reload will happen: if this daemon is killed, the next one enacts it. */
static int reload_store(struct sandbox *sandbox, const struct regime *next, const cJSON *caller,
			struct error *err)
{
	struct regime now = sandbox->regime;

	cJSON_DeleteItemFromObjectCaseSensitive(sandbox->facts, "reloader");
	json_set_copy(sandbox->facts, "reloader", caller);
	sandbox->regime = *next;
	sandbox->slot->reload_receipt = 0;

	int r = store_save(sandbox, err);
	sandbox->regime = now;
	return r;
}

static void reload_enact(struct sandbox *sandbox, bool adopted)
{
	auto_json cJSON *fields = cJSON_Duplicate(json_get(sandbox->facts, "reloader"), true);

	__atomic_store_n(&sandbox->slot->table, sandbox->regime.table->address, __ATOMIC_SEQ_CST);
	service_each (row)
		if (!adopted && (*row)->reloaded)
			(*row)->reloaded(sandbox);
	if (sandbox->regime.table->header.processes)
		cgroup_processes(sandbox->cgroup_fd, process_admit, sandbox);
	policy_record(sandbox, "policy", fields, &sandbox->slot->reload_receipt);
}

int sandbox_reload(struct sandbox *sandbox, const struct client *client, const struct message *request,
		   struct error *err)
{
	auto_regime struct regime next = { 0 };
	auto_json cJSON *fields = cJSON_CreateObject();

	if (sandbox_is_latched(sandbox))
		return error_say(err, -ESRCH, "%s has been killed", sandbox->name);

	caller_describe(client, request, fields);

	int r = regime_load(sandbox->daemon, request, sandbox->regime.table, err, &next);
	if (r < 0 || !next.table || !next.rulebook)
		return r;
	r = labels_keep(sandbox, next.rulebook, err);
	service_each (row)
		if (r == 0 && (*row)->reload)
			r = (*row)->reload(sandbox, next.rulebook, next.table, err);
	if (r < 0)
		return r;
	r = limits_apply(sandbox, &next.rulebook->resources, client, err);
	if (r == 0)
		r = reload_store(sandbox, &next, fields, err);
	if (r < 0) {
		limits_apply(sandbox, &sandbox->regime.rulebook->resources, client, &(struct error){ 0 });
		return r;
	}

	drain_now(sandbox->daemon);
	regime_release(&sandbox->previous);
	sandbox->previous = sandbox->regime;
	sandbox->regime = (struct regime){ take_ptr(&next.table), take_ptr(&next.rulebook) };
	reload_enact(sandbox, false);
	return ending_prepare(sandbox, err);
}

int sandbox_complete(struct sandbox *sandbox, struct error *err)
{
	if (json_get(sandbox->facts, "reloader") && !sandbox->slot->reload_receipt)
		reload_enact(sandbox, true);
	if (sandbox->slot->start_receipt)
		return 0;
	start_record(sandbox);
	return sandbox->cgroup_fd < 0 ? 0 : cgroup_bind(sandbox, err);
}
