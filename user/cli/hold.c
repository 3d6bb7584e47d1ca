/* A launcher's hold on its sandbox. */
#include "cli/hold.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "kernel/kernel.h"
#include "sys/process.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/* The daemon ends it on time, and latches it too. This is for when there is none. */
#define TIMEOUT_GRACE_MS 500
#define ANSWER_WAIT_MS 60000
#define EMPTY_WAIT_MS 10000
#define POLL_MS 50

enum {
	GRANT_KILL,
	GRANT_EVENTS,
	GRANT_ALARMS,
	GRANT_CGROUP
};

int hold_take(struct hold *hold, struct error *err)
{
	if (hold->grant.fd_count <= GRANT_ALARMS)
		return error_say(err, -EPROTO, "the daemon's reply lacks the sandbox's descriptors");

	if (hold->timeout_ms)
		hold->deadline_ns = when_steady_ns() + (hold->timeout_ms + TIMEOUT_GRACE_MS) * NS_PER_MS;
	return 0;
}

void hold_free(struct hold *hold)
{
	message_free(&hold->grant);
	cJSON_Delete(take_ptr(&hold->secrets));
	close_fd(&hold->daemon_fd);
}

const char *hold_id(const struct hold *hold)
{
	return json_get_text(hold->grant.json, "id", "");
}

int hold_cgroup(const struct hold *hold)
{
	return hold->grant.fd_count > GRANT_CGROUP ? hold->grant.fds[GRANT_CGROUP] : -1;
}

static cJSON *request_new(const struct hold *hold, const char *op)
{
	cJSON *request = wire_request_new(op);

	json_set_text(request, "sandbox", hold_id(hold));
	return request;
}

int hold_enter(struct hold *hold, pid_t pid, struct error *err)
{
	auto_json cJSON *request = request_new(hold, "enter");
	auto_message struct message reply = { 0 };

	json_set_number(request, "pid", pid);
	return wire_call(hold->daemon_fd, &(struct message){ .json = request }, err, &reply);
}

bool hold_is_tripped(const struct hold *hold)
{
	return kernel_alarm_rings(hold->grant.fds[GRANT_ALARMS], json_get_number(hold->grant.json, "slot", 0),
				  json_get_number(hold->grant.json, "serial", 0));
}

void hold_kill(const struct hold *hold)
{
	/* It fails only once the cgroup is gone. */
	if (write(hold->grant.fds[GRANT_KILL], "1", 1) < 0)
		return;
}

bool hold_reconnect(struct hold *hold)
{
	struct pollfd connection = { .fd = hold->daemon_fd };

	if (hold->daemon_fd >= 0 && poll(&connection, 1, 0) == 0)
		return false;
	close_fd(&hold->daemon_fd);
	hold->daemon_fd = wire_connect(&(struct error){ 0 });
	if (hold->daemon_fd < 0)
		return false;

	/* The daemon drops a client that says nothing. The reply does not matter, and is skipped later. */
	auto_json cJSON *request = request_new(hold, "resume");
	json_set_copy(request, "secrets", hold->secrets);
	return wire_send(hold->daemon_fd, &(struct message){ .json = request }) == 0;
}

static bool is_populated(const struct hold *hold)
{
	char text[64] = "";

	return pread(hold->grant.fds[GRANT_EVENTS], text, sizeof(text) - 1, 0) > 0 &&
	       strstr(text, "populated 1");
}

static bool daemon_is_stopped(const struct hold *hold)
{
	struct process_status status = { 0 };
	struct ucred peer = { 0 };

	getsockopt(hold->daemon_fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	process_status(peer.pid, &status);
	return status.state == 'T' || status.state == 't';
}

bool hold_is_overdue(const struct hold *hold)
{
	return hold->deadline_ns && when_steady_ns() > hold->deadline_ns &&
	       (hold->daemon_fd < 0 || daemon_is_stopped(hold));
}

static cJSON *answer_await(struct hold *hold)
{
	for (int waited_ms = 0; waited_ms < ANSWER_WAIT_MS; waited_ms += POLL_MS) {
		auto_message struct message reply = { 0 };

		if (poll(&(struct pollfd){ hold->daemon_fd, POLLIN }, 1, POLL_MS) == 0) {
			hold_kill(hold);
			if (daemon_is_stopped(hold))
				return NULL;
		} else if (wire_receive(hold->daemon_fd, &reply) < 0 || json_get(reply.json, "error")) {
			return NULL;
		} else if (json_get(reply.json, "reason")) {
			return take_ptr(&reply.json);
		}
	}
	return NULL;
}

static cJSON *finish_alone(const struct hold *hold, int status, bool timed_out)
{
	cJSON *report = cJSON_CreateObject();

	for (int waited_ms = 0; waited_ms < EMPTY_WAIT_MS && is_populated(hold); waited_ms += POLL_MS) {
		hold_kill(hold);
		poll(&(struct pollfd){ hold->grant.fds[GRANT_EVENTS], POLLPRI }, 1, POLL_MS);
	}

	bool tripped = hold_is_tripped(hold);
	json_set_text(report, "sandbox", json_get_text(hold->grant.json, "name", ""));
	json_set_text(report, "sandbox_id", hold_id(hold));
	json_set_text(report, "reason", timed_out ? "timeout" : (tripped ? "violation" : "exit"));
	cJSON_AddBoolToObject(report, "killed", tripped || timed_out);
	json_set_number(report, "status", tripped || timed_out ? 137 : status);
	return report;
}

cJSON *hold_finish(struct hold *hold, int status, bool timed_out)
{
	auto_json cJSON *request = request_new(hold, "finish");
	cJSON *report = NULL;

	json_set_number(request, "status", status);
	cJSON_AddBoolToObject(request, "timed_out", timed_out);
	hold_reconnect(hold);
	if (hold->daemon_fd >= 0 && wire_send(hold->daemon_fd, &(struct message){ .json = request }) == 0)
		report = answer_await(hold);
	return report ? report : finish_alone(hold, status, timed_out);
}
