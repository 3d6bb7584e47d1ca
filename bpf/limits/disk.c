// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Counts the bytes and names that a sandbox adds, for `disk` and `files`. cgroups cannot.
 *
 * A write can fail or fall short, so it is charged afterwards, by how much its file grew: at the thread's
 * next write, at a close, or when the thread ends. The daemon attaches these programs only while a sandbox
 * needs them, since they run for every read and write on the host.
 */
#include "bpf/limits/disk.h"

#include "bpf/core/digest.h"
#include "bpf/core/path.h"
#include "bpf/limits/writer.h"
#include "bpf/net/socket.h"
#include "bpf/net/unix.h"

#define MAY_WRITE 0x2

/* What file systems spend on an inode and its entry in a folder, and on an extended attribute's name. */
#define NAME_BYTES 512
#define XATTR_BYTES 320
/* A shorter symlink fits in its inode. */
#define SYMLINK_INLINE_BYTES 60
#define UNKNOWN_BYTES (1LL << 50)

INLINE bool is_past_limit(const struct slot *box, __s64 more_bytes)
{
	__s64 limit = (__s64)disk_limit(box);

	return limit && more_bytes > 0 && more_bytes > limit - box->disk_bytes;
}

INLINE unsigned long inode_magic(__u64 inode)
{
	return PEEK(inode, inode, i_sb, s_magic);
}

/*
 * overlayfs repeats a write on its upper layer, and copies files up to it, so that is where its data is
 * counted. FUSE may pass a write through to another file, but need not, so its data is counted at the top.
 */
INLINE bool is_counted_elsewhere(const struct disk_thread *thread, __u64 inode)
{
	return inode_magic(inode) == OVERLAYFS_SUPER_MAGIC ||
	       (creds_are_borrowed() && inode_magic(thread->inode) == FUSE_SUPER_MAGIC &&
		thread->inode != inode);
}

/* Lets a thread make a file grow, if at least `ahead_bytes` more would fit. Returns 1 if not. */
__noinline int disk_is_full(struct slot *box, __u64 inode, __s64 ahead_bytes)
{
	struct disk_thread *thread = thread_get(box);

	if (!box || !thread)
		return 1;

	__s64 reach_bytes = thread->reach_bytes ?: UNKNOWN_BYTES;
	if (thread->ahead_bytes > ahead_bytes)
		ahead_bytes = thread->ahead_bytes;
	thread->ahead_bytes = 0;
	thread->reach_bytes = 0;
	thread_settle(thread);
	if (is_counted_elsewhere(thread, inode))
		return is_past_limit(box, ahead_bytes);

	struct account *account = account_get(box, inode);
	thread->inode = inode;
	thread->uses_spare = !account;
	if (!account) {
		account = &thread->spare;
		account->base_bytes = inode_bytes(inode);
		account->written_bytes = account->base_bytes ? 0 : BLOCK_BYTES;
		account->data_bytes = 0;
	}
	account_settle(account, inode);
	if (is_past_limit(box, ahead_bytes))
		return 1;
	if (account->written_bytes < UNKNOWN_BYTES)
		__sync_fetch_and_add(&account->written_bytes,
				     reach_bytes < UNKNOWN_BYTES ? reach_bytes : UNKNOWN_BYTES);
	return 0;
}

__noinline int disk_resize(struct slot *box, __u64 dentry, __s64 size)
{
	if (!box || !disk_limit(box) || !is_on_disk(dentry))
		return 0;

	__u64 inode = (__u64)PEEK(dentry, dentry, d_inode);
	__s64 more_bytes = size - inode_bytes(inode);
	struct disk_thread *thread = thread_get(box);
	if (thread)
		thread->reach_bytes = more_bytes > 0 ? more_bytes : 1;
	return disk_is_full(box, inode, more_bytes);
}

__noinline int name_limit(struct slot *box, __u64 dentry, __u32 op)
{
	const struct table_header *header = box ? table_header(sandbox_table(box)) : NULL;
	struct disk_thread *thread = thread_get(box);

	if (!box || !header || !thread || (header->files && box->files >= header->files))
		return header && header->files ? RULE_FILES : RULE_DISK;
	thread_settle(thread);
	if (is_past_limit(box, 1))
		return RULE_DISK;
	thread->dentry = dentry;
	thread->may_exist = op == OP_CREATE;
	return 0;
}

__noinline __u64 xattr_key(__u64 account, __u64 name)
{
	return string_digest(account, name);
}

/* A call that would shrink or remove an attribute can still fail, so only the file's deletion refunds one. */
__noinline int disk_xattr(struct slot *box, __u64 dentry, __u64 name, __u64 bytes)
{
	struct account *account = box ? account_get(box, (__u64)PEEK(dentry, dentry, d_inode)) : NULL;
	__u64 key = account ? xattr_key((__u64)account->serial << 32 | account->id, name) : 0;
	const __u64 *charged = account ? held_find(&xattr_sizes, &key) : NULL;

	bytes += XATTR_BYTES;

	__s64 more_bytes = (__s64)(bytes - (charged ? *charged : 0));
	if (!box || more_bytes <= 0)
		return 0;
	if (is_past_limit(box, more_bytes))
		return 1;
	__sync_fetch_and_add(&box->disk_bytes, more_bytes);
	if (account) {
		__sync_fetch_and_add(&account->fixed_bytes, more_bytes);
		held_remove(&xattr_sizes, &key);
		held_add(&xattr_sizes, &key, &bytes);
	}
	return 0;
}

/* A function of its own, so that its frame is off the stack while a unix socket's path is walked. */
static __noinline int write_judge(struct slot *box, struct file *file)
{
	__u64 dentry = address_of(file->f_path.dentry);
	if (!disk_limit(box) || !S_ISREG(file->f_inode->i_mode) ||
	    (address_of(file->f_path.mnt->mnt_root) != dentry && !is_on_disk(dentry)) ||
	    !disk_is_full(box, address_of(file->f_inode), 1))
		return 0;
	return disk_refuse(box, OP_WRITE, address_of(file->f_path.mnt), dentry);
}

SEC("lsm/file_permission")
int BPF_PROG(opt_write, struct file *file, int mask)
{
	struct slot *box = mask & MAY_WRITE ? sandbox_current() : NULL;

	if (!box)
		return 0;
	file = UNTRUSTED(file, file);
	/* On Linux 6.1, sendfile and splice reach a socket with no other hook on the way. */
	if (S_ISSOCK(file->f_inode->i_mode)) {
		__u64 sock = (__u64)PEEK(socket, address_of(file->private_data), sk);

		return hook_result(unix_stream_judge(box, sock) ?: spliced_judge(box, sock));
	}

	return hook_result(write_judge(box, file));
}

SEC("lsm/file_free_security")
int BPF_PROG(opt_close, struct file *file)
{
	__u64 inode = address_of(file->f_inode);

	if (!(file->f_mode & FMODE_WRITE))
		return 0;

	struct disk_thread *thread = thread_find();
	if (thread && thread->inode == inode) {
		thread_settle(thread);
		thread->inode = 0;
	}

	struct account *account = account_find(inode);
	if (account)
		account_settle(account, inode);
	return 0;
}

/* tmpfs spends memory on a name, and its size is held exactly. */
INLINE __s64 name_bytes(struct inode *inode)
{
	if (S_ISDIR(inode->i_mode) || (S_ISLNK(inode->i_mode) && inode->i_size >= SYMLINK_INLINE_BYTES))
		return NAME_BYTES + BLOCK_BYTES;
	return S_ISREG(inode->i_mode) && inode->i_sb->s_magic == TMPFS_MAGIC ? 0 : NAME_BYTES;
}

SEC("lsm/d_instantiate")
int BPF_PROG(opt_name, struct dentry *dentry, struct inode *inode)
{
	if (!kernel_has(DISK) || !address_of(inode))
		return 0;
	account_wake(address_of(inode));

	struct slot *box = sandbox_current();
	struct disk_thread *thread = box ? thread_find() : NULL;
	if (!box || !thread || thread->dentry != address_of(dentry))
		return 0;
	thread->dentry = 0;
	/* A dentry that is not yet hashed is being looked up, and this file was there before. */
	if (thread->may_exist && !address_of(UNTRUSTED(dentry, dentry)->d_hash.pprev) && inode->i_size)
		return 0;

	__s64 bytes = name_bytes(inode);
	struct account *account = account_get(box, address_of(inode));
	if (account) {
		__sync_fetch_and_add(&account->names, 1);
		__sync_fetch_and_add(&account->fixed_bytes, bytes);
	}
	__sync_fetch_and_add(&box->files, 1);
	__sync_fetch_and_add(&box->disk_bytes, bytes);
	return 0;
}

/*
 * A file system that revalidates may give each link an inode of its own, whose count of links goes stale.
 * From Linux 6.9, those that can encrypt have the flag on an O_TMPFILE too, but keep one inode.
 */
SEC("lsm/inode_link")
int BPF_PROG(opt_link, struct dentry *old)
{
	if (!(old->d_flags & DCACHE_OP_REVALIDATE))
		return 0;

	__u64 inode = address_of(UNTRUSTED(dentry, old)->d_inode);
	unsigned long magic = inode_magic(inode);
	if (magic == EXT4_SUPER_MAGIC || magic == F2FS_SUPER_MAGIC)
		return 0;

	struct slot *box = sandbox_current();
	if (box && disk_limit(box))
		account_open(box, inode);

	struct account *account = account_find(inode);
	if (account)
		account->aliased = 1;
	return 0;
}

SEC("lsm/inode_free_security")
int BPF_PROG(opt_refund, struct inode *inode)
{
	account_close(address_of(inode));
	return 0;
}
