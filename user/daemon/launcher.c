/* The requests that `cordon run` makes: start, enter, finish and resume. */
#include "base/cleanup.h"
#include "daemon/control.h"
#include "daemon/ending.h"
#include "daemon/gates.h"
#include "daemon/limits.h"
#include "sys/cgroup.h"
#include "sys/file.h"
#include "sys/process.h"

#include <fcntl.h>
#include <string.h>

/* The descriptors let the launcher finish a kill alone. Only root gets the cgroup itself, to clone into. */
static int start_handle(struct client *client, struct message *request, struct error *err,
			struct message *reply)
{
	struct sandbox *sandbox;

	int r = sandbox_create(client, request, NULL, true, err, reply->json, &sandbox);
	if (r < 0)
		return r;
	json_set_number(reply->json, "slot", sandbox->slot->index);
	json_set_number(reply->json, "serial", sandbox->slot->serial);

	reply->fds[reply->fd_count++] = openat(sandbox->cgroup_fd, "cgroup.kill", O_WRONLY | O_CLOEXEC);
	reply->fds[reply->fd_count++] = openat(sandbox->cgroup_fd, "cgroup.events", O_RDONLY | O_CLOEXEC);
	reply->fds[reply->fd_count++] = fcntl(client->daemon->kernel.alarms_reader_fd, F_DUPFD_CLOEXEC, 0);
	if (client->peer.uid == 0)
		reply->fds[reply->fd_count++] = fcntl(sandbox->cgroup_fd, F_DUPFD_CLOEXEC, 0);
	for (size_t i = 0; i < reply->fd_count; i++)
		if (reply->fds[i] < 0)
			return error_say(err, -EMFILE, "the daemon has run out of descriptors");
	return 0;
}

REQUEST(start, false, start_handle);

int launcher_sandbox_find(const struct client *client, const struct message *request, struct error *err,
			  struct sandbox **ret_sandbox)
{
	int r = sandbox_find(client, request, err, ret_sandbox);

	if (r == 0 && ((*ret_sandbox)->attached ||
		       json_get_number((*ret_sandbox)->facts, "pid", 0) != (uint64_t)client->peer.pid))
		return error_say(err, -EPERM, "only a sandbox's own launcher may ask that");
	return r;
}

/*
 * A policy can make a program's calls fail as its author chooses, so it may bind only a process that is
 * wholly the caller's and can never gain a right.
 */
static bool may_enter(const struct client *client, pid_t pid)
{
	auto_buffer struct buffer status = { 0 };
	char wanted[128];
	char path[64];
	uid_t uid = client->peer.uid;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	if (file_read(AT_FDCWD, path, 1 << 20, &status) < 0 ||
	    !strstr(buffer_text(&status), "\nNoNewPrivs:\t1\n"))
		return false;
	snprintf(wanted, sizeof(wanted), "\nPPid:\t%d\nTracerPid:\t", client->peer.pid);
	if (!strstr(status.data, wanted))
		return false;
	snprintf(wanted, sizeof(wanted), "\nUid:\t%u\t%u\t%u\t%u\n", uid, uid, uid, uid);
	return strstr(status.data, wanted) && strstr(status.data, "\nThreads:\t1\n");
}

/* A caller who is not root cannot clone into a cgroup, so the daemon moves its child in. */
static int enter_handle(struct client *client, struct message *request, struct error *err,
			struct message *reply)
{
	pid_t pid = (pid_t)(json_get_number(request->json, "pid", 0) & INT32_MAX);
	auto_close int pidfd = process_open(pid);
	struct sandbox *sandbox;

	int r = launcher_sandbox_find(client, request, err, &sandbox);
	if (r < 0)
		return r;
	if (sandbox->slot->state != SLOT_ARMING || cgroup_is_populated(sandbox->cgroup_fd))
		return error_say(err, -EBUSY, "the sandbox has already started");
	if (pidfd < 0 || !may_enter(client, pid) || !process_lives(pidfd))
		return error_say(err, -EPERM,
				 "only the caller's own child, with no_new_privs, may enter a sandbox");

	r = file_set(sandbox->cgroup_fd, "cgroup.procs", "%d", pid);
	if (r < 0)
		return error_set(err, r, "cannot move the command into its cgroup");
	if (process_lives(pidfd))
		return 0;

	/* The pid was free at some moment, so what moved may be a stranger. Nothing binds it yet: let it go.
	 */
	auto_close int root = cgroup_open("");
	if (cgroup_is_populated(sandbox->cgroup_fd))
		file_set(root, "cgroup.procs", "%d", pid);
	return error_say(err, -ESRCH, "the command died before it could start");
}

REQUEST(enter, false, enter_handle);

/* The reply, once the sandbox is empty and gone, is how it ended. */
static int finish_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	bool timed_out = json_get_flag(request->json, "timed_out");
	struct sandbox *sandbox;

	int r = launcher_sandbox_find(client, request, err, &sandbox);
	if (r < 0)
		return r;
	sandbox->status = (int)(json_get_number(request->json, "status", 0) & 0xff);
	sandbox->launcher_done = true;
	client->awaited = sandbox->slot->serial;
	if (sandbox_end(sandbox, timed_out ? REASON_TIMEOUT : REASON_EXIT) && timed_out)
		limit_record(sandbox, "timeout", "timeout", "kill");
	return REPLY_LATER;
}

REQUEST(finish, false, finish_handle);

/* A launcher says this to each new daemon. */
static int resume_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	struct sandbox *sandbox;

	int r = launcher_sandbox_find(client, request, err, &sandbox);
	if (r == 0)
		gates_resume(sandbox, request->json);
	return r;
}

REQUEST(resume, false, resume_handle);
