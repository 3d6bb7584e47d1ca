/* Keeps each sandbox's facts in SANDBOXES_DIR, so that the next daemon can adopt it. */
#include "daemon/store.h"

#include "base/cleanup.h"
#include "base/layout.h"
#include "daemon/drain.h"
#include "daemon/ending.h"
#include "sys/cgroup.h"
#include "sys/file.h"
#include "sys/process.h"

#include <fcntl.h>
#include <string.h>

#define STORED_BYTES_MAX (64U << 20)

int store_save(const struct sandbox *sandbox, struct error *err)
{
	auto_json cJSON *stored = cJSON_CreateObject();
	auto_buffer struct buffer text = { 0 };

	json_set_text(stored, "boot_id", boot_id());
	json_set_number(stored, "slot", sandbox->slot->index);
	json_set_number(stored, "serial", sandbox->slot->serial);
	json_set_number(stored, "table", sandbox->regime.table->address);
	cJSON_AddItemReferenceToObject(stored, "facts", sandbox->facts);
	cJSON_AddItemReferenceToObject(stored, "policy", sandbox->regime.rulebook->text);
	cJSON_AddItemReferenceToObject(stored, "denials", sandbox->denials);
	json_set_copy(stored, "violation", sandbox->violation);
	json_add(&text, stored);

	int r = file_replace(sandbox->daemon->store_fd, sandbox->id, 0600, &text);
	return r < 0 ? error_set(err, r, "cannot write to " SANDBOXES_DIR) : 0;
}

void store_refresh(struct sandbox *sandbox)
{
	struct error err;

	sandbox->denials_unstored = false;
	if (store_save(sandbox, &err) < 0)
		complain("%s: %s", sandbox->name, err.message);
}

void store_remove(const struct sandbox *sandbox)
{
	unlinkat(sandbox->daemon->store_fd, sandbox->id, 0);
}

/* NULL for what is not a sandbox of this boot. */
static cJSON *stored_read(int dir_fd, const char *name)
{
	auto_buffer struct buffer text = { 0 };

	if (strchr(name, '.') || file_read(dir_fd, name, STORED_BYTES_MAX, &text) < 0)
		return NULL;

	auto_json cJSON *stored = cJSON_Parse(buffer_text(&text));
	return strcmp(json_get_text(stored, "boot_id", "none"), boot_id()) == 0 ? take_ptr(&stored) : NULL;
}

/* Another cgroup may have been made at the same path since. */
static int stored_cgroup_open(const cJSON *facts)
{
	auto_close int fd = cgroup_open(json_get_text(facts, "cgroup", "/" NEST_NAME "/none"));

	return fd >= 0 && cgroup_id(fd) == json_get_number(facts, "cgroup_id", 0) ? take_fd(&fd) : -1;
}

/* It may be about to start its command in a cgroup that is still empty. */
static bool launcher_lives(const cJSON *facts)
{
	struct process_status status;

	return process_status((pid_t)json_get_number(facts, "pid", 0), &status) == 0 && status.state != 'Z' &&
	       status.start_ticks == json_get_number(facts, "launcher_start", UINT64_MAX);
}

bool store_has_running(void)
{
	auto_closedir DIR *dir = opendir(SANDBOXES_DIR);

	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		auto_json cJSON *stored = stored_read(dirfd(dir), entry->d_name);
		auto_close int fd = stored ? stored_cgroup_open(json_get(stored, "facts")) : -1;
		bool attached = strcmp(json_get_text(json_get(stored, "facts"), "kind", ""), "attach") == 0;

		if (fd >= 0 &&
		    (attached || cgroup_is_populated(fd) || launcher_lives(json_get(stored, "facts"))))
			return true;
	}
	return false;
}

/* Its slot has gone with the pins, so nothing holds what is still in it to its policy. */
static void orphan_kill(struct daemon *daemon, const cJSON *facts)
{
	struct audit_subject subject = { json_get_text(facts, "name", ""), json_get_text(facts, "id", ""),
					 json_get_number(facts, "caller_uid", 0), json_get(facts, "labels") };
	auto_json cJSON *fields = cJSON_CreateObject();
	auto_close int fd = stored_cgroup_open(facts);
	bool running = fd >= 0 && cgroup_is_populated(fd);

	if (running) {
		complain("killing %s: its BPF maps were removed while it ran", subject.name);
		file_set(fd, "cgroup.kill", "1");
	}
	json_set_text(fields, "reason", "gone");
	cJSON_AddBoolToObject(fields, "killed", running);
	audit_log_note(daemon->log, "end", &subject, fields);
	audit_log_flush(daemon->log);
}

static void summary_restore(struct sandbox *sandbox, cJSON *stored)
{
	sandbox->violation = cJSON_DetachItemFromObjectCaseSensitive(stored, "violation");
	if (!cJSON_IsArray(json_get(stored, "denials")))
		return;
	cJSON_Delete(sandbox->denials);
	sandbox->denials = cJSON_DetachItemFromObjectCaseSensitive(stored, "denials");
}

/* Returns 1 if the stored sandbox was taken over, and 0 if it is no more. */
static int sandbox_restore(struct daemon *daemon, cJSON *stored, struct error *err)
{
	uint32_t index = json_get_number(stored, "slot", 0) % SLOTS_MAX;
	const struct slot *slot = &daemon->kernel.slots[index];

	if (!slot->serial || slot->serial != json_get_number(stored, "serial", 0) || daemon->by_slot[index]) {
		orphan_kill(daemon, json_get(stored, "facts"));
		return 0;
	}

	struct sandbox *sandbox =
		sandbox_new(daemon, index, cJSON_DetachItemFromObjectCaseSensitive(stored, "facts"));
	if (!sandbox)
		return error_set(err, -ENOMEM, "cannot adopt a sandbox");
	summary_restore(sandbox, stored);
	sandbox->cgroup_fd = stored_cgroup_open(sandbox->facts);
	sandbox->regime.table = table_adopt(&daemon->tables, json_get_number(stored, "table", slot->table));
	sandbox->regime.rulebook = rulebook_acquire(daemon, json_get(stored, "policy"));
	if (!sandbox->regime.table || !sandbox->regime.rulebook)
		return error_set(err, -ENOMEM, "cannot adopt the policy of %s", sandbox->name);

	struct error trouble;
	if (slot->end_receipt)
		sandbox_free(sandbox, true);
	else if (sandbox_complete(sandbox, &trouble) < 0)
		complain("%s: %s", sandbox->name, trouble.message);
	return 1;
}

static int sandbox_resume(struct sandbox *sandbox, struct error *err)
{
	struct daemon *daemon = sandbox->daemon;
	struct error trouble;

	int r = ending_prepare(sandbox, err);
	if (r == 0 && regime_needs_demand(&sandbox->regime))
		r = kernel_demand(&daemon->kernel, true, err);
	if (r < 0)
		return r;
	if (sandbox->cgroup_fd < 0) {
		sandbox->launcher_done = true;
		if (!sandbox->attached)
			sandbox_end(sandbox, REASON_GONE);
		return 0;
	}

	if (sandbox->attached && kernel_cgroup_attach(sandbox->cgroup_fd, &trouble) < 0)
		complain("%s: %s", sandbox->name, trouble.message);
	service_each (row)
		if ((*row)->begin && (*row)->begin(sandbox, NULL, NULL, &trouble) < 0)
			complain("%s: %s", sandbox->name, trouble.message);

	bool launcher_gone = !sandbox->attached &&
			     ending_follow_launcher(sandbox, (pid_t)json_get_number(sandbox->facts, "pid", 0),
						    &trouble) < 0;
	if (launcher_gone || sandbox->slot->reason || sandbox_is_latched(sandbox))
		sandbox_end(sandbox, cgroup_is_populated(sandbox->cgroup_fd) ? REASON_LAUNCHER : REASON_GONE);
	return 0;
}

/* A daemon that died while making or freeing a sandbox can leave its empty cgroup, and its slot. */
static void leftovers_remove(struct daemon *daemon)
{
	auto_closedir DIR *dir = fdopendir(openat(daemon->nest_fd, ".", O_DIRECTORY | O_CLOEXEC));

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
		    faccessat(daemon->store_fd, entry->d_name, F_OK, 0) < 0)
			cgroup_remove(daemon->nest_fd, entry->d_name);
	for (size_t index = 0; index < SLOTS_MAX; index++)
		if (!daemon->by_slot[index])
			daemon->kernel.slots[index].serial = 0;
}

int store_adopt(struct daemon *daemon, struct error *err)
{
	auto_closedir DIR *dir = opendir(SANDBOXES_DIR);
	struct sandbox *sandbox;

	if (!dir)
		return error_set(err, -errno, "cannot read " SANDBOXES_DIR);
	for (struct dirent *entry; (entry = readdir(dir));) {
		auto_json cJSON *stored = stored_read(dirfd(dir), entry->d_name);
		int r = stored ? sandbox_restore(daemon, stored, err) : 0;

		if (r < 0)
			return r;
		if (r == 0)
			unlinkat(dirfd(dir), entry->d_name, 0);
	}

	/* Kills that were pending come before the events that waited. */
	sandbox_each (sandbox, daemon)
		if (sandbox_is_latched(sandbox))
			file_set(sandbox->cgroup_fd, "cgroup.kill", "1");
	sandbox_each (sandbox, daemon) {
		int r = sandbox_resume(sandbox, err);

		if (r < 0)
			return r;
	}
	leftovers_remove(daemon);

	/* The last daemon may have died between releasing a batch and crediting it. */
	drain_now(daemon);
	sandbox_each (sandbox, daemon)
		drain_budget_restore(sandbox);
	return 0;
}
