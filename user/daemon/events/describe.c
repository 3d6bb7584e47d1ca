/* Puts the kernel's events into words. */
#include "daemon/events/describe.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "bpf/hello.h"
#include "policy/eval/bound.h"
#include "policy/eval/fix.h"

#include <arpa/inet.h>
#include <string.h>

static const struct {
	const char *word;
	const char *target; /* for those that have no path or address */
} ops[OP_COUNT] = {
	[OP_READ] = { "read" },
	[OP_WRITE] = { "write" },
	[OP_CREATE] = { "create" },
	[OP_MKDIR] = { "mkdir" },
	[OP_MKNOD] = { "mknod" },
	[OP_SYMLINK] = { "symlink" },
	[OP_LINK] = { "link" },
	[OP_RENAME] = { "rename" },
	[OP_UNLINK] = { "unlink" },
	[OP_RMDIR] = { "rmdir" },
	[OP_TRUNCATE] = { "truncate" },
	[OP_CHMOD] = { "chmod" },
	[OP_CHOWN] = { "chown" },
	[OP_TIMES] = { "times" },
	[OP_XATTR] = { "xattr" },
	[OP_IOCTL] = { "ioctl" },
	[OP_EXEC] = { "exec" },
	[OP_LABEL] = { "label" },
	[OP_FORK] = { "fork", "a new process" },
	[OP_CONNECT] = { "connect" },
	[OP_SEND] = { "send" },
	[OP_ACCEPT] = { "accept" },
	[OP_SOCKET] = { "socket" },
	[OP_SIGNAL] = { "signal", "signal-driven I/O" },
	[OP_TRACE] = { "trace", "another process" },
	[OP_MOUNT] = { "mount", "a file system" },
	[OP_BPF] = { "bpf", "the bpf system call" },
	[OP_MODULE] = { "module", "a kernel module" },
	[OP_NAMESPACE] = { "namespace", "a user namespace" },
	[OP_IPC] = { "ipc", "the host's System V IPC" },
	[OP_KEYRING] = { "keyring", "the kernel's keyrings" },
	[OP_TERMINAL] = { "terminal", "input to a terminal" },
	[OP_SYSTEM] = { "system" },
};

static const char *const verdicts[] = {
	[VERDICT_DENY] = "deny", [VERDICT_KILL] = "kill", [VERDICT_AUDIT] = "audit", [VERDICT_ALLOW] = "allow"
};

static const char *const system_calls[SYSTEM_CAPABILITY] = {
	[SYSTEM_CGROUP] = "another cgroup",
	[SYSTEM_PERF] = "performance counters",
	[SYSTEM_URING] = "a privileged use of io_uring",
	[SYSTEM_PRIORITY] = "another process's priority or limits",
};

void wording_free(struct wording *wording)
{
	buffer_free(&wording->target);
	buffer_free(&wording->host);
	buffer_free(&wording->to);
	buffer_free(&wording->exe);
	buffer_free(&wording->rule);
	buffer_free(&wording->fix);
}

void peer_add(struct buffer *out, const struct peer *peer)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)peer->words);
	char text[INET6_ADDRSTRLEN];

	inet_ntop(v4 ? AF_INET : AF_INET6, v4 ? &peer->words[3] : peer->words, text, sizeof(text));
	buffer_add_format(out, v4 ? "%s:%u" : "[%s]:%u", text, peer->port);
}

static void socket_add(struct buffer *out, uint32_t detail)
{
	static const char *const families[] = {
		[AF_INET] = "inet",	[AF_INET6] = "inet6", [AF_NETLINK] = "netlink",
		[AF_PACKET] = "packet", [AF_ALG] = "alg",     [AF_VSOCK] = "vsock",
	};
	static const char *const types[] = { [SOCK_STREAM] = "stream",
					     [SOCK_DGRAM] = "dgram",
					     [SOCK_RAW] = "raw",
					     [SOCK_SEQPACKET] = "seqpacket" };
	uint32_t family = detail >> 24;
	uint32_t type = detail >> 16 & 0xff;

	if (family < ARRAY_SIZE(families) && families[family])
		buffer_add_text(out, families[family]);
	else
		buffer_add_format(out, "family %u", family);
	buffer_add_format(out, " %s, protocol %u",
			  type < ARRAY_SIZE(types) && types[type] ? types[type] : "other", detail & 0xffff);
}

static void target_add(struct buffer *out, const struct kernel_event *raw)
{
	const char *text = (const char *)(raw + 1);

	if (raw->flags & EVENT_PEER) {
		peer_add(out, &raw->peer);
	} else if (raw->flags & EVENT_ABSTRACT) {
		for (size_t at = raw->target_at; at < raw->to_at;) {
			size_t run = strnlen(text + at, raw->to_at - at);

			text_add_encoded(out, run ? text + at : "@", run ? run : 1);
			at += run ? run : 1;
		}
	} else if (raw->to_at > raw->target_at) {
		if (raw->flags & EVENT_CUT)
			buffer_add_text(out, "...");
		text_add_encoded(out, text + raw->target_at, raw->to_at - raw->target_at);
	} else if (raw->op == OP_SOCKET) {
		socket_add(out, raw->detail);
	} else if (raw->op == OP_SYSTEM && raw->detail < SYSTEM_CAPABILITY) {
		buffer_add_text(out, system_calls[raw->detail]);
	} else if (raw->op == OP_SYSTEM) {
		buffer_add_format(out, "capability %u", raw->detail - SYSTEM_CAPABILITY);
	} else if ((raw->op == OP_SIGNAL || raw->op == OP_TRACE) && raw->detail) {
		buffer_add_format(out, "pid %u", raw->detail);
	} else {
		buffer_add_text(out, ops[raw->op].target ? ops[raw->op].target : "(the ring was full)");
	}
}

/* What a refusal by one of cordon's own rules means for the user. */
static const char *builtin_fix(unsigned int rule, const char *op)
{
	switch (rule) {
	case RULE_GUARD:
		if (strcmp(op, "namespace") == 0 || strcmp(op, "mount") == 0)
			return "a sandbox cannot start another inside it (bubblewrap, a container, a "
			       "browser's): turn "
			       "the inner one off";
		return "no policy can allow this";
	case RULE_UNRESOLVED:
		return "the file has no path from the sandbox's root, or kept moving";
	case RULE_MOVE:
		return "it would carry a file out of a protection, into one, or around a rule: copy it "
		       "instead";
	case RULE_SENSITIVE:
		return "the sandbox has opened sensitive files: add the destination to the network of each "
		       "`sensitive` entry that it carries, if those files may go there";
	case RULE_PROCESSES:
		return "raise resources.processes";
	case RULE_DISK:
		return "raise resources.disk";
	case RULE_FILES:
		return "raise resources.files";
	case RULE_CONNECTIONS:
		return "raise network.connections_per_minute";
	case RULE_DENIALS:
		return "mend the denials before it, or raise tripwires.denials_per_minute";
	case RULE_DELETIONS:
		return "it deleted more of the files that were there at its start than tripwires.deletions "
		       "allows: "
		       "if that was meant, list their folder in files.disposable";
	case RULE_FLOOR_DELETIONS:
		return "it deleted more of the files that were there at its start than the floor allows, and "
		       "only "
		       "root can change that";
	default:
		return NULL;
	}
}

void verdict_describe(const struct descriptions *descriptions, unsigned int rule, enum verdict verdict,
		      struct wording *wording, struct audit_event *event)
{
	struct rule_description words = description_rule(descriptions ? descriptions->typed : NULL, rule);

	buffer_clear(&wording->rule);
	buffer_add_text(&wording->rule, words.key);
	if (words.pattern && words.pattern[0]) {
		buffer_add_byte(&wording->rule, ' ');
		buffer_add_text(&wording->rule, words.pattern);
	}
	event->verdict = verdicts[verdict];
	event->rule = buffer_text(&wording->rule);
	event->source = words.source;
	if (verdict == VERDICT_ALLOW)
		return;

	event->fix = builtin_fix(rule, event->op);
	if (event->fix)
		return;
	buffer_clear(&wording->fix);
	policy_fix(&wording->fix, descriptions ? descriptions->policy : NULL, event->op, event->target,
		   words.key, words.pattern ? words.pattern : "", words.source ? words.source : "");
	event->fix = wording->fix.length ? wording->fix.data : NULL;
}

static const struct descriptions *descriptions_of(const struct sandbox *sandbox, uint32_t table_id)
{
	if (sandbox->previous.table && sandbox->previous.table->header.id == table_id)
		return sandbox->previous.descriptions;
	if (sandbox->policy.table->header.id == table_id)
		return sandbox->policy.descriptions;
	array_each (lapse, &sandbox->lapses)
		if (lapse->policy.table->header.id == table_id)
			return lapse->policy.descriptions;
	return NULL;
}

static const char *text_take(struct buffer *into, const struct kernel_event *raw, size_t from, size_t to)
{
	buffer_clear(into);
	text_add_encoded(into, (const char *)(raw + 1) + from, to - from);
	return buffer_text(into);
}

/* What a refusal by the TLS name check means, where there was no name to judge. */
static const char *tls_fix(struct buffer *out, const struct kernel_event *raw, const char *target)
{
	static const char *const faults[] = {
		[HELLO_NO_NAME] = "the TLS ClientHello names no server",
		[HELLO_BAD_NAME] = "the TLS ClientHello does not hold exactly one valid server name",
		[HELLO_OTHER_RECORD] = "another record came before the end of the TLS ClientHello",
		[HELLO_TOO_LARGE] = "the TLS ClientHello is larger than 16 KiB",
		[HELLO_MALFORMED] = "the TLS ClientHello is malformed, or changed while it was sent",
	};
	uint32_t state = raw->detail >> EVENT_FAULT_SHIFT;
	const char *fault = state < ARRAY_SIZE(faults) ? faults[state] : NULL;

	buffer_clear(out);
	buffer_add_format(out, "%s: to reach every site at this address, allow \"%s\" itself",
			  fault ?: "QUIC hides the server name, and clients fall back to TCP", target);
	return buffer_text(out);
}

/* Sets the host to the name in a ClientHello. The rules were applied to that, so the fix is about it too. */
static void server_name_take(const struct kernel_event *raw, struct wording *wording,
			     struct audit_event *event)
{
	event->host = text_take(&wording->host, raw, raw->target_at, raw->to_at);
	buffer_clear(&wording->to);
	buffer_add_format(&wording->to, "%s:%u", event->host, raw->peer.port);
	event->target = buffer_text(&wording->to);
}

struct audit_event event_describe(const struct sandbox *sandbox, const struct kernel_event *raw,
				  uint64_t epoch_ns, struct wording *wording)
{
	buffer_clear(&wording->target);
	target_add(&wording->target, raw);

	const char *target = buffer_text(&wording->target);
	struct audit_event event = {
		.time_ns = epoch_ns + raw->time_ns,
		.op = ops[raw->op].word,
		.exe = text_take(&wording->exe, raw, raw->exe_at, raw->text_end),
		.to = raw->exe_at > raw->to_at ? text_take(&wording->to, raw, raw->to_at, raw->exe_at) : NULL,
		.pid = raw->pid,
		.ppid = raw->ppid,
		.uid = raw->flags & EVENT_NO_TASK ? sandbox->metadata.uid : raw->uid,
		.quiet = raw->flags & EVENT_QUIET,
		.agent = raw->table_id & TABLE_ID_AGENT,
	};

	/* The fix for a rename or link is about the name that was refused, and `detail` says that was the new
	 * one. */
	event.target = event.to && raw->detail ? event.to : target;
	if (event_is_named(raw) && raw->to_at > raw->target_at)
		server_name_take(raw, wording, &event);
	event.op = raw->op == OP_READ && raw->detail ? "list" : event.op;
	verdict_describe(descriptions_of(sandbox, raw->table_id & ~TABLE_ID_AGENT), raw->rule, raw->verdict,
			 wording, &event);
	event.op = ops[raw->op].word;
	if (raw->rule == RULE_TLS)
		event.fix = tls_fix(&wording->fix, raw, target);
	if (raw->rule == RULE_LANDLOCK)
		event.fix = BOUND_FIX;
	event.target = target;
	return event;
}

static bool is_allowed_on_path(const struct kernel_event *raw)
{
	return raw->verdict == VERDICT_ALLOW && !raw->flags && raw->op != OP_LABEL &&
	       raw->to_at > raw->target_at && raw->exe_at == raw->to_at;
}

static bool are_of_one_series(const struct kernel_event *a, const struct kernel_event *b)
{
	size_t exe_bytes = a->text_end - a->exe_at;

	return is_allowed_on_path(a) && is_allowed_on_path(b) && a->serial == b->serial &&
	       a->slot == b->slot && a->table_id == b->table_id && a->rule == b->rule && a->pid == b->pid &&
	       a->ppid == b->ppid && a->uid == b->uid && b->exe_at + exe_bytes == b->text_end &&
	       memcmp((const char *)(a + 1) + a->exe_at, (const char *)(b + 1) + b->exe_at, exe_bytes) == 0;
}

bool event_describe_next(const struct kernel_event *before, const struct kernel_event *raw, uint64_t epoch_ns,
			 struct wording *wording, struct audit_event *event)
{
	if (!are_of_one_series(before, raw))
		return false;
	event->time_ns = epoch_ns + raw->time_ns;
	event->op = ops[raw->op].word;
	event->target = text_take(&wording->target, raw, raw->target_at, raw->to_at);
	return true;
}
