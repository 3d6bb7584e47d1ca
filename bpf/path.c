// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Walks a path through the automaton with no buffer, and fills the folder cache. */
#include "bpf/path.h"

/* These two are as large as the 512 bytes of stack allow. */
#define KEPT 8
#define PIECE 16

#define NAME_PIECES 256
#define WALK_STEPS (1 << 20)
#define WALK_TRIES 8
#define MNT_NS_INTERNAL (-EINVAL)

const volatile __u64 rename_lock_address = 0;
const volatile __u64 mount_lock_address = 0;

struct reading {
	__u64 name;
	__u32 left;
	__u32 cursor; /* 0 once a read has failed */
	__u32 table;
	__u32 stop;
};

/* Returns 1 when the name is done. */
INLINE int piece_read(struct reading *r)
{
	__u8 piece[PIECE] = { 0 };
	__u64 length = r->left;
	__u32 cursor = r->cursor;
	struct matcher m;

	barrier_var(length);
	if (length > PIECE)
		length = PIECE;
	if (!matcher_open(&m, r->table) || bpf_probe_read_kernel(piece, length, (void *)r->name) < 0) {
		r->cursor = 0;
		r->left = 0;
		return 1;
	}

	/* Read afresh, or the verifier would follow each length apart. */
	__u32 left = *(volatile __u32 *)&r->left;
	for (int i = 0; i < PIECE && left && !(cursor & r->stop); i++, left--) {
		__u32 byte = piece[i];

		cursor = match_step(&m, cursor, byte | ((byte - 1) >> 31) << 6);
	}
	r->name += PIECE;
	r->cursor = cursor;
	r->left = cursor & r->stop ? 0 : left;
	return !r->left;
}

__noinline int name_advance(struct reading *r)
{
	return !r || piece_read(r);
}

static long name_step(__u32 index, struct reading *r)
{
	return loop_result(name_advance(r));
}

__noinline __u32 name_match(__u32 table, __u32 cursor, __u64 name, __u32 length, __u32 stop)
{
	struct reading r = { .name = name, .left = length, .cursor = cursor, .table = table, .stop = stop };

	/* Most names end with their first piece. */
	if (!name_advance(&r))
		bpf_loop(NAME_PIECES, name_step, &r, 0);
	return r.cursor;
}

/*
 * A climb meets names from the innermost out, and the automaton reads them from the outermost in. So a walk
 * climbs the whole path and keeps the last few names that it met, reads those, and climbs again as far as
 * the names still unread. If anything on the host moved meanwhile, one more climb shows whether this path
 * did.
 */
enum phase {
	PHASE_BEGIN,
	PHASE_SURVEY,
	PHASE_READ,
	PHASE_FETCH,
	PHASE_CHECK,
	PHASE_DONE
};

struct walk {
	struct climb climb;
	struct reading reading;
	__u64 kept[KEPT];
	__u64 mount;
	__u64 dentry;
	__u64 self;
	__u64 locks;
	__u64 sum; /* of the chain's dentries and their sequence counts */
	__u64 surveyed_sum;
	__u32 start;
	__u16 met;
	__u16 unread;
	__u8 at_hand;
	__u8 phase;
	__u8 end; /* the enum rung that ended the survey */
	__u8 tries;
	__u32 torn;
};

INLINE void walk_climb_again(struct walk *w, enum phase phase)
{
	climb_start(&w->climb, w->mount, w->dentry);
	w->sum = 0;
	w->met = 0;
	w->phase = phase;
}

INLINE void walk_climb(struct walk *w)
{
	__u64 dentry = w->climb.dentry;
	__u32 sequence = PEEK(dentry, dentry, d_seq.seqcount.sequence);

	loads_order();
	w->torn |= sequence & 1;
	w->sum = mix(mix(w->sum, dentry ^ w->climb.mount << 16), sequence);

	enum rung rung = climb_step(&w->climb);
	if (rung == RUNG_MOUNT)
		return;
	if (rung == RUNG_NAME) {
		__u64 at = w->met++;

		barrier_var(at);
		w->kept[at & (KEPT - 1)] = dentry;
		w->torn |= w->met >> 15; /* deeper than can be counted */
		if (w->phase != PHASE_FETCH || w->met != w->unread)
			return;
	} else if (w->phase == PHASE_SURVEY) {
		w->end = rung;
		w->surveyed_sum = w->sum;
		w->unread = w->met;
	} else {
		bool whole = w->phase == PHASE_CHECK && !w->torn && w->sum == w->surveyed_sum;

		w->phase = whole ? PHASE_DONE : PHASE_BEGIN;
		return;
	}
	w->at_hand = KEPT;
	w->phase = PHASE_READ;
}

INLINE void walk_take_name(struct walk *w)
{
	struct reading *r = &w->reading;
	__u64 at = --w->unread;
	struct matcher m;

	barrier_var(at);
	__u64 dentry = w->kept[at & (KEPT - 1)];
	w->at_hand--;
	if (!r->cursor || !matcher_open(&m, r->table))
		return;

	__u32 cursor = match_step(&m, r->cursor, '/');
	if (dentry == w->self) {
		cursor = match_step(&m, match_step(&m, cursor, 's'), 'e');
		cursor = match_step(&m, match_step(&m, cursor, 'l'), 'f');
	} else if (!(cursor & CELL_INERT)) {
		r->name = (__u64)PEEK(dentry, dentry, d_name.name);
		r->left = PEEK(dentry, dentry, d_name.len);
	}
	r->cursor = cursor;
}

INLINE void walk_read(struct walk *w)
{
	if (w->reading.left) {
		piece_read(&w->reading);
	} else if (!w->unread) {
		loads_order();
		if (!(w->locks & 1) && locks_read() == w->locks && !w->torn)
			w->phase = PHASE_DONE;
		else
			walk_climb_again(w, PHASE_CHECK);
	} else if (w->at_hand) {
		walk_take_name(w);
	} else {
		walk_climb_again(w, PHASE_FETCH);
	}
}

__noinline int walk_advance(struct walk *w)
{
	if (!w)
		return 1;
	if (w->phase == PHASE_BEGIN) {
		if (++w->tries > WALK_TRIES)
			return 1;
		w->torn = 0;
		w->reading.cursor = w->start;
		w->locks = locks_read();
		loads_order();
		walk_climb_again(w, PHASE_SURVEY);
	} else if (w->phase == PHASE_READ) {
		walk_read(w);
	} else {
		walk_climb(w);
	}
	return w->phase == PHASE_DONE;
}

static long walk_step(__u32 index, struct walk *w)
{
	return loop_result(walk_advance(w));
}

INLINE bool is_closed(__u64 dentry)
{
	struct file_id id = file_id_of((__u64)PEEK(dentry, dentry, d_inode));
	const __u32 *guard = bpf_map_lookup_elem(&guards, &id);

	return guard && *guard == GUARD_CLOSED;
}

/* cordon's folders are flat, and each is listed, so the first two steps up tell. */
__noinline __u32 walk_closed(__u64 dentry)
{
	return is_closed(dentry) || is_closed((__u64)PEEK(dentry, dentry, d_parent)) ? PLACE_CLOSED : 0;
}

INLINE long mount_namespace(__u64 vfsmount)
{
	return (long)PEEK(mount, HOLDER(mount, mnt, vfsmount), mnt_ns);
}

/* `locks` is from before the walk. An unmount changes `event` before the tree, so only mount_lock can vouch.
 */
__noinline int folder_keep(__u32 table, __u64 mount, __u64 dentry, __u32 place, __u64 locks)
{
	struct folder *entry = folder_entry(table, mount, dentry);

	/* A file system that revalidates can give an inode a new name with no rename on this host. */
	if (!entry || locks & 1 || PEEK(dentry, dentry, d_flags) & DCACHE_OP_REVALIDATE)
		return 0;

	__u32 sequence = entry->sequence & ~1U;
	if (__sync_val_compare_and_swap(&entry->sequence, sequence, sequence + 1) != sequence)
		return 0;
	entry->place = place;
	entry->mount = mount;
	entry->dentry = dentry;
	entry->inode = (__u64)PEEK(dentry, dentry, d_inode);
	entry->root = address_of(bpf_get_current_task_btf()->fs->root.dentry);
	entry->moves = moves_read(bpf_get_current_task_btf());

	const __u32 *deaths = folder_deaths_of(entry->inode);
	entry->deaths = deaths ? *deaths : 0;
	loads_order();

	/* No table has the id 0. */
	const struct table_header *header = locks_read() == locks ? table_header(table) : NULL;
	entry->table_id = header ? header->id : 0;
	__sync_fetch_and_add(&entry->sequence, 1);
	return 0;
}

__noinline __u32 path_walk(__u32 table, __u32 how, __u64 mount, __u64 dentry, __u64 self)
{
	struct matcher m;
	struct walk w = { .mount = mount,
			  .dentry = dentry,
			  .self = self,
			  .reading = { .table = table, .stop = CELL_INERT } };

	if (mount_namespace(mount) == MNT_NS_INTERNAL)
		return PLACE_INTERNAL;

	if (!matcher_open(&m, table))
		return 0;
	w.start = match_start(&m, how);
	climb_root(&w.climb);
	bpf_loop(WALK_STEPS, walk_step, &w, 0);

	if (w.phase != PHASE_DONE || !w.reading.cursor)
		return 0;
	if (w.end != RUNG_ROOT && !(w.end == RUNG_TOP && how & WALK_ANY_ROOT && mount_namespace(w.mount)))
		return 0;

	__u32 place = (w.reading.cursor & ~PLACE_FLAGS) | PLACE_FOUND | walk_closed(w.dentry);
	if (how & WALK_KEEP)
		folder_keep(w.reading.table, w.mount, w.dentry, place, w.locks);
	return place;
}

/* A new folder can be given the very dentry and inode addresses of one that was removed. */
SEC("lsm/inode_free_security")
int BPF_PROG(on_folder_free, struct inode *inode)
{
	__u32 *deaths = S_ISDIR(inode->i_mode) ? folder_deaths_of(address_of(inode)) : NULL;

	if (deaths)
		__sync_fetch_and_add(deaths, 1);
	return 0;
}
