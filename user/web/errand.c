/* Does what the dashboard's server asks, with the caller's rights. */
#include "web/errand.h"

#include "audit/export.h"
#include "base/cleanup.h"
#include "base/layout.h"
#include "base/when.h"
#include "sys/file.h"
#include "web/feed.h"

#include <sys/socket.h>

#define DAEMON_WAIT_S 30

void errand_refuse(int answer_fd, const char *why)
{
	dprintf(answer_fd, "%c%s%c", ERRAND_REFUSED, why, ERRAND_END);
}

static void mark_write(int answer_fd, char mark)
{
	file_write_all(answer_fd, &mark, 1);
}

/* Returns the connection on which the daemon agreed, or a negative errno. */
static int daemon_ask(const char *op, const char *sandbox, request_maker *request_new, struct error *err)
{
	const struct timeval patience = { .tv_sec = DAEMON_WAIT_S };
	auto_json cJSON *request = request_new(op, sandbox);
	auto_message struct message reply = { 0 };
	auto_close int fd = wire_connect(err);

	if (fd < 0)
		return fd;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	json_set_text(request, "via", "dashboard");

	int r = wire_call(fd, &(struct message){ .json = request }, err, &reply);
	return r < 0 ? r : take_fd(&fd);
}

static int events_run(const cJSON *errand, request_maker *request_new, int answer_fd, struct error *err)
{
	auto_close int watch_fd = daemon_ask("watch", NULL, request_new, err);
	auto_close int list_fd = watch_fd < 0 ? watch_fd : daemon_ask("list", NULL, request_new, err);

	if (list_fd < 0)
		return list_fd;
	mark_write(answer_fd, ERRAND_DONE);
	feed_run(watch_fd, list_fd, json_get_number(errand, "after", 0), answer_fd);
	mark_write(answer_fd, ERRAND_END);
	return 0;
}

static int switch_run(const cJSON *errand, request_maker *request_new, int answer_fd, struct error *err)
{
	auto_close int fd = daemon_ask(json_get_text(errand, "op", ""), json_get_text(errand, "sandbox", ""),
				       request_new, err);

	if (fd < 0)
		return fd;
	mark_write(answer_fd, ERRAND_DONE);
	mark_write(answer_fd, ERRAND_END);
	return 0;
}

/* Nothing is read until the daemon has recorded the export. */
static int export_run(const cJSON *errand, request_maker *request_new, int answer_fd, struct error *err)
{
	const struct export_format *format = export_format_find(json_get_text(errand, "format", ""), err);
	const struct audit_filter filter = { json_get_text(errand, "sandbox", NULL),
					     json_get_number(errand, "since_ms", 0) * NS_PER_MS };
	auto_close int fd = format ? daemon_ask("export", filter.sandbox, request_new, err) : -EINVAL;

	if (fd < 0)
		return fd;

	auto_fclose FILE *out = fdopen(dup(answer_fd), "w");
	if (!out)
		return error_set(err, -errno, "cannot export");
	mark_write(answer_fd, ERRAND_DONE);
	if (audit_export(AUDIT_DIR, &filter, format, out, err) >= 0)
		mark_write(answer_fd, ERRAND_END);
	else
		complain("an export failed: %s", err->message);
	return 0;
}

static const struct {
	const char *op;
	/* Fails only before it has written anything. */
	int (*run)(const cJSON *errand, request_maker *request_new, int answer_fd, struct error *err);
} errands[] = {
	{ "events", events_run }, { "kill", switch_run },   { "freeze", switch_run },
	{ "thaw", switch_run },	  { "export", export_run },
};

void errand_run(const cJSON *errand, request_maker *request_new, int answer_fd)
{
	struct error err = { "the dashboard does not do that" };

	for (size_t i = 0; i < ARRAY_SIZE(errands); i++)
		if (strcmp(errands[i].op, json_get_text(errand, "op", "")) == 0 &&
		    errands[i].run(errand, request_new, answer_fd, &err) == 0)
			return;
	errand_refuse(answer_fd, err.message);
}
