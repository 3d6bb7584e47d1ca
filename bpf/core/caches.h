/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the hooks remember but could do without. It lies in the first slab, and so goes when the host is idle.
 */
#pragma once

#include "bpf/core/maps.h"

#define FOLDERS_BITS 13
#define INODE_FREES_BITS 14
#define SEEN_BITS 17
#define PASSED_BITS 13
#define DRAFTS 8

#define PATH_BYTES 4096
#define DRAFT_ROOM (3 * PATH_BYTES)
/* The verifier cannot see that a name's place and length add up, so it wants room for the longest. */
#define NAME_SLACK 256

/* The automaton's state after a folder's path, and all that must still be so for it to hold. */
struct folder {
	__u32 sequence; /* odd while it is being written */
	__u32 place;
	__u32 table_id;
	__u32 frees; /* see inode_frees_of */
	__u64 moves; /* see moves_read */
	__u64 mount;
	__u64 dentry;
	__u64 inode;
	__u64 root;
	__u64 chain; /* the sum of climb_term from the folder up */
};

/* An event with room for the longest text. */
struct draft {
	struct kernel_event event;
	char text[DRAFT_ROOM + NAME_SLACK];
};

/* Most events have the program and the folder of the one before, so these are kept as they were printed. */
struct printed {
	__u64 fingerprint;
	__u8 name_bytes; /* of the target's last name */
	__u8 folder_bytes;
	__u8 program_bytes;	 /* 0 if nothing is kept */
	char folder[NAME_SLACK]; /* with its last slash */
	char program[NAME_SLACK];
};

/* During an upgrade two builds share these, so a new member goes at the end. */
struct caches {
	struct folder folders[1 << FOLDERS_BITS];
	__u32 inode_frees[2 << INODE_FREES_BITS];
	__u64 seen[1 << SEEN_BITS];	/* fingerprints of what is already on the record */
	__u64 passed[1 << PASSED_BITS]; /* see files/passed.h */
	struct draft_place {
		__u64 is_taken;
		struct draft draft;
	} __attribute__((aligned(64))) drafts[DRAFTS];
	struct printed printed[DRAFTS]; /* each belongs to whoever has taken that draft */
};

_Static_assert(SLAB_CACHES_AT + sizeof(struct caches) <= SLAB_BYTES, "the caches fit in a slab");

/* They are there whenever a sandbox is. */
INLINE struct caches *caches_find(void)
{
	void *slab = first_entry(&slabs);
	char *bytes = slab ? first_entry(slab) : NULL;

	return bytes ? (struct caches *)(bytes + SLAB_CACHES_AT) : NULL;
}

/* The top bits of a hash, in a shape whose bounds the verifier follows. */
INLINE __u64 hash_index(__u64 hash, const int bits)
{
	hash >>= 64 - bits;
	barrier_var(hash);
	return hash;
}
