/* Turns the records of one run in audit mode into the rules that the run needed. */
#include "learn/lesson.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "learn/peers.h"
#include "policy/endpoint.h"
#include "policy/lookup.h"
#include "policy/walk.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

/* What each kind of event needs of its `target`. A `to` is always made. */
static const struct file_op {
	const char *word;
	enum need need;
	bool makes;
} file_ops[] = {
	{ "read", NEED_READ },		 { "link", NEED_READ },		{ "write", NEED_WRITE },
	{ "create", NEED_WRITE, true },	 { "mkdir", NEED_WRITE, true }, { "mknod", NEED_WRITE, true },
	{ "symlink", NEED_WRITE, true }, { "rename", NEED_WRITE },	{ "unlink", NEED_WRITE },
	{ "rmdir", NEED_WRITE },	 { "truncate", NEED_WRITE },	{ "chmod", NEED_WRITE },
	{ "chown", NEED_WRITE },	 { "times", NEED_WRITE },	{ "xattr", NEED_WRITE },
	{ "ioctl", NEED_WRITE },
};

struct lesson lesson_begin(const struct policy *policy, const struct policy_host *host, const char *home)
{
	return (struct lesson){ policy, { host, home } };
}

void lesson_free(struct lesson *lesson)
{
	tree_free(&lesson->tree);
	for (enum list list = 0; list < LIST_COUNT; list++)
		intern_free(&lesson->lists[list]);
}

void lesson_note(struct lesson *lesson, enum list list, const char *text)
{
	lesson->failed |= intern_add(&lesson->lists[list], text, strlen(text)) < 0;
}

const char *lesson_next(const struct lesson *lesson, enum list list, const char *text)
{
	const struct intern *texts = &lesson->lists[list];
	uint32_t number = text ? intern_find(texts, text, strlen(text)) + 1 : 0;

	return number < texts->entries.count ? intern_key(texts, number) : NULL;
}

/* `why` may be NULL for the event's rule. */
static void event_leave_out(struct lesson *lesson, const cJSON *event, bool quiet, const char *why)
{
	auto_buffer struct buffer line = { 0 };
	const char *target = json_get_text(event, "target", "");
	const char *to = json_get_text(event, "to", NULL);

	if (fnmatch("/proc/[0-9]*", target, 0) == 0)
		target = "/proc/PID";
	buffer_add_format(&line, "%s %s%s%s", json_get_text(event, "op", ""), target, to ? " to " : "",
			  to ? to : "");
	if (!quiet || why)
		buffer_add_format(&line, " (%s)", why ? why : json_get_text(event, "rule", ""));
	lesson_note(lesson, quiet ? LIST_SPARED : LIST_REFUSED, buffer_text(&line));
}

/* Gives the bytes of a path, with the root empty. False for one that was cut short. */
static bool path_decode(struct buffer *path, const char *text)
{
	text_add_decoded(path, strcmp(text, "/") == 0 ? "" : text);
	return *text == '/' && !path->failed && path->length < PATH_MAX;
}

static struct decision path_judge(const struct lesson *lesson, const char *path, enum access access)
{
	return table_lookup_path(policy_table(lesson->policy), START_FILE, path)->access[access];
}

/* The event's rule speaks for one end of a rename at most, so each path is judged afresh. */
static void path_take(struct lesson *lesson, const cJSON *event, const char *text, enum need need, bool made)
{
	auto_buffer struct buffer decoded = { 0 };

	if (!path_decode(&decoded, text)) {
		event_leave_out(lesson, event, false, "its path is not known");
		return;
	}

	const char *path = buffer_text(&decoded);
	struct decision decision = path_judge(lesson, path, need == NEED_WRITE ? ACCESS_WRITE : ACCESS_READ);
	bool quiet = decision.outcome == OUTCOME_QUIET;

	if (decision.outcome == OUTCOME_ALLOW)
		return;
	/* Quiet or not, a file that it read may have mattered. It is the kernel's that programs only probe.
	 */
	if (decision.flags & DECISION_EXPLICIT ||
	    (quiet && (need == NEED_WRITE || path_within(path, "/proc") || path_within(path, "/sys"))))
		event_leave_out(lesson, event, quiet, NULL);
	else if (!tree_is_broad(&lesson->tree, path))
		tree_add(&lesson->tree, path, need, made);
	else if (!made)
		event_leave_out(lesson, event, false, "a rule would open all that is in it");
}

static bool file_take(struct lesson *lesson, const cJSON *event, const char *op)
{
	const char *to = json_get_text(event, "to", NULL);

	for (const struct file_op *known = file_ops; known < file_ops + ARRAY_SIZE(file_ops); known++) {
		if (strcmp(known->word, op) != 0)
			continue;
		path_take(lesson, event, json_get_text(event, "target", ""), known->need, known->makes);
		if (to)
			path_take(lesson, event, to, NEED_WRITE, true);
		return true;
	}
	return false;
}

static void program_take(struct lesson *lesson, const cJSON *event)
{
	auto_buffer struct buffer path = { 0 };

	/* Any list of programs would bar a memfd, and the loader as ldd runs it. */
	if (!path_decode(&path, json_get_text(event, "target", "")) ||
	    text_starts_with(buffer_text(&path), "/memfd:") || strstr(buffer_text(&path), "/ld-"))
		lesson->any_program = true;
	else if (path_judge(lesson, buffer_text(&path), ACCESS_EXEC).flags & DECISION_EXPLICIT)
		event_leave_out(lesson, event, json_get_flag(event, "quiet"), NULL);
	else
		lesson_note(lesson, LIST_PROGRAMS, buffer_text(&path));
}

/* A policy is UTF-8, so any other byte can only be matched by a wildcard. */
static void literal_add(struct buffer *out, const char *text)
{
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		length = text_character(text, left, NULL);
		if (!length || (unsigned char)*text < ' ') {
			if (!out->length || out->data[out->length - 1] != '*')
				buffer_add_byte(out, '*');
			length = 1;
		} else if (strchr("*?[", *text)) {
			buffer_add_format(out, "[%c]", *text);
		} else {
			buffer_add(out, "\\", *text == '\\');
			buffer_add(out, text, length);
		}
	}
}

/* From the working folder or the home folder where it can, so that the policy serves in other places. */
static void pattern_note(struct lesson *lesson, enum list list, const char *path, bool stem)
{
	auto_buffer struct buffer pattern = { 0 };
	const char *cwd = lesson->tree.host->cwd;
	const char *home = lesson->tree.home;

	if (!tree_is_broad(&lesson->tree, cwd) && path_within(path, cwd) && (!stem || path[strlen(cwd)])) {
		buffer_add_byte(&pattern, '.');
		path += strlen(cwd);
	} else if (*home && path_within(path, home) && path[strlen(home)]) {
		buffer_add_byte(&pattern, '~');
		path += strlen(home);
	}
	literal_add(&pattern, path);
	if (stem && pattern.length && pattern.data[pattern.length - 1] != '*')
		buffer_add_byte(&pattern, '*');
	lesson->failed |= pattern.failed;
	lesson_note(lesson, list, buffer_text(&pattern));
}

/* A preset's deny reaches a socket only once some rule allows one, so the path is judged as a file. */
static void socket_take(struct lesson *lesson, const cJSON *event, const char *target)
{
	auto_buffer struct buffer path = { 0 };

	if (path_decode(&path, target) &&
	    path_judge(lesson, buffer_text(&path), ACCESS_READ).flags & DECISION_EXPLICIT)
		event_leave_out(lesson, event, false, "its path is denied");
	else
		pattern_note(lesson, LIST_SOCKETS, buffer_text(&path), false);
}

static bool network_take(struct lesson *lesson, const cJSON *event, const char *op)
{
	const char *target = json_get_text(event, "target", "");
	bool unruled = strcmp(json_get_text(event, "rule", ""), "default") == 0;

	if (strcmp(op, "accept") == 0 && strchr(target, ':')) {
		lesson_note(lesson, LIST_LISTEN, strrchr(target, ':') + 1);
		return true;
	}
	if (!unruled || json_get_flag(event, "quiet"))
		return false;
	if (strcmp(op, "resolve") == 0)
		return peers_take_lookup(lesson, event);
	if (strcmp(op, "connect") != 0 && strcmp(op, "send") != 0)
		return false;
	if (!endpoint_is_socket(target))
		return peers_take_connection(lesson, event);
	socket_take(lesson, event, target);
	return true;
}

static void event_take(struct lesson *lesson, const cJSON *event)
{
	const char *op = json_get_text(event, "op", "");
	const char *verdict = json_get_text(event, "verdict", "");
	/* What is refused even in audit mode, no rule can allow. */
	bool audited = strcmp(verdict, "audit") == 0;
	bool allowed = strcmp(verdict, "allow") == 0;

	lesson->events++;
	if (strcmp(op, "exec") == 0 && (allowed || audited))
		program_take(lesson, event);
	else if (!allowed && !(audited && (file_take(lesson, event, op) || network_take(lesson, event, op))))
		event_leave_out(lesson, event, json_get_flag(event, "quiet"), NULL);
}

void lesson_take(struct lesson *lesson, const cJSON *record)
{
	const char *type = json_get_text(record, "type", "");

	if (strcmp(type, "event") == 0)
		event_take(lesson, record);
	else if (strcmp(type, "lost") == 0 || strcmp(type, "skipped") == 0)
		lesson->missed += json_get_number(record, "count", 1);
	else if (strcmp(type, "end") == 0)
		lesson->ended = true;
}

struct settling {
	struct lesson *lesson;
	const char *own_path;
	bool own_is_writable;
};

static bool rule_covers(const char *rule, bool stem, const char *path)
{
	return stem ? text_starts_with(path, rule) : path_within(path, rule);
}

static void rule_take(void *context, const char *path, bool stem, enum need need)
{
	struct settling *settling = context;
	struct lesson *lesson = settling->lesson;

	pattern_note(lesson, need == NEED_WRITE ? LIST_WRITE : LIST_READ, path, stem);
	if (need != NEED_WRITE)
		return;
	settling->own_is_writable |= settling->own_path && rule_covers(path, stem, settling->own_path);
	lesson_each (program, lesson, LIST_PROGRAMS)
		lesson->any_program |= rule_covers(path, stem, program);
}

static bool is_writable(const struct lesson *lesson, const char *path)
{
	return path_judge(lesson, path, ACCESS_WRITE).outcome == OUTCOME_ALLOW;
}

/* A list of programs is worth nothing to a sandbox that can write one of them. */
static void programs_settle(struct lesson *lesson)
{
	auto_json cJSON *resolved = policy_resolved(lesson->policy);
	bool listed = false;
	const cJSON *rule;

	cJSON_ArrayForEach (rule, json_get(resolved, "rules"))
		listed |= strcmp(rule->child->valuestring, "exec.allow") == 0;
	lesson_each (program, lesson, LIST_PROGRAMS)
		lesson->any_program |= is_writable(lesson, program);
	/* At this level of audit, the programs that were allowed went unseen. */
	lesson->any_program |= strcmp(json_get_text(resolved, "audit", ""), "denials") == 0;
	lesson->any_program &= !listed;

	lesson_each (program, lesson, LIST_PROGRAMS)
		if (!lesson->any_program)
			pattern_note(lesson, LIST_EXEC, program, false);
}

int lesson_settle(struct lesson *lesson, const char *own_path, struct error *err)
{
	struct settling settling = { lesson, own_path };

	tree_settle(&lesson->tree, rule_take, &settling);
	if (own_path && (settling.own_is_writable || is_writable(lesson, own_path)))
		pattern_note(lesson, LIST_READ_ONLY, own_path, false);
	programs_settle(lesson);

	int r = peers_settle(lesson, err);
	return r == 0 && (lesson->failed || lesson->tree.failed) ? error_set(err, -ENOMEM, "cannot learn")
								 : r;
}
