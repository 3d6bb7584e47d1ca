/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The maps. All are pinned, and the linker folds each file's weak copy into one. */
#pragma once

#include "bpf/program.h"

#define MAP(name, kind, entries, key_type, value_type, flags)                                                \
	struct {                                                                                             \
		__uint(type, BPF_MAP_TYPE_##kind);                                                           \
		__uint(max_entries, entries);                                                                \
		__uint(map_flags, flags);                                                                    \
		__type(key, key_type);                                                                       \
		__type(value, value_type);                                                                   \
	} name __weak SEC(".maps")

#define FOLDERS 8192
#define FOLDER_DEATHS 4096
#define SEEN_BITS 17

/* The automaton's state after a folder's path, and all that must still be so for it to hold. */
struct folder {
	__u32 sequence; /* odd while it is being written */
	__u32 place;
	__u32 table_id;
	__u32 deaths;
	__u64 moves; /* see moves_read */
	__u64 mount;
	__u64 dentry;
	__u64 inode;
	__u64 root;
};

/* Someone who sent a datagram to a local port, and so may be answered. */
struct caller_key {
	__u32 serial;
	__u32 port;
	struct peer peer;
};

/* What a thread is in the middle of, for the disk limits. */
struct errand {
	__u64 inode;	   /* being written */
	__u64 dentry;	   /* being made */
	__s64 ahead_bytes; /* about to be allocated */
};

/* A process that PID 1 made, as it was then. */
struct newcomer {
	__u64 start_ns;
	__u64 exec_id;
	__u32 spawned; /* by vfork, to run systemd's executor */
	__u32 bound;   /* it has begun to run its command */
};

MAP(cgroups, HASH, 16384, __u64, __u32, 0); /* cgroup id to slot */
MAP(slots, ARRAY, SLOTS_MAX, __u32, struct slot, BPF_F_MMAPABLE);
MAP(ledger, ARRAY, 1, __u32, struct ledger, BPF_F_MMAPABLE);
/* Each tripped slot's serial. It tells nothing else, so every launcher may read it. */
MAP(alarms, ARRAY, SLOTS_MAX, __u32, __u64, BPF_F_MMAPABLE);

MAP(guards, HASH, 256, struct file_id, __u32, 0);
MAP(folders, ARRAY, FOLDERS, __u32, struct folder, 0);
MAP(folder_deaths, ARRAY, FOLDER_DEATHS, __u32, __u32, 0);
MAP(seen, ARRAY, 1 << SEEN_BITS, __u32, __u64, 0); /* fingerprints of what is already on the record */

/* Keyed by pid, or by the task's address while its fork can still fail. */
MAP(members, HASH, 65536, __u64, struct member, BPF_F_NO_PREALLOC);
MAP(newcomers, LRU_HASH, 2048, __u32, struct newcomer, 0); /* by pid */

MAP(tags, SK_STORAGE, 0, int, struct tag, BPF_F_NO_PREALLOC | BPF_F_CLONE);
MAP(opened, HASH, 131072, struct opened_key, struct opened, BPF_F_NO_PREALLOC);
MAP(callers, LRU_HASH, 8192, struct caller_key, __u32, 0);
MAP(askers, LRU_HASH, 2048, struct asker_key, struct asker, 0);
/* Cgroups that have gone, but whose sockets may still hold data that must not leave. */
MAP(silenced, LRU_HASH, 4096, __u64, __u32, 0);

MAP(growths, HASH, 131072, struct file_id, struct growth, BPF_F_NO_PREALLOC);
MAP(errands, LRU_HASH, 8192, __u32, struct errand, 0);

struct slab {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, (TABLE_MAX_CELLS + SLAB_SLACK_CELLS) * sizeof(__u32));
};

/* Tables lie side by side in a few large arrays, since adding a map to a map waits for RCU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, SLABS_MAX);
	__type(key, __u32);
	__array(values, struct slab);
} slabs __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} events __weak SEC(".maps");

/* The index of each slot that trips. A slot trips once, so it cannot fill. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, BELL_BYTES);
} bell __weak SEC(".maps");
