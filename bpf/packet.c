// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cgroup programs on packets: the last word on what leaves a sandbox, and the only one on what comes in. */
#include "bpf/loopback.h"

#define PASS 1
#define DROP 0

#define ETHERNET_IP 0x0800
#define IP_PLAIN 0x45 /* version 4, with no options */
#define TCP_FLAGS_AT 13
#define TCP_SYN 0x02
#define TCP_ACK 0x10

/* These mark a packet from a sandbox to its own service or socket. Setting one takes CAP_NET_ADMIN. */
#define SERVICE_PRIORITY 0xc0d00000U
#define OWN_PRIORITY 0xc0d00001U

struct packet {
	struct peer source;
	struct peer destination;
	__u8 protocol;
	__u8 tcp_flags;
};

/* Fails on all but plain TCP and UDP: an option or extension header could send the packet elsewhere. */
__noinline int packet_read(struct __sk_buff *skb, struct packet *packet)
{
	__u8 start[10] = { 0 };
	__be16 ports[2] = { 0 };
	__u32 transport = 40;

	if (!packet || bpf_skb_load_bytes(skb, 0, start, sizeof(start)) < 0)
		return 0;
	if (skb->protocol == bpf_htons(ETHERNET_IP)) {
		transport = 20;
		packet->protocol = start[0] == IP_PLAIN ? start[9] : 0;
		peer_set_v4(&packet->source, 0);
		peer_set_v4(&packet->destination, 0);
		bpf_skb_load_bytes(skb, 12, &packet->source.words[3], 4);
		bpf_skb_load_bytes(skb, 16, &packet->destination.words[3], 4);
	} else {
		packet->protocol = start[6];
		bpf_skb_load_bytes(skb, 8, packet->source.words, 16);
		bpf_skb_load_bytes(skb, 24, packet->destination.words, 16);
	}
	if (bpf_skb_load_bytes(skb, transport, ports, sizeof(ports)) < 0)
		return 0;
	packet->source.port = bpf_ntohs(ports[0]);
	packet->destination.port = bpf_ntohs(ports[1]);
	if (packet->protocol == IPPROTO_TCP)
		return bpf_skb_load_bytes(skb, transport + TCP_FLAGS_AT, &packet->tcp_flags, 1) == 0;
	return packet->protocol == IPPROTO_UDP;
}

INLINE bool opens_connection(__u8 tcp_flags)
{
	return (tcp_flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
}

__noinline int packet_listener(struct __sk_buff *skb, const struct slot *box, const struct packet *packet)
{
	if (!box || !packet || !peer_is_loopback(&packet->destination))
		return LISTENER_OUTSIDE;
	return listener_find(skb, box, packet->protocol == IPPROTO_TCP, &packet->source,
			     &packet->destination);
}

/* The resolver and gateway see only a port. This lets their events name a process. */
__noinline int asker_note(const struct slot *box, __u32 port)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!box || !sandbox_holds_task(box, address_of(task)))
		return 0;

	struct asker_key key = { .serial = box->serial, .port = port };
	struct asker asker = { task->tgid, task->real_parent->tgid, task->real_cred->uid.val };
	return bpf_map_update_elem(&askers, &key, &asker, BPF_ANY) != 0;
}

INLINE bool socket_dialled(struct __sk_buff *skb)
{
	struct bpf_sock *sock = skb->sk;

	sock = sock ? bpf_sk_fullsock(sock) : NULL;

	const struct tag *tag = sock ? bpf_sk_storage_get(&tags, sock, NULL, 0) : NULL;
	return !tag || tag->flags & TAG_DIALLED;
}

/* TCP packets are also sent from timers and interrupts, so no process is to blame for one. */
INLINE int segment_judge(struct slot *box, struct attempt *attempt, __u32 reach)
{
	attempt->flags |= EVENT_NO_TASK;
	peer_decide(box, attempt, reach);
	if (attempt_is_allowed(attempt))
		return PASS;
	attempt->decision.outcome = OUTCOME_QUIET;
	return peer_settle(box, attempt) ? DROP : PASS;
}

SEC("cgroup_skb/egress")
int cordon_egress(struct __sk_buff *skb)
{
	__u64 cgroup_id = bpf_skb_cgroup_id(skb);
	struct slot *box = sandbox_of_cgroup(cgroup_id);
	struct packet packet = { 0 };

	if (!box)
		return bpf_map_lookup_elem(&silenced, &cgroup_id) ? DROP : PASS;
	if (box->state == SLOT_ARMING)
		return PASS;
	if (sandbox_is_tripped(box) || !packet_read(skb, &packet))
		return DROP;

	/* A connection was judged as it was made. Its first packet shows whose loopback listener it really
	 * got. */
	bool tcp = packet.protocol == IPPROTO_TCP;
	bool opens = opens_connection(packet.tcp_flags);
	if (tcp && !box->labels && !(opens && peer_is_loopback(&packet.destination)))
		return PASS;

	__u32 listener = packet_listener(skb, box, &packet);
	if (listener == LISTENER_OWN_SERVICE) {
		skb->priority = SERVICE_PRIORITY;
		if (!tcp || opens)
			asker_note(box, packet.source.port);
		return PASS;
	}
	if (listener == LISTENER_OWN)
		skb->priority = OWN_PRIORITY;
	if (tcp && listener == LISTENER_NONE)
		return PASS;

	struct attempt attempt = { .peer = packet.destination, .table = sandbox_table(box), .op = OP_SEND };
	if (tcp && opens)
		return segment_judge(box, &attempt, listener);
	if (tcp)
		return segment_judge(box, &attempt,
				     listener | REACH_ESTABLISHED | (socket_dialled(skb) ? 0 : REACH_REPLY));
	peer_decide(box, &attempt, listener | (__u32)packet.source.port << REACH_PORT_SHIFT);
	/* The LSM hook has already settled one that is allowed to go beyond loopback. */
	if (attempt_is_allowed(&attempt) && !peer_is_loopback(&packet.destination))
		return PASS;
	return peer_settle(box, &attempt) ? DROP : PASS;
}

INLINE int caller_admit(const struct slot *box, const struct packet *packet)
{
	struct caller_key key = { .serial = box->serial,
				  .port = packet->destination.port,
				  .peer = packet->source };

	if (packet->protocol == IPPROTO_UDP && !bpf_map_lookup_elem(&callers, &key))
		bpf_map_update_elem(&callers, &key, &(__u32){ 1 }, BPF_ANY);
	return PASS;
}

SEC("cgroup_skb/ingress")
int cordon_ingress(struct __sk_buff *skb)
{
	struct slot *box = sandbox_of_cgroup(bpf_skb_cgroup_id(skb));
	struct packet packet = { 0 };

	if (!box || box->state == SLOT_ARMING)
		return PASS;
	if (!packet_read(skb, &packet))
		return DROP;
	if (packet.protocol == IPPROTO_TCP && !opens_connection(packet.tcp_flags))
		return PASS;
	/* By calling itself from a port, it must not earn the right to answer whoever has that port next. */
	if (peer_is_loopback(&packet.source))
		return skb->priority == OWN_PRIORITY ? PASS : caller_admit(box, &packet);

	struct attempt attempt = {
		.peer = packet.source, .table = sandbox_table(box), .op = OP_ACCEPT, .flags = EVENT_NO_TASK
	};
	if (packet.protocol == IPPROTO_UDP) {
		peer_decide(box, &attempt, 0);
		if (attempt_is_allowed(&attempt))
			return PASS; /* an answer from where the sandbox may send */
	}

	/* The event names the port that was called, so a stranger cannot make a new one with each knock. */
	attempt.flags |= EVENT_PEER;
	attempt.peer = packet.destination;
	attempt.detail = 0;
	listen_decide(&attempt, &packet.destination);
	return peer_settle(box, &attempt) ? DROP : caller_admit(box, &packet);
}

/* These two filter cordon's own listeners, so that no process on the host can use a sandbox's service. */
SEC("socket")
int gate_datagram(struct __sk_buff *skb)
{
	return skb->priority == SERVICE_PRIORITY ? (int)skb->len : 0;
}

SEC("socket")
int gate_stream(struct __sk_buff *skb)
{
	__u8 flags = TCP_SYN;

	bpf_skb_load_bytes(skb, TCP_FLAGS_AT, &flags, 1);
	return skb->priority == SERVICE_PRIORITY || !(flags & TCP_SYN) ? (int)skb->len : 0;
}
