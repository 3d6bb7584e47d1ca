// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Times, flags, extended attributes and ACLs. Their hooks give a dentry but no mount, and so no path.
 *
 * A change is allowed if the file has a writable name in the task's mount namespace. The working folder's
 * mount is nearly always the one, so it is tried before the file system's list of mounts.
 */
#include "bpf/files/passed.h"
#include "bpf/limits/deletions.h"
#include "bpf/limits/disk.h"

#define ATTR_SIZE (1U << 3)
#define ATTR_TIMES_SET (1U << 16)
#define ATTR_TOUCH (1U << 17)
#define ACL_BASIC_ENTRIES 3 /* these are only a mode */
#define ACL_ENTRY_BYTES 12
#define MOUNTS_SEARCHED (1 << 20)

/* A file system's mounts are a ring of links up to Linux 6.17, and then a chain. 0 begins and ends both. */
__noinline __u64 mount_after(__u64 system, __u64 mount)
{
	if (!kernel_has(MOUNT_LIST))
		return 0;
	if (EXISTS(mount, mnt_next_for_sb))
		return (__u64)(mount ? PEEK(mount, mount, mnt_next_for_sb)
				     : PEEK(super_block___chained, system, s_mounts));

	__u64 head = system + OFFSET(super_block, s_mounts);
	__u64 link = (__u64)PEEK(list_head, mount ? mount + OFFSET(mount, mnt_instance) : head, next);
	return !link || link == head ? 0 : HOLDER(mount, mnt_instance, link);
}

struct mount_search {
	__u64 system;
	__u64 mount;
	__u64 namespace;
};

static long mount_step(__u32 index, struct mount_search *search)
{
	search->mount = mount_after(search->system, search->mount);
	return !search->mount || (__u64)PEEK(mount, search->mount, mnt_ns) == search->namespace;
}

/* The next vfsmount of a file's file system that is in the task's namespace. 0 begins and ends them. */
__noinline __u64 mount_next(__u64 dentry, __u64 vfsmount)
{
	struct mount_search search = { (__u64)PEEK(dentry, dentry, d_sb),
				       vfsmount ? HOLDER(mount, mnt, vfsmount) : opaque_zero,
				       address_of(task_current()->nsproxy->mnt_ns) };

	bpf_loop(MOUNTS_SEARCHED, mount_step, &search, 0);
	return search.mount ? search.mount + OFFSET(mount, mnt) : 0;
}

/* Keeps the best decision so far in the attempt. Returns 1 when no other name could change it. */
__noinline int name_weigh(struct attempt *attempt, __u64 mount, __u32 place)
{
	struct matcher m;

	if (!attempt || !(place & PLACE_FOUND) || !matcher_open(&m, attempt->table))
		return 0;

	struct decision decision = match_ruling(&m, place)->access[ACCESS_WRITE];
	bool final = decision.outcome == OUTCOME_ALLOW || decision.flags & DECISION_EXPLICIT ||
		     place & PLACE_CLOSED;
	if (final || !attempt->mount) {
		attempt->mount = mount;
		attempt->decision = decision;
		attempt->flags = 0;
		decide_supervised(attempt);
	}
	if (place & PLACE_CLOSED)
		attempt_guard(attempt);
	return final;
}

/* `to` is free in an attempt that is no rename, so it holds the mount that is being tried. */
static long name_step(__u32 index, struct attempt *attempt)
{
	attempt->to = mount_next(attempt->dentry, attempt->to);
	if (!attempt->to)
		return 1;

	__u32 place = path_walk(attempt->table, START_FILE, attempt->to, attempt->dentry, 0);
	return loop_result(name_weigh(attempt, attempt->to, place));
}

INLINE bool is_decided_from_working_folder(struct attempt *attempt, struct dentry *dentry)
{
	struct vfsmount *mount = task_current()->fs->pwd.mnt;
	struct matcher m;

	return address_of(mount->mnt_sb) == address_of(dentry->d_sb) && matcher_open(&m, attempt->table) &&
	       name_weigh(attempt, address_of(mount), path_place(&m, mount, dentry));
}

INLINE bool has_passed_from_working_folder(const struct slot *box, __u32 table, struct dentry *dentry)
{
	struct matcher m;

	return matcher_open(&m, table) && !change_fingerprint(box, &m, task_current()->fs->pwd.mnt, dentry);
}

/* `bytes` is the size of an extended attribute that is being set, if `name` is not 0. */
static __noinline int attribute_settle(struct slot *box, struct attempt *attempt, struct dentry *dentry,
				       __u64 name, __u64 bytes)
{
	__u32 mode = dentry_mode(dentry);
	enum op op = attempt->op;

	if ((op != OP_TIMES && is_device(mode)) ||
	    change_guard(attempt->dentry) > (op == OP_TIMES && S_ISDIR(mode) ? GUARD_FIXED : 0))
		attempt_guard(attempt);
	else if (op == OP_XATTR && S_ISREG(mode) && mode & S_ISGID &&
		 attempt->decision.outcome != OUTCOME_TRIP)
		setuid_refuse(attempt); /* an ACL can let the group run it */
	else if (!attempt_is_allowed(attempt) && op == OP_TIMES &&
		 stdio_holds(address_of(dentry->d_inode), FMODE_WRITE))
		return 0;

	const struct table_header *header = table_header(attempt->table);
	if (name && header && header->disk_bytes && attempt_goes_ahead(attempt, header) &&
	    disk_xattr(box, address_of(dentry), name, bytes)) {
		attempt_limit(attempt, RULE_DISK);
		attempt_settle(box, attempt);
		return -ENOSPC;
	}
	if (attempt_is_allowed(attempt) && change_is_known(box, dentry))
		attempt->flags |= ATTEMPT_KNOWN;
	return attempt_settle(box, attempt) ? -EACCES : 0;
}

INLINE int attribute_judge(struct slot *box, enum op op, struct dentry *changed, __u64 name, __u64 bytes)
{
	struct dentry *dentry = UNTRUSTED(dentry, changed);
	struct inode *inode = dentry->d_inode;
	struct attempt attempt;

	if (!inode)
		return -EACCES;
	/* A pipe, socket or memfd. */
	if (address_of(dentry->d_parent) == address_of(dentry) &&
	    address_of(dentry->d_sb->s_root) != address_of(dentry) &&
	    (!S_ISREG(inode->i_mode) || !inode->i_nlink))
		return 0;

	__u32 table = current_table(box);
	if (op == OP_TIMES && has_passed_from_working_folder(box, table, dentry))
		return 0;

	opaque_clear(&attempt);
	attempt.dentry = address_of(dentry);
	attempt.table = table;
	attempt.op = op;
	attempt.flags = ATTEMPT_LIMIT + opaque_zero;
	attempt.decision.rule = RULE_UNRESOLVED + opaque_zero;
	if (!is_decided_from_working_folder(&attempt, dentry))
		bpf_loop(4096, name_step, &attempt, 0);
	attempt.to = 0;
	deletions_heed(box, dentry);
	return attribute_settle(box, &attempt, dentry, name, bytes);
}

/* overlayfs repeats each of these calls on a layer. */
INLINE int attribute_hook(enum op op, struct dentry *dentry, __u64 name, __u64 bytes)
{
	struct slot *box = sandbox_current();

	if (!box || creds_are_borrowed())
		return 0;
	return sandbox_answer(box, attribute_judge(box, op, dentry, name, bytes));
}

static __noinline int resize_refuse(struct slot *box, __u64 dentry)
{
	return disk_refuse(box, OP_TRUNCATE, 0, dentry);
}

/* Mode, owner and size have been judged by their own hooks. */
INLINE int setattr_hook(struct dentry *dentry, struct iattr *attributes)
{
	struct slot *box = sandbox_current();

	if (!box)
		return 0;
	if (attributes->ia_valid & (ATTR_TIMES_SET | ATTR_TOUCH))
		return creds_are_borrowed()
			       ? 0
			       : sandbox_answer(box, attribute_judge(box, OP_TIMES, dentry, 0, 0));
	if (kernel_has(DISK) && attributes->ia_valid & ATTR_SIZE &&
	    disk_resize(box, address_of(dentry), attributes->ia_size))
		return sandbox_answer(box, resize_refuse(box, address_of(dentry)));
	return 0;
}

SEC("lsm/inode_setattr")
int BPF_PROG(on_setattr, struct dentry *dentry, struct iattr *attributes)
{
	return setattr_hook(dentry, attributes);
}

SEC("lsm/inode_setattr")
int BPF_PROG(on_setattr_idmap, void *idmap, struct dentry *dentry, struct iattr *attributes)
{
	return setattr_hook(dentry, attributes);
}

SEC("lsm/inode_setxattr")
int BPF_PROG(on_setxattr, void *idmap, struct dentry *dentry, const char *name, const void *value,
	     unsigned long bytes)
{
	return attribute_hook(OP_XATTR, dentry, address_of(name), bytes);
}

SEC("lsm/inode_removexattr")
int BPF_PROG(on_removexattr, void *idmap, struct dentry *dentry)
{
	return attribute_hook(OP_XATTR, dentry, 0, 0);
}

SEC("lsm/inode_set_acl")
int BPF_PROG(on_set_acl, void *idmap, struct dentry *dentry, const char *name, struct posix_acl *acl)
{
	__u64 entries = kernel_has(DISK) ? PEEK(posix_acl, address_of(acl), a_count) : 0;

	return attribute_hook(OP_XATTR, dentry, entries > ACL_BASIC_ENTRIES ? address_of(name) : 0,
			      entries * ACL_ENTRY_BYTES);
}

SEC("lsm/inode_remove_acl")
int BPF_PROG(on_remove_acl, void *idmap, struct dentry *dentry)
{
	return attribute_hook(OP_XATTR, dentry, 0, 0);
}

/* From Linux 6.17, file_setattr changes flags by a path, with no open and no ioctl. */
SEC("lsm/inode_file_setattr")
int BPF_PROG(on_file_setattr, struct dentry *dentry)
{
	return attribute_hook(OP_IOCTL, dentry, 0, 0);
}
