// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Unix sockets, judged by the peer that the kernel found rather than by the address that was asked for. */
#include "bpf/path.h"
#include "bpf/socket.h"

#define SUN_FAMILY_BYTES 2

/* Sets the attempt's target and decision for a peer outside the sandbox. False if the peer has no name. */
INLINE bool unix_decide(const struct slot *box, struct attempt *attempt, __u64 peer)
{
	struct unix_address *address = PEEK(unix_sock, peer, addr);
	struct matcher m;
	__u32 place;

	if (!address)
		return false;
	attempt_decide(attempt, OUTCOME_DENY, RULE_UNRESOLVED);
	if (!matcher_open(&m, attempt->table))
		return true;

	attempt->dentry = (__u64)PEEK(unix_sock, peer, path.dentry);
	if (attempt->dentry) {
		/* The mount is the listener's, which may be in another namespace. */
		attempt->mount = (__u64)PEEK(unix_sock, peer, path.mnt);
		place = path_walk(m.base, START_UNIX | WALK_ANY_ROOT, attempt->mount, attempt->dentry, 0);
	} else {
		attempt->flags |= EVENT_ABSTRACT;
		attempt->dentry = (__u64)address + OFFSET(unix_address, name) + SUN_FAMILY_BYTES;
		attempt->detail = BPF_CORE_READ(address, len) - SUN_FAMILY_BYTES;
		place = name_match(m.base, match_start(&m, START_UNIX), attempt->dentry, attempt->detail, 0);
		place = place ? (place & ~PLACE_FLAGS) | PLACE_FOUND : 0;
	}
	if (!(place & PLACE_FOUND))
		return true;

	const struct ruling *ruling = match_ruling(&m, place);
	attempt->decision = ruling->access[ACCESS_READ];
	if (place & PLACE_CLOSED)
		attempt_guard(attempt);
	else if (attempt_is_allowed(attempt) && box->labels & ~ruling->labels)
		attempt_decide(attempt, OUTCOME_DENY, RULE_SENSITIVE);
	return true;
}

INLINE int unix_judge(struct slot *box, enum op op, __u64 peer)
{
	struct attempt attempt = { .table = sandbox_table(box), .op = op };

	if (sandbox_is_tripped(box))
		return -EPERM;
	/* A peer with no name is one end of a pair, which was handed in as stdio may be. */
	if (sandbox_holds_socket(box, peer) || !unix_decide(box, &attempt, peer))
		return 0;
	if (op == OP_SEND && seen_before(box, mix(peer, attempt.decision.rule)))
		attempt.flags |= ATTEMPT_KNOWN;
	return attempt_settle(box, &attempt) ? -EPERM : 0;
}

/*
 * Both ends of a connection are made in the caller's cgroup, and the accepted end takes the listener's name.
 * So where the sandbox called, only the peer's pid tells whether the listener was its own.
 */
__noinline int unix_stream_judge(struct slot *box, __u64 sock)
{
	if (!box || !box->labels || PEEK(sock, sock, __sk_common.skc_family) != AF_UNIX ||
	    PEEK(sock, sock, sk_type) == SOCK_DGRAM)
		return 0;

	struct attempt attempt = { .table = sandbox_table(box), .op = OP_SEND };
	const struct table_header *header = table_header(attempt.table);
	bool called = sandbox_holds_socket(box, sock);
	if (!header || sandbox_holds_pid(box, (__u64)PEEK(sock, sock, sk_peer_pid)) ||
	    !unix_decide(box, &attempt, called ? (__u64)PEEK(unix_sock, sock, peer) : sock))
		return 0;
	if (called ? attempt.decision.rule != RULE_SENSITIVE : !(box->labels & ~header->reply_labels))
		return 0;
	attempt_decide(&attempt, OUTCOME_DENY, RULE_SENSITIVE);
	return attempt_settle(box, &attempt) ? -EPERM : 0;
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(on_unix_connect, struct sock *sock, struct sock *listener)
{
	struct slot *box = sandbox_current();

	return box ? hook_result(unix_judge(box, OP_CONNECT, address_of(listener))) : 0;
}

SEC("lsm/unix_may_send")
int BPF_PROG(on_unix_send, struct socket *socket, struct socket *peer)
{
	struct slot *box = sandbox_current();

	return box ? hook_result(unix_judge(box, OP_SEND, address_of(peer->sk))) : 0;
}
