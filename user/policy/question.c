/* Answers, for one access, what the kernel would decide. */
#include "policy/question.h"

#include "base/cleanup.h"
#include "base/layout.h"
#include "base/text.h"
#include "policy/endpoint.h"
#include "policy/hosts.h"
#include "policy/lookup.h"
#include "policy/names.h"
#include "policy/walk.h"

#include <string.h>

/* The kernel's own limits on a "#!" line, and on interpreters of interpreters. */
#define SHEBANG_BYTES 256
#define INTERPRETERS_MAX 5

const char *const question_words[] = { "read", "write", "exec", "connect", "listen", NULL };

struct question {
	const struct policy *policy;
	struct walker walker;
	struct walk walk;
	struct error *err;
	struct answer *answer;
	struct endpoint endpoint;
	bool in_hosts;
};

static void ruling_take(struct answer *answer, const struct ruling *ruling, enum access access)
{
	answer->decision = ruling->access[access];
	answer->labels = ruling->labels;
}

/* The kernel knows these by what they are. Their usual names are all there is to go by here. */
static bool is_guarded(const char *path, const struct host_file *file, enum access access)
{
	if (path_within(path, "/sys/fs/bpf") || file->type == HOST_DISK)
		return true;
	if (path_within(path, RUN_DIR))
		return !path_within(path, PRIVATE_TMP);
	return access == ACCESS_WRITE && (path_within(path, "/sys") || path_within(path, CONFIG_DIR) ||
					  (path_within(path, "/proc") && !path_within(path, "/proc/self")));
}

static bool is_own(const char *path)
{
	return path_within(path, "/dev/fd") || text_starts_with(path, "/dev/std");
}

static int path_answer(struct question *q, const char *target, enum start start, enum access access)
{
	struct answer *answer = q->answer;

	int r = walker_resolve(&q->walker, target, &q->walk);
	if (r < 0)
		return error_set(q->err, r, "cannot resolve %s", target);

	const char *path = buffer_text(&q->walk.path);
	buffer_clear(&answer->target);
	buffer_add_text(&answer->target, *path ? path : "/");
	ruling_take(
		answer,
		table_lookup_path(&q->policy->table, start, strcmp(path, "/proc") == 0 ? "/proc/self" : path),
		access);
	if (is_own(path))
		answer->decision = (struct decision){ RULE_OWN, OUTCOME_ALLOW };
	else if (answer->decision.outcome != OUTCOME_TRIP && is_guarded(path, &q->walk.file, access))
		answer->decision = (struct decision){ RULE_GUARD, OUTCOME_DENY };
	return 0;
}

static int program_find(struct question *q, const char *name, struct buffer *path)
{
	const char *search = policy_search_path(q->policy, q->walker.host);

	if (strchr(name, '/')) {
		buffer_add_text(path, name);
		return 0;
	}
	for (size_t length; *search; search += length + (search[length] == ':')) {
		length = strcspn(search, ":");
		buffer_clear(path);
		buffer_add_format(path, "%.*s/%s", (int)length, search, name);
		if (walker_resolve(&q->walker, buffer_text(path), &q->walk) == 0 &&
		    q->walk.file.type == HOST_FILE)
			return 0;
	}
	return error_say(q->err, -ENOENT, "%s is not in PATH; give its path", name);
}

/* Reads the interpreter of the file that was last walked to. */
static bool interpreter_read(struct question *q, struct buffer *path)
{
	auto_buffer struct buffer text = { 0 };

	/* All but the smallest files fail as too large, with their start read. */
	if (q->walk.file.type == HOST_FILE)
		q->walker.host->read(q->walker.host, q->walk.path.data, SHEBANG_BYTES, &text);
	if (!text_starts_with(buffer_text(&text), "#!"))
		return false;

	const char *name = buffer_text(&text) + 2 + strspn(buffer_text(&text) + 2, " \t");
	buffer_clear(path);
	buffer_add(path, name, strcspn(name, " \t\n"));
	return path->length > 0;
}

/* A program is opened, which is a read, and then run; and so is each interpreter in turn. */
static int exec_answer(struct question *q, const char *target)
{
	auto_buffer struct buffer program = { 0 };
	auto_buffer struct buffer path = { 0 };
	int r = program_find(q, target, &program);

	buffer_add_text(&path, buffer_text(&program));
	for (int depth = 0; r == 0 && depth <= INTERPRETERS_MAX; depth++) {
		r = path_answer(q, buffer_text(&path), START_FILE, ACCESS_READ);
		if (r < 0 || q->answer->decision.outcome != OUTCOME_ALLOW) {
			q->answer->op = "read";
			return r;
		}
		r = path_answer(q, buffer_text(&path), START_FILE, ACCESS_EXEC);
		if (r < 0 || q->answer->decision.outcome != OUTCOME_ALLOW)
			return r;
		if (!interpreter_read(q, &path))
			break;
	}
	return r < 0 ? r : path_answer(q, buffer_text(&program), START_FILE, ACCESS_EXEC);
}

/* A client tries each address until one is allowed, or until one kills it. */
static void listed_answer(void *context, char *name, const uint8_t address[16])
{
	struct question *q = context;
	uint8_t outcome = q->answer->decision.outcome;

	if (strcmp(name, q->endpoint.name) != 0 || outcome == OUTCOME_ALLOW || outcome == OUTCOME_TRIP)
		return;
	ruling_take(q->answer, table_lookup_peer(&q->policy->table, START_CONNECT, address, q->endpoint.port),
		    ACCESS_READ);
	q->in_hosts = true;
}

static int name_answer(struct question *q)
{
	const struct endpoint *endpoint = &q->endpoint;
	struct names *names = NULL;

	int r = endpoint->port ? hosts_file_visit(q->walker.host, listed_answer, q, q->err) : 0;
	if (r < 0 || q->in_hosts || (r = names_new(q->policy->names, q->err, &names)) < 0)
		return r;

	struct name_port port = names_judge_port(names, endpoint->name, endpoint->port);
	q->answer->decision = names_judge(names, endpoint->name);
	q->answer->labels = port.labels;
	if (endpoint->port && q->answer->decision.outcome == OUTCOME_ALLOW)
		q->answer->decision = port.decision;
	if (!endpoint->port)
		q->answer->op = "resolve";
	names_free(names);
	return 0;
}

static int peer_answer(struct question *q, const char *target, enum start start)
{
	struct endpoint *endpoint = &q->endpoint;
	const char *fault = start == START_LISTEN ? endpoint_parse_listen(target, endpoint)
						  : endpoint_parse(target, endpoint);

	if (!fault && start == START_CONNECT &&
	    (endpoint->kind == ENDPOINT_NAME ? *endpoint->name == '*' : endpoint->prefix_bits != 128))
		fault = "ask about one host";
	if (!fault && endpoint->kind != ENDPOINT_NAME && !endpoint->port)
		fault = "give a port too";
	if (fault)
		return error_say(q->err, -EINVAL, "%s: %s", target, fault);

	if (endpoint->kind == ENDPOINT_NAME) {
		buffer_add_text(&q->answer->target, endpoint->name);
		if (endpoint->port)
			buffer_add_format(&q->answer->target, ":%u", endpoint->port);
		return name_answer(q);
	}
	if (start == START_CONNECT)
		address_as_dialled(endpoint->address);
	buffer_add_text(&q->answer->target, target);
	ruling_take(q->answer, table_lookup_peer(&q->policy->table, start, endpoint->address, endpoint->port),
		    ACCESS_READ);
	return 0;
}

static int word_answer(struct question *q, const char *word, const char *target)
{
	if (strcmp(word, "read") == 0 || strcmp(word, "write") == 0)
		return path_answer(q, target, START_FILE, *word == 'r' ? ACCESS_READ : ACCESS_WRITE);
	if (strcmp(word, "exec") == 0)
		return exec_answer(q, target);
	if (strcmp(word, "listen") == 0) {
		q->answer->op = "accept";
		return peer_answer(q, target, START_LISTEN);
	}
	if (!endpoint_is_socket(target))
		return peer_answer(q, target, START_CONNECT);
	if (*target != '@')
		return path_answer(q, target, START_UNIX, ACCESS_READ);

	buffer_add_text(&q->answer->target, target);
	ruling_take(q->answer, table_lookup_path(&q->policy->table, START_UNIX, target), ACCESS_READ);
	return 0;
}

int question_answer(const struct policy *policy, const struct policy_host *host, const char *word,
		    const char *target, struct error *err, struct answer *answer)
{
	struct question q = { policy, { host }, .err = err, .answer = answer };

	*answer = (struct answer){ .op = word };

	int r = *target ? word_answer(&q, word, target) : error_say(err, -EINVAL, "the target is empty");
	walker_free(&q.walker);
	walk_free(&q.walk);
	return r;
}
