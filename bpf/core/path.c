// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Walks a path through the automaton with no buffer, and fills the folder cache. */
#include "bpf/core/path.h"

#include "bpf/core/climb.h"
#include "bpf/core/guarded.h"

/* As many as the stack allows. */
#define KEPT 8

#define PIECE 8
#define NAME_PIECES 512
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

/* A dentry's name is aligned and padded to a word, as an abstract socket's is not. */
INLINE bool piece_read(__u64 *ret_bytes, __u64 name, __u64 length)
{
	__u64 copy = 0;

	if (kernel_casts && !(name % PIECE)) {
		*ret_bytes = kernel_read(name, PIECE);
		return true;
	}
	barrier_var(length);
	if (length > PIECE)
		length = PIECE;
	if (bpf_probe_read_kernel(&copy, length, (void *)name) < 0)
		return false;
	*ret_bytes = copy;
	return true;
}

/* The first `length` bytes of a piece, with "@" for NUL. The rest are 0, and so end a loop over them. */
INLINE __u64 piece_trim(__u64 bytes, __u64 length)
{
	const __u64 lows = 0x7f7f7f7f7f7f7f7fULL;

	bytes |= ~(((bytes & lows) + lows) | bytes | lows) >> 1;
	return length < PIECE ? bytes & ((1ULL << 8 * length) - 1) : bytes;
}

/* A state's cells. Every state of a table that has been checked has room for all its edges. */
INLINE const __u32 *state_cells(const __u32 *cells, const volatile struct reading *r, __u32 cursor)
{
	__u64 at = r->table % TABLE_MAX_CELLS + (cursor >> CELL_VALUE_SHIFT);

	barrier_var(at);
	if (at > TABLE_MAX_CELLS - STATE_SPAN)
		return NULL;
	/* Else clang adds before the test, and the verifier knows no bound for the sum. */
	barrier_var(at);
	return cells + at;
}

/*
 * As match_step for each byte, or 0. Under a pattern that begins with a star most bytes leave the state as it
 * is, and then its cells need not be found again. What is seldom needed stays in `r`, to spare the stack.
 */
INLINE __u32 piece_match(const __u32 *cells, const volatile struct reading *r, __u64 bytes)
{
	__u32 cursor = r->cursor;
	const __u32 *own = state_cells(cells, r, cursor);

	if (!own)
		return 0;
#pragma unroll
	for (int i = 0; i < PIECE; i++, bytes >>= 8) {
		__u64 byte = bytes & 0xff;

		if (!byte)
			break;

		__u32 next = own[1 + byte];
		if ((next & CELL_LABEL_MASK) != byte) {
			next = own[0];
			if (next == cursor && !(next & CELL_DEFER))
				continue;
		}
		cursor = next & CELL_DEFER ? match_direct(&(struct matcher){ cells, r->table }, next, byte)
					   : next;
		if (cursor & r->stop)
			break;
		own = state_cells(cells, r, cursor);
		if (!own)
			return 0;
	}
	return cursor;
}

/* Returns 1 when the name is done. */
__noinline int name_advance(struct reading *r)
{
	if (!r)
		return 1;

	struct matcher m;
	__u64 bytes;

	if (!matcher_open(&m, r->table) || !piece_read(&bytes, r->name, r->left)) {
		r->cursor = 0;
		r->left = 0;
		return 1;
	}

	/* Read afresh, or the verifier would follow each length apart. */
	volatile struct reading *afresh = r;
	__u32 cursor = piece_match(m.cells, r, piece_trim(bytes, afresh->left));
	__u32 left = afresh->left;

	r->name += PIECE;
	r->cursor = cursor;
	r->left = !cursor || cursor & afresh->stop || left <= PIECE ? 0 : left - PIECE;
	return !r->left;
}

static long name_step(__u32 index, struct reading *r)
{
	return loop_result(name_advance(r));
}

__noinline __u32 name_match(__u32 table, __u32 cursor, __u64 name, __u32 length, __u32 stop)
{
	struct reading r = { .name = name, .left = length, .cursor = cursor, .table = table, .stop = stop };

	/* Most names end within two pieces. */
	for (int i = 0; i < 2; i++)
		if (name_advance(&r))
			return r.cursor;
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
	__u64 sum; /* of the chain's dentries and their sequence counts: a survey adds, and a check takes away
		    */
	__u32 folder; /* the cursor before the last name */
	__u16 how;
	__u16 met;
	__u16 unread;
	__u8 at_hand;
	__u8 phase;
	__u8 end; /* the enum climbed that ended the survey */
	__u8 tries;
	__u8 torn;
};

INLINE void walk_climb_again(struct walk *w, enum phase phase)
{
	climb_start(&w->climb, w->mount, w->dentry);
	w->met = 0;
	w->phase = phase;
}

INLINE void walk_climb(struct walk *w)
{
	__u64 dentry = w->climb.dentry;
	__u32 sequence = PEEK(dentry, dentry, d_seq.seqcount.sequence);

	loads_order();
	w->torn |= sequence & 1;

	__u64 term = climb_term(w->met, w->climb.mount, dentry, sequence);
	if (w->phase != PHASE_FETCH)
		w->sum += w->phase == PHASE_SURVEY ? term : -term;

	enum climbed climbed = climb_step(&w->climb);
	if (climbed == CLIMBED_MOUNT)
		return;
	if (climbed == CLIMBED_NAME) {
		__u64 at = w->met++;

		barrier_var(at);
		w->kept[at & (KEPT - 1)] = dentry;
		w->torn |= w->met >> 15; /* deeper than can be counted */
		if (w->phase != PHASE_FETCH || w->met != w->unread)
			return;
	} else if (w->phase == PHASE_SURVEY) {
		w->end = climbed;
		w->unread = w->met;
	} else {
		bool whole = w->phase == PHASE_CHECK && !w->torn && !w->sum;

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

	w->folder = r->cursor;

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
	if (!w->unread) {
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
		struct matcher m;

		if (++w->tries > WALK_TRIES || !matcher_open(&m, w->reading.table))
			return 1;
		w->torn = 0;
		w->sum = 0;
		w->reading.cursor = match_start(&m, w->how);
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
	if (!w->reading.left)
		return loop_result(walk_advance(w));
	name_advance(&w->reading);
	return 0;
}

INLINE __u32 closed_flag(__u64 dentry)
{
	return name_guard(dentry) == GUARD_CLOSED ? PLACE_CLOSED : 0;
}

INLINE long mount_namespace(__u64 vfsmount)
{
	return (long)PEEK(mount, HOLDER(mount, mnt, vfsmount), mnt_ns);
}

/*
 * Puts the folder of a walk's file in the cache. An unmount changes `event` before the tree, so only
 * mount_lock, as it was before the walk, can vouch for the place.
 */
__noinline int folder_keep(const struct walk *w, __u64 dentry, __u32 closed)
{
	/* A file system that revalidates can give an inode a new name with no rename on this host. */
	if (!kernel_has(FOLDER_CACHE) || !w || w->locks & 1 || dentry == w->dentry ||
	    w->dentry == (__u64)PEEK(vfsmount, w->mount, mnt_root) ||
	    PEEK(dentry, dentry, d_flags) & DCACHE_OP_REVALIDATE)
		return 0;

	struct caches *caches = caches_find();
	if (!caches)
		return 0;

	struct folder *entry = folder_entry(caches, w->reading.table, w->mount, dentry);
	__u32 sequence = entry->sequence & ~1U;
	if (__sync_val_compare_and_swap(&entry->sequence, sequence, sequence + 1) != sequence)
		return 0;
	entry->place = (w->folder & ~PLACE_FLAGS) | PLACE_FOUND | closed;
	entry->mount = w->mount;
	entry->dentry = dentry;
	entry->chain =
		w->sum - climb_term(0, w->mount, w->dentry, PEEK(dentry, w->dentry, d_seq.seqcount.sequence));
	entry->inode = (__u64)PEEK(dentry, dentry, d_inode);
	entry->root = address_of(task_current()->fs->root.dentry);
	entry->moves = moves_read(task_current());
	entry->frees = *inode_frees_of(caches, entry->inode, true);
	loads_order();

	/* No table has the id 0. */
	const struct table_header *header = locks_read() == w->locks ? table_header(w->reading.table) : NULL;
	entry->table_id = header ? header->id : 0;
	loads_order();
	__sync_fetch_and_add(&entry->sequence, 1);
	return 0;
}

INLINE bool walk_has_arrived(const struct walk *w)
{
	if (w->phase != PHASE_DONE || !w->reading.cursor)
		return false;
	return w->end == CLIMBED_ROOT ||
	       (w->end == CLIMBED_TOP && w->how & WALK_ANY_ROOT && mount_namespace(w->mount));
}

__noinline __u32 path_walk(__u32 table, __u32 how, __u64 mount, __u64 dentry, __u64 self)
{
	struct walk w = { .mount = mount,
			  .dentry = dentry,
			  .self = self,
			  .how = how,
			  .reading = { .left = opaque_zero, .table = table, .stop = CELL_INERT } };

	if (mount_namespace(mount) == MNT_NS_INTERNAL)
		return PLACE_INTERNAL;
	climb_root(&w.climb);
	bpf_loop(WALK_STEPS, walk_step, &w, 0);
	if (!walk_has_arrived(&w))
		return 0;

	/* Each of cordon's folders is listed, so two steps up are enough to tell. */
	__u64 folder = (__u64)PEEK(dentry, dentry, d_parent);
	__u32 closed = closed_flag(folder) ?: closed_flag((__u64)PEEK(dentry, folder, d_parent));
	if (how & WALK_KEEP)
		folder_keep(&w, folder, closed);
	return (w.reading.cursor & ~PLACE_FLAGS) | PLACE_FOUND | closed;
}
