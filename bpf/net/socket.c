// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The LSM hooks on internet sockets. What needs a look at a loopback listener is left to packet.c. */
#include "bpf/net/socket.h"

#include "bpf/net/tls_write.h"
#include "bpf/net/unix.h"

#define AF_ALG 38
#define NETLINK_ROUTE 0
#define IPPROTO_MPTCP 262
#define MSG_FASTOPEN 0x20000000U

/* sockaddr_in and sockaddr_in6, laid over each other. */
struct address {
	__u16 family;
	__be16 port;
	__be32 v4;
	__be32 v6[4];
};

INLINE bool is_internet(int family)
{
	return family == AF_INET || family == AF_INET6;
}

INLINE bool is_plain_protocol(int type, int protocol)
{
	return (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
	       (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
}

INLINE int socket_refuse(struct slot *box, int family, int type, int protocol)
{
	/* Libraries try these three, and do without. */
	bool quiet = family == AF_NETLINK || family == AF_ALG ||
		     (is_internet(family) && protocol == IPPROTO_MPTCP);

	return guard_refuse(box, OP_SOCKET, (family & 0xff) << 24 | (type & 0xff) << 16 | (protocol & 0xffff),
			    quiet ? OUTCOME_QUIET : OUTCOME_DENY);
}

SEC("lsm/socket_create")
int BPF_PROG(on_socket_create, int family, int type, int protocol, int kern)
{
	struct slot *box = kern ? NULL : sandbox_current();

	if (!box)
		return 0;

	bool plain = family == AF_UNIX || (family == AF_NETLINK && protocol == NETLINK_ROUTE) ||
		     (is_internet(family) && is_plain_protocol(type, protocol));
	return sandbox_answer(box, plain ? 0 : socket_refuse(box, family, type, protocol));
}

SEC("lsm/socket_post_create")
int BPF_PROG(on_socket_made, struct socket *socket, int family, int type, int protocol, int kern)
{
	bool tagged = !kern && (is_internet(family) || (family == AF_UNIX && agents_exist()));
	struct slot *box = tagged ? sandbox_any() : NULL;
	struct sock *sock = socket->sk;

	if (!box || !sock)
		return 0;

	bool by_agent = current_is_agent(box);
	if (family == AF_UNIX && !by_agent)
		return 0;

	struct tag *tag = bpf_sk_storage_get(&tags, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	if (!tag)
		return -ENOMEM;
	tag->serial = box->serial;
	tag->flags = by_agent ? TAG_AGENT : 0;
	return 0;
}

/* Reads the kernel's copy of a destination. False if it names none, in which case the kernel sends nothing
 * there. */
INLINE bool address_read(struct peer *peer, struct sock *sock, __u64 from, int length, bool sending)
{
	struct address address = { 0 };

	if (length >= (int)sizeof(address))
		bpf_probe_read_kernel(&address, sizeof(address), (void *)from);
	else if (length >= 16)
		bpf_probe_read_kernel(&address, 16, (void *)from);
	else
		return false;

	if (address.family == AF_INET6 && length >= (int)sizeof(address))
		__builtin_memcpy(peer->words, address.v6, sizeof(address.v6));
	else if (address.family == AF_INET ||
		 (address.family == AF_UNSPEC && sending && sock->__sk_common.skc_family == AF_INET))
		peer_set_v4(peer, address.v4);
	else
		return false;
	peer->port = bpf_ntohs(address.port);
	return true;
}

INLINE bool connected_peer_read(struct peer *peer, struct sock *sock)
{
	if (sock->__sk_common.skc_family == AF_INET)
		peer_set_v4(peer, sock->__sk_common.skc_daddr);
	else
		bpf_probe_read_kernel(peer->words, sizeof(peer->words), &sock->__sk_common.skc_v6_daddr);
	peer->port = bpf_ntohs(sock->__sk_common.skc_dport);
	return peer->port != 0;
}

/* True if a cgroup program will steer or judge this. They run only for sockets made in the sandbox. */
INLINE bool is_left_to_cgroup(const struct slot *box, struct sock *sock, const struct peer *peer,
			      bool steerable)
{
	return (peer_is_loopback(peer) || (steerable && peer->port == DNS_PORT && box->dns_ports[0][0])) &&
	       sandbox_holds_socket(box, address_of(sock));
}

INLINE int peer_judge(struct slot *box, struct attempt *attempt, __u32 reach)
{
	peer_decide(box, attempt, reach);
	return peer_settle(box, attempt) ? -EPERM : 0;
}

INLINE int dial_judge(struct slot *box, struct sock *sock, __u64 address, int length)
{
	struct attempt attempt = { .table = current_table(box), .op = OP_CONNECT };
	struct tag *tag = bpf_sk_storage_get(&tags, sock, NULL, 0);

	if (!address_read(&attempt.peer, sock, address, length, false))
		return 0;
	if (tag)
		tag->flags = (tag->flags & ~TAG_INSIDE) | TAG_DIALLED;
	peer_normalize(&attempt.peer);
	return is_left_to_cgroup(box, sock, &attempt.peer, true) ? 0 : peer_judge(box, &attempt, 0);
}

/* A socket of another kind was handed in, or made before the sandbox was attached. */
INLINE bool is_strange(struct sock *sock)
{
	int family = sock->__sk_common.skc_family;

	return family != AF_UNIX && family != AF_NETLINK &&
	       !(is_internet(family) && sock->sk_protocol &&
		 is_plain_protocol(sock->sk_type, sock->sk_protocol));
}

INLINE int connect_judge(struct slot *box, struct sock *sock, __u64 address, int length)
{
	if (is_strange(sock))
		return socket_refuse(box, sock->__sk_common.skc_family, sock->sk_type, sock->sk_protocol);
	/* getaddrinfo connects UDP to every answer and sends nothing, so UDP is judged when it sends. */
	if (!is_internet(sock->__sk_common.skc_family) || sock->sk_type != SOCK_STREAM)
		return 0;
	return dial_judge(box, sock, address, length);
}

SEC("lsm/socket_connect")
int BPF_PROG(on_connect, struct socket *socket, void *address, int length)
{
	struct slot *box = sandbox_current();
	struct sock *sock = socket->sk;

	if (!box || !sock)
		return 0;
	return sandbox_answer(box, connect_judge(box, sock, address_of(address), length));
}

INLINE int datagram_judge(struct slot *box, struct sock *sock, struct msghdr *message)
{
	struct attempt attempt = { .table = current_table(box), .op = OP_SEND };
	__u64 name = address_of(message->msg_name);
	bool addressed = name && address_read(&attempt.peer, sock, name, message->msg_namelen, true);

	if (!addressed && !connected_peer_read(&attempt.peer, sock))
		return 0;
	peer_normalize(&attempt.peer);
	if (is_left_to_cgroup(box, sock, &attempt.peer, addressed))
		return 0;
	return peer_judge(box, &attempt, (__u32)sock->__sk_common.skc_num << REACH_PORT_SHIFT);
}

/* The egress program would drop it anyway. This gives the writer an error instead of a hang. */
INLINE int stream_judge(struct slot *box, struct sock *sock)
{
	struct attempt attempt = { .table = current_table(box), .op = OP_SEND };
	const struct tag *tag = bpf_sk_storage_get(&tags, sock, NULL, 0);
	bool dialled = !tag || tag->flags & TAG_DIALLED;

	if (!connected_peer_read(&attempt.peer, sock) || (tag && tag->flags & TAG_INSIDE) ||
	    (!dialled && peer_is_loopback(&attempt.peer)))
		return 0;
	peer_decide(box, &attempt, REACH_ESTABLISHED | (dialled ? 0 : REACH_REPLY));
	return !attempt_is_allowed(&attempt) && peer_settle(box, &attempt) ? -EPERM : 0;
}

/*
 * Only a hook that is handed the socket can read its tag. So this takes the connection for one that the peer
 * opened, which may do the most, and leaves the rest to the egress program.
 */
__noinline int spliced_judge(struct slot *box, __u64 sock)
{
	if (!box || !box->labels || !sock)
		return 0;

	struct attempt attempt = { .table = current_table(box), .op = OP_SEND };
	int family = PEEK(sock, sock, __sk_common.skc_family);
	const struct table_header *header = table_header(attempt.table);
	if (!header || header->mode == MODE_AUDIT || !is_internet(family) ||
	    PEEK(sock, sock, sk_type) != SOCK_STREAM)
		return 0;

	if (family == AF_INET)
		peer_set_v4(&attempt.peer, PEEK(sock, sock, __sk_common.skc_daddr));
	else
		bpf_probe_read_kernel(attempt.peer.words, sizeof(attempt.peer.words),
				      &((struct sock *)sock)->__sk_common.skc_v6_daddr);
	attempt.peer.port = bpf_ntohs(PEEK(sock, sock, __sk_common.skc_dport));
	if (!attempt.peer.port || peer_is_loopback(&attempt.peer))
		return 0;
	peer_decide(box, &attempt, REACH_ESTABLISHED | REACH_REPLY);
	return !attempt_is_allowed(&attempt) && attempt_settle(box, &attempt) ? -EPERM : 0;
}

/* A function of its own, so that its frame is off the stack while a unix socket's path is walked. */
static __noinline int send_judge(struct slot *box, struct sock *sock, struct msghdr *message)
{
	int family = sock->__sk_common.skc_family;

	if (is_strange(sock))
		return socket_refuse(box, family, sock->sk_type, sock->sk_protocol);
	if (!is_internet(family))
		return 0;
	if (sock->sk_type == SOCK_DGRAM)
		return datagram_judge(box, sock, message);

	if (message->msg_flags & MSG_FASTOPEN && address_of(message->msg_name)) {
		int refusal = dial_judge(box, sock, address_of(message->msg_name), message->msg_namelen);
		if (refusal)
			return refusal;
	}
	return box->labels ? stream_judge(box, sock) : 0;
}

/* With Fast Open, a write comes before the SYN that would begin the TLS name check. */
static __noinline int early_check_begin(struct slot *box, struct sock *sock, struct msghdr *message)
{
	struct peer peer = { 0 };

	if (!kernel_has(TLS_WRITES))
		return 0;
	if (sock->__sk_common.skc_state == TCP_SYN_SENT)
		connected_peer_read(&peer, sock);
	else if (sock->__sk_common.skc_state == TCP_CLOSE && message->msg_flags & MSG_FASTOPEN)
		address_read(&peer, sock, address_of(message->msg_name), message->msg_namelen, false);
	/* Who listens there, or where DNS is steered, is for the cgroup programs to find. */
	peer_normalize(&peer);
	if (!peer.port || peer.port == DNS_PORT || peer_is_loopback(&peer) ||
	    !sandbox_holds_socket(box, address_of(sock)) || !tls_is_due(box, current_table(box), &peer))
		return 0;

	struct tls_check *check = bpf_sk_storage_get(&tls_checks, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	if (check && !check->has_sequence) {
		check->written.attempt.peer = peer;
		check->by_agent = current_is_agent(box);
	}
	return 0;
}

INLINE int hello_judge(struct slot *box, struct sock *sock, struct msghdr *message)
{
	if (sock->sk_protocol != IPPROTO_TCP || !is_internet(sock->__sk_common.skc_family))
		return 0;
	early_check_begin(box, sock, message);

	struct tls_check *check = bpf_sk_storage_get(&tls_checks, sock, NULL, 0);
	return check && tls_write_judge(box, check, address_of(sock), address_of(message)) ? -EPERM : 0;
}

SEC("lsm/socket_sendmsg")
int BPF_PROG(on_sendmsg, struct socket *socket, struct msghdr *message)
{
	struct slot *box = sandbox_current();
	struct sock *sock = socket->sk;

	/* A network file system talks to its server from within the caller's system call. */
	if (!box || !sock || !address_of(UNTRUSTED(socket, socket)->file))
		return 0;
	if (sock->__sk_common.skc_family == AF_UNIX)
		return sandbox_answer(box, box->labels ? unix_stream_judge(box, address_of(sock)) : 0);
	message = UNTRUSTED(msghdr, message);
	return sandbox_answer(box, send_judge(box, sock, message) ?: hello_judge(box, sock, message));
}
