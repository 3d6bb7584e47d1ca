// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Counts the bytes and names that a sandbox adds, for `disk` and `files`. cgroups cannot.
 *
 * No hook gives a write's length, so each write is charged afterwards, by how much its file grew: at the
 * thread's next write, at a close, or when the thread ends. The daemon attaches these programs only while a
 * sandbox needs them, since they run for every read and write on the host.
 */
#include "bpf/disk.h"

#include "bpf/socket.h"

#define MAY_WRITE 0x2
#define FALLOCATE_FREES 0x0a /* FALLOC_FL_PUNCH_HOLE and FALLOC_FL_COLLAPSE_RANGE */

INLINE __s64 inode_bytes(__u64 inode)
{
	__s64 size = PEEK(inode, inode, i_size);
	__s64 allocated = (__s64)(PEEK(inode, inode, i_blocks) << 9);

	return size > allocated ? size : allocated;
}

INLINE struct slot *growth_owner(const struct growth *growth)
{
	__u32 index = growth->slot;
	struct slot *box = bpf_map_lookup_elem(&slots, &index);

	return box && box->serial == growth->serial ? box : NULL;
}

INLINE void growth_charge(struct growth *growth, __s64 bytes)
{
	struct slot *box = growth_owner(growth);
	__s64 added = bytes > growth->base_bytes ? bytes - growth->base_bytes : 0;

	if (box)
		__sync_fetch_and_add(&box->disk_bytes,
				     added - __sync_lock_test_and_set(&growth->charged_bytes, added));
}

/* The inode may have been freed since its address was noted, which at worst finds nothing. */
__noinline int disk_settle(__u64 inode)
{
	struct file_id id = file_id_of(inode);
	struct growth *growth = bpf_map_lookup_elem(&growths, &id);

	if (growth && growth->inode == inode)
		growth_charge(growth, inode_bytes(inode));
	return 0;
}

/* The sandbox's account for a file, opened at the file's present size. NULL when the map is full. */
INLINE struct growth *growth_open(const struct slot *box, __u64 inode)
{
	struct file_id id = file_id_of(inode);
	struct growth *growth = bpf_map_lookup_elem(&growths, &id);

	if (!growth || growth->serial != box->serial) {
		struct growth fresh = { .slot = box->index,
					.serial = box->serial,
					.base_bytes = inode_bytes(inode) };

		if (growth)
			growth_charge(growth, fresh.base_bytes);
		bpf_map_update_elem(&growths, &id, &fresh, growth ? BPF_ANY : BPF_NOEXIST);
		growth = bpf_map_lookup_elem(&growths, &id);
	}
	if (growth)
		growth->inode = inode;
	return growth;
}

INLINE struct errand *errand_find(void)
{
	__u32 thread = bpf_get_current_task_btf()->pid;

	return bpf_map_lookup_elem(&errands, &thread);
}

INLINE struct errand *errand_open(void)
{
	__u32 thread = bpf_get_current_task_btf()->pid;
	struct errand *errand = errand_find();

	if (errand)
		return errand;
	bpf_map_update_elem(&errands, &thread, &(struct errand){ 0 }, BPF_NOEXIST);
	return errand_find();
}

__noinline int disk_errand_end(void)
{
	__u32 thread = bpf_get_current_task_btf()->pid;
	struct errand *errand = errand_find();

	if (!errand)
		return 0;
	disk_settle(errand->inode);
	return bpf_map_delete_elem(&errands, &thread) != 0;
}

__noinline int disk_expect_name(__u64 dentry)
{
	struct errand *errand = errand_open();

	if (errand)
		errand->dentry = dentry;
	return 0;
}

INLINE __u64 disk_limit(const struct slot *box)
{
	const struct table_header *header = table_header(sandbox_table(box));

	return header ? header->disk_bytes : 0;
}

/* Lets a thread change a file's size, if at least `ahead_bytes` more would fit. Returns 1 if not. */
__noinline int disk_is_full(struct slot *box, __u64 inode, __s64 ahead_bytes)
{
	struct errand *errand = errand_open();

	if (!box || !errand)
		return 1;
	if (errand->inode && errand->inode != inode)
		disk_settle(errand->inode);
	if (errand->ahead_bytes > ahead_bytes)
		ahead_bytes = errand->ahead_bytes;
	errand->inode = inode;
	errand->ahead_bytes = 0;

	struct growth *growth = growth_open(box, inode);
	if (!growth)
		return 1;
	growth_charge(growth, inode_bytes(inode));
	return ahead_bytes > 0 && ahead_bytes > (__s64)disk_limit(box) - box->disk_bytes;
}

INLINE int disk_refuse(struct slot *box, enum op op, __u64 mount, __u64 dentry)
{
	struct attempt attempt = { .mount = mount, .dentry = dentry, .table = sandbox_table(box), .op = op };

	attempt_limit(&attempt, RULE_DISK);
	attempt_settle(box, &attempt);
	return -ENOSPC;
}

/* A memfd counts toward memory instead. */
INLINE bool is_on_disk(__u64 dentry)
{
	return S_ISREG(PEEK(dentry, dentry, d_inode, i_mode)) &&
	       (__u64)PEEK(dentry, dentry, d_parent) != dentry &&
	       PEEK(dentry, dentry, d_sb, s_magic) != PROC_SUPER_MAGIC;
}

__noinline int disk_resize(struct slot *box, __u64 dentry, __s64 size)
{
	__u64 inode = (__u64)PEEK(dentry, dentry, d_inode);

	if (!box || !disk_limit(box) || !is_on_disk(dentry))
		return 0;
	return disk_is_full(box, inode, size - inode_bytes(inode)) ? disk_refuse(box, OP_TRUNCATE, 0, dentry)
								   : 0;
}

SEC("lsm/file_permission")
int BPF_PROG(demand_write, struct file *file, int mask)
{
	struct slot *box = mask & MAY_WRITE ? sandbox_current() : NULL;

	if (!box || creds_are_borrowed())
		return 0;
	/* On Linux 6.1, sendfile and splice reach a socket with no other hook on the way. */
	if (S_ISSOCK(file->f_inode->i_mode)) {
		__u64 sock = (__u64)PEEK(socket, address_of(file->private_data), sk);

		return hook_result(unix_stream_judge(box, sock) ?: spliced_judge(box, sock));
	}

	__u64 dentry = address_of(file->f_path.dentry);
	if (!disk_limit(box) || !S_ISREG(file->f_inode->i_mode) ||
	    (address_of(file->f_path.mnt->mnt_root) != dentry && !is_on_disk(dentry)) ||
	    !disk_is_full(box, address_of(file->f_inode), 1))
		return 0;
	return disk_refuse(box, OP_WRITE, address_of(file->f_path.mnt), dentry);
}

/* One fallocate could fill a disk, and with FALLOC_FL_KEEP_SIZE no rlimit bounds it. */
SEC("fentry/vfs_fallocate")
int BPF_PROG(demand_fallocate, struct file *file, int mode, long long offset, long long length)
{
	struct slot *box = sandbox_current();
	struct errand *errand =
		box && !(mode & FALLOCATE_FREES) && !creds_are_borrowed() ? errand_open() : NULL;

	if (errand && is_on_disk(address_of(file->f_path.dentry))) {
		__s64 beyond = offset + length - inode_bytes(address_of(file->f_inode));

		errand->ahead_bytes = beyond < length ? beyond : length;
	}
	return 0;
}

SEC("lsm/file_free_security")
int BPF_PROG(demand_close, struct file *file)
{
	if (file->f_mode & FMODE_WRITE)
		disk_settle(address_of(file->f_inode));
	return 0;
}

SEC("lsm/d_instantiate")
int BPF_PROG(demand_name, struct dentry *dentry, struct inode *inode)
{
	struct slot *box = sandbox_current();
	struct errand *errand = box ? errand_find() : NULL;

	if (!errand || errand->dentry != address_of(dentry))
		return 0;
	errand->dentry = 0;
	/* A dentry that is not yet hashed is being looked up, and this file was there before. */
	if (!address_of(dentry->d_hash.pprev) && inode->i_size)
		return 0;

	struct growth *growth = growth_open(box, address_of(inode));
	if (growth)
		__sync_fetch_and_add(&growth->names, 1);
	__sync_fetch_and_add(&box->files, 1);
	return 0;
}

SEC("lsm/inode_free_security")
int BPF_PROG(demand_refund, struct inode *inode)
{
	if (inode->i_nlink)
		return 0;

	struct file_id id = file_id_of(address_of(inode));
	struct growth *growth = bpf_map_lookup_elem(&growths, &id);
	if (!growth)
		return 0;

	struct slot *box = growth_owner(growth);
	if (box)
		__sync_fetch_and_add(&box->files, -growth->names);
	growth_charge(growth, 0);
	bpf_map_delete_elem(&growths, &id);
	return 0;
}
