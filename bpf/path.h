/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Matches a file's resolved path against a table.
 *
 * No path is ever copied to a buffer: a hook can be preempted, so a per-CPU one would be shared, and a
 * stack is too small. The result is a place: the automaton's cursor, with these flags in its low byte.
 */
#pragma once

#include "bpf/attempt.h"

#define PLACE_FOUND 0x1U    /* the cursor is good */
#define PLACE_INTERNAL 0x2U /* it has no name: a pipe, a memfd, or overlayfs's handle on a layer */
#define PLACE_CLOSED 0x4U   /* it is one of cordon's own */
#define PLACE_FLAGS CELL_LABEL_MASK

#define DCACHE_OP_REVALIDATE 0x4U

/* The addresses of the kernel's rename_lock and mount_lock, or 0 where it does not publish them. */
extern const volatile __u64 rename_lock_address;
extern const volatile __u64 mount_lock_address;

/* A way up from a file to the current task's root. */
struct climb {
	__u64 mount; /* a vfsmount */
	__u64 mount_root;
	__u64 dentry;
	__u64 root_mount;
	__u64 root_dentry;
};

enum rung {
	RUNG_NAME,  /* went up from a dentry to its parent */
	RUNG_MOUNT, /* went from a mount's root to where it is mounted */
	RUNG_ROOT,  /* at the task's root */
	RUNG_TOP,   /* at the top of some other tree of mounts */
	RUNG_STRAY, /* at the top of a file system, outside the mount */
};

INLINE void climb_root(struct climb *climb)
{
	struct fs_struct *fs = bpf_get_current_task_btf()->fs;

	climb->root_mount = address_of(fs->root.mnt);
	climb->root_dentry = address_of(fs->root.dentry);
}

INLINE void climb_start(struct climb *climb, __u64 mount, __u64 dentry)
{
	climb->mount = mount;
	climb->mount_root = (__u64)PEEK(vfsmount, mount, mnt_root);
	climb->dentry = dentry;
}

INLINE enum rung climb_step(struct climb *climb)
{
	if (climb->dentry == climb->root_dentry && climb->mount == climb->root_mount)
		return RUNG_ROOT;

	if (climb->dentry == climb->mount_root) {
		__u64 mount = HOLDER(mount, mnt, climb->mount);
		__u64 parent = (__u64)PEEK(mount, mount, mnt_parent);

		if (parent == mount || !parent)
			return RUNG_TOP;
		climb_start(climb, climb->mount + (parent - mount),
			    (__u64)PEEK(mount, mount, mnt_mountpoint));
		return RUNG_MOUNT;
	}

	__u64 parent = (__u64)PEEK(dentry, climb->dentry, d_parent);
	if (parent == climb->dentry || !parent)
		return RUNG_STRAY;
	climb->dentry = parent;
	return RUNG_NAME;
}

/* A path may end at the top of another mount namespace: for sockets and files that came from outside. */
#define WALK_ANY_ROOT 0x100U
/* It is a folder, for the cache. */
#define WALK_KEEP 0x200U

/*
 * The place of a whole path. `how` is an enum start and WALK_ flags. The dentry `self`, if it is met, is
 * read as "self".
 */
__u32 path_walk(__u32 table, __u32 how, __u64 mount, __u64 dentry, __u64 self);

/*
 * Reads `length` bytes of kernel memory, NUL as "@", and gives the cursor or 0. `stop` is CELL_INERT for a
 * file's name, and 0 for text that may hold a "/".
 */
__u32 name_match(__u32 table, __u32 cursor, __u64 name, __u32 length, __u32 stop);

/* A sequence count of the kernel's, which is odd during a change, and also if there is none to trust. */
INLINE __u32 lock_read(__u64 address)
{
	__u32 sequence = 1;

	if (address)
		bpf_probe_read_kernel(&sequence, sizeof(sequence), (void *)address);
	return sequence;
}

/* Changes with any rename or mount on the host. Odd if it cannot be trusted. */
INLINE __u64 locks_read(void)
{
	__u32 mounts = lock_read(mount_lock_address);

	return (__u64)mounts << 32 | lock_read(rename_lock_address) | (mounts & 1);
}

/*
 * The same for the cache, but deaf to mounts in other namespaces, which every new sandbox makes. A
 * namespace's `event` changes under mount_lock with its tree, and its `seq` is never given to another.
 */
INLINE __u64 moves_read(struct task_struct *task)
{
	struct mnt_namespace *mounts = task->nsproxy->mnt_ns;

	return mix(mix(0, mounts->seq), mounts->event) << 32 | lock_read(rename_lock_address);
}

INLINE __u32 *folder_deaths_of(__u64 inode)
{
	__u32 index = (inode * 0x9e3779b97f4a7c15ULL) >> 52;

	return bpf_map_lookup_elem(&folder_deaths, &index);
}

INLINE struct folder *folder_entry(__u32 table, __u64 mount, __u64 dentry)
{
	__u32 index = ((dentry ^ mount << 7 ^ table) * 0x9e3779b97f4a7c15ULL) >> 51;

	return bpf_map_lookup_elem(&folders, &index);
}

/* Keeps the loads on either side in order. x86 does that anyway; elsewhere an atomic is the only fence. */
INLINE void loads_order(void)
{
#ifdef WEAK_MEMORY_ORDER
	__u32 word = 0;

	__sync_lock_test_and_set(&word, 1);
#endif
	barrier();
}

INLINE __u32 folder_place(const struct matcher *m, struct vfsmount *mount, struct dentry *dentry)
{
	const volatile struct folder *entry = folder_entry(m->base, address_of(mount), address_of(dentry));
	__u64 inode = address_of(dentry->d_inode);
	const __u32 *deaths = folder_deaths_of(inode);

	if (!deaths || !entry)
		return 0;

	__u32 sequence = entry->sequence;
	loads_order();
	__u32 place = entry->place;
	if (!(sequence & 1) && entry->inode == inode && entry->deaths == *deaths &&
	    entry->dentry == address_of(dentry) && entry->mount == address_of(mount) &&
	    entry->table_id == match_header(m)->id) {
		struct task_struct *task = bpf_get_current_task_btf();

		if (entry->root == address_of(task->fs->root.dentry) && entry->moves == moves_read(task)) {
			loads_order();
			if (entry->sequence == sequence)
				return place;
		}
	}
	return path_walk(m->base, START_FILE | WALK_KEEP, address_of(mount), address_of(dentry), 0);
}

INLINE __u32 dentry_sequence(struct dentry *dentry)
{
	return *(volatile __u32 *)&dentry->d_seq.seqcount.sequence;
}

/* The place of a file: its folder's, from the cache, then its own name. */
INLINE __u32 path_place(const struct matcher *m, struct vfsmount *mount, struct dentry *dentry)
{
	__u32 sequence = dentry_sequence(dentry);
	loads_order();
	struct dentry *parent = dentry->d_parent;
	__u64 self = address_of(dentry);

	if (!(sequence & 1) && self != address_of(mount->mnt_root) && self != address_of(parent)) {
		__u32 place = folder_place(m, mount, parent);

		if (place & PLACE_FOUND) {
			__u32 cursor = match_step(m, place, '/');

			if (!(cursor & CELL_INERT))
				cursor = name_match(m->base, cursor, address_of(dentry->d_name.name),
						    dentry->d_name.len, CELL_INERT);
			loads_order();
			if (cursor && dentry_sequence(dentry) == sequence)
				return (cursor & ~PLACE_FLAGS) | (place & PLACE_FLAGS);
		} else if (place & PLACE_INTERNAL) {
			return place;
		}
	}
	return path_walk(m->base, START_FILE, address_of(mount), self, 0);
}
