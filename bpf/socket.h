/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Decides who a sandbox may talk to. The LSM hooks and the cgroup programs both ask here. */
#pragma once

#include "bpf/attempt.h"

#define AF_UNSPEC 0
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_NETLINK 16
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17

#define DNS_PORT 53
#define MAPPED_PREFIX bpf_htonl(0xffff)
#define LOOPBACK_V4 bpf_htonl(0x7f000001)

/* Who listens at a loopback address. Only the cgroup programs can look. */
enum listener {
	LISTENER_OUTSIDE, /* or not known */
	LISTENER_NONE,
	LISTENER_OWN,
	LISTENER_OWN_SERVICE,
	LISTENER_OTHER_SERVICE,
};

/* How a peer is being reached: an enum listener, these flags, and the local port in the high half. */
#define REACH_LISTENER 0xffU
#define REACH_REPLY 0x100U	 /* on a connection that the peer opened */
#define REACH_ESTABLISHED 0x200U /* so that only `sensitive` can stop it */
#define REACH_PORT_SHIFT 16

/* Sets the decision for the attempt's peer. */
int peer_decide(struct slot *box, struct attempt *attempt, __u32 reach);

/* Sets the decision for a caller at local address `local`, by the `listen` rules. */
int listen_decide(struct attempt *attempt, const struct peer *local);

/* Counts a new peer toward `connections_per_minute`, and settles. Returns 1 to refuse. */
int peer_settle(struct slot *box, struct attempt *attempt);

/* Judges a write to a socket, which matters only for a connected unix one, once a label is set. */
int unix_stream_judge(struct slot *box, __u64 sock);

/* The same for a TCP socket, from a hook that has only its file. */
int spliced_judge(struct slot *box, __u64 sock);

INLINE bool peer_is_v4(const struct peer *peer)
{
	return !(peer->words[0] | peer->words[1] | (peer->words[2] ^ MAPPED_PREFIX));
}

INLINE void peer_set_v4(struct peer *peer, __u32 address)
{
	peer->words[0] = 0;
	peer->words[1] = 0;
	peer->words[2] = MAPPED_PREFIX;
	peer->words[3] = address;
}

/* As destinations, 0.0.0.0 and :: mean this host. */
INLINE void peer_normalize(struct peer *peer)
{
	if (peer->words[3] | peer->words[0] | peer->words[1])
		return;
	if (peer->words[2] == MAPPED_PREFIX)
		peer->words[3] = LOOPBACK_V4;
	else if (!peer->words[2])
		peer->words[3] = bpf_htonl(1);
}

INLINE bool peer_is_loopback(const struct peer *peer)
{
	if (peer_is_v4(peer))
		return peer->address[12] == 127;
	return !(peer->words[0] | peer->words[1] | peer->words[2] | (peer->words[3] ^ bpf_htonl(1)));
}
