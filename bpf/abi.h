/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the BPF programs and the daemon share: sandbox slots, events and the keys of the maps. */
#pragma once

#include "bpf/table.h"

/* Raise it when a pinned map changes its layout or meaning. */
#define ABI_VERSION 1

#define SLOTS_MAX 4096
#define SLABS_MAX 256
/* A table is known by its slab and the cell where it begins. */
#define TABLE_SLAB_SHIFT 22
/* Past a slab's cells, so that a header or ruling at any masked index lies inside it. */
#define SLAB_SLACK_CELLS 16

#define RING_BYTES (8U << 20)
#define BELL_BYTES (128U << 10)

enum slot_state {
	SLOT_TRIPPED, /* the latch: nothing more is allowed */
	SLOT_ARMING,  /* the launcher's own set-up, until its exec */
	SLOT_ARMED,
};

enum op {
	OP_READ,
	OP_WRITE,
	OP_CREATE,
	OP_MKDIR,
	OP_MKNOD,
	OP_SYMLINK,
	OP_LINK,
	OP_RENAME,
	OP_UNLINK,
	OP_RMDIR,
	OP_TRUNCATE,
	OP_CHMOD,
	OP_CHOWN,
	OP_TIMES,
	OP_XATTR,
	OP_IOCTL,
	OP_EXEC,
	OP_LABEL, /* detail: the new labels */
	OP_FORK,
	OP_CONNECT,
	OP_SEND,
	OP_ACCEPT,
	OP_SOCKET, /* detail: family << 24 | type << 16 | protocol */
	OP_SIGNAL, /* detail: the other process, or 0 */
	OP_TRACE,  /* detail: the other process */
	OP_MOUNT,
	OP_BPF,
	OP_MODULE,
	OP_NAMESPACE,
	OP_IPC,
	OP_KEYRING,
	OP_TERMINAL,
	OP_SYSTEM, /* detail: enum system_call */
	OP_COUNT,
};

enum system_call {
	SYSTEM_CGROUP,
	SYSTEM_PERF,
	SYSTEM_URING,
	SYSTEM_PRIORITY,
	SYSTEM_CAPABILITY, /* plus the capability's number */
};

enum verdict {
	VERDICT_DENY,
	VERDICT_KILL,
	VERDICT_AUDIT,
	VERDICT_ALLOW
};

/* An IPv4 address is kept as ::ffff:a.b.c.d. */
struct peer {
	union {
		__u8 address[16];
		__u32 words[4];
	};
	__u16 port; /* in host order */
	__u16 pad;
};

#define EVENT_QUIET 0x01U
#define EVENT_PEER 0x02U     /* the target is `peer` */
#define EVENT_ABSTRACT 0x04U /* the target is an abstract socket's name */
#define EVENT_CUT 0x08U	     /* a path lost its beginning */
#define EVENT_NO_TASK 0x10U  /* a packet, not a call */

/* In the ring, text follows it: the target, the new name, then the program, ending at `text_end`. */
struct kernel_event {
	__u64 time_ns; /* CLOCK_BOOTTIME */
	/* Two events are alike when all from here on is equal. */
	__u32 serial;
	__u32 table_id;
	__u16 slot;
	__u16 rule;
	__u8 op;
	__u8 verdict;
	__u8 flags;
	__u8 pad;
	__u32 pid;
	__u32 ppid;
	__u32 uid;
	__u32 detail;
	struct peer peer;
	__u16 target_at;
	__u16 to_at;
	__u16 exe_at;
	__u16 text_end;
	__u32 pad2;
};

/* Counts what happened in the minute that began with the first of it. */
struct window {
	__u64 began_ns;
	__u64 count;
};

/* What lasts for a sandbox's life, across reloads and daemons. A slot whose serial is 0 is free. */
struct slot {
	__u32 state;
	__u32 table;
	__u32 serial;
	__u32 labels;
	__u32 index;
	__u32 processes;       /* counted only under a limit */
	__u16 dns_ports[2][2]; /* the resolver's, by [is IPv6][is TCP], in host order */
	__u64 denials;
	__u64 lost;
	__u64 lost_recorded; /* the daemon's */
	__u64 ring_in_bytes;
	__u64 ring_out_bytes; /* the daemon's */
	__s64 disk_bytes;
	__s64 files;
	struct window connections;
	struct window refusals;
	/* The violation without its text, in case the ring had no room for it. */
	struct kernel_event trip;
	__u8 trip_lost;
	__u8 has_newcomers; /* systemd may start commands in it: see newcomer.c */
	__u16 open_calls;   /* the daemon's: API requests that are admitted and not yet recorded */
	__u32 reason;	    /* the daemon's: why it is ending */
	__u32 open_files;   /* the rlimit, which the kernel enforces without a hook */
	__u32 open_files_hits;
	/* The daemon's: see daemon/receipt.h. */
	__u64 start_receipt;
	__u64 reload_receipt;
	__u64 end_receipt;
	__u64 trip_receipt;
	__u64 lost_receipt;
	__u64 lost_before; /* `lost_recorded` as it was before that record */
};

#define BATCH_RECORDS 512

/* The daemon's own notes, which outlive it. */
struct ledger {
	__u32 abi_version;
	__u32 last_serial;
	__u32 last_table_id;
	__u32 pad;
	/* The part of the ring that is being recorded, and a receipt for each record that it folds into. */
	__u64 batch_start;
	__u64 batch_end;
	__u64 batch_receipts[BATCH_RECORDS];
};

/* A file as the kernel knows it, which is not always as stat reports it. */
struct file_id {
	__u64 inode;
	__u32 device;
	__u32 pad;
};

enum guard {
	GUARD_FIXED = 1, /* may not be changed, moved or removed */
	GUARD_CLOSED,	 /* nor opened, and nor may what is in it */
};

/* The argument of the program `identify`. */
struct identify_call {
	__s32 fd;
	__u32 pad;
	struct file_id id;
};

/* A process that counts toward `processes`, keyed by its pid. */
struct member {
	__u32 slot;
	__u32 serial;
};

/* An address that a DNS answer opened. Port 0 is any. */
struct opened_key {
	__u32 serial;
	__u32 table_id;
	struct peer peer;
};

struct opened {
	struct decision decision;
	__u32 labels;
};

#define TAG_SERVICE 0x1U /* cordon's own listener, for sandbox `serial` alone */
#define TAG_DIALLED 0x2U /* it called connect */
#define TAG_INSIDE 0x4U	 /* and found a listener of its own sandbox */

/* Kept on each internet socket that a sandbox makes, and on cordon's services. */
struct tag {
	__u32 serial;
	__u32 flags;
	struct peer dns_server; /* where its DNS was addressed before it was steered */
};

/* Who sent DNS from a local port. */
struct asker_key {
	__u32 serial;
	__u32 port;
};

struct asker {
	__u32 pid;
	__u32 ppid;
	__u32 uid;
};

/* What a sandbox has added to one file. */
struct growth {
	__u32 slot;
	__u32 serial;
	__u64 inode; /* its address when last seen */
	__s64 base_bytes;
	__s64 charged_bytes;
	__s64 names;
};

_Static_assert(sizeof(struct peer) == 20, "struct peer is shared with BPF");
_Static_assert(sizeof(struct kernel_event) == 72, "struct kernel_event is shared with BPF");
_Static_assert(sizeof(struct slot) == 256, "struct slot is shared with BPF");
_Static_assert(sizeof(struct ledger) == 32 + 8 * BATCH_RECORDS, "struct ledger is shared with BPF");
_Static_assert(sizeof(struct opened_key) == 28, "struct opened_key is shared with BPF");
_Static_assert(sizeof(struct tag) == 28, "struct tag is shared with BPF");
_Static_assert(sizeof(struct growth) == 40, "struct growth is shared with BPF");
