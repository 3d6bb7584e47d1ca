// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Times, extended attributes and ACLs. Their hooks give a dentry but no mount, and so no path.
 *
 * A change is allowed if the file has a writable name in the task's mount namespace. The working folder's
 * mount is nearly always the one, so it is tried before the file system's list of mounts.
 */
#include "bpf/disk.h"
#include "bpf/file.h"

#define ATTR_SIZE (1U << 3)
#define ATTR_TIMES_SET (1U << 16)
#define ATTR_TOUCH (1U << 17)
#define MOUNTS_SEARCHED (1 << 20)

struct mount_search {
	__u64 head;
	__u64 link;
	__u64 namespace;
};

static long mount_step(__u32 index, struct mount_search *search)
{
	search->link = (__u64)PEEK(list_head, search->link, next);
	if (!search->link || search->link == search->head)
		return 1;
	return (__u64)PEEK(mount, HOLDER(mount, mnt_instance, search->link), mnt_ns) == search->namespace;
}

/* The next link in a file system's list of mounts that is in the task's namespace, or 0. */
__noinline __u64 mount_next(__u64 head, __u64 link)
{
	struct mount_search search = { head, link, address_of(bpf_get_current_task_btf()->nsproxy->mnt_ns) };

	bpf_loop(MOUNTS_SEARCHED, mount_step, &search, 0);
	return search.link == head ? 0 : search.link;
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
	}
	if (place & PLACE_CLOSED)
		attempt_guard(attempt);
	return final;
}

struct name_search {
	struct attempt attempt;
	__u64 head;
	__u64 link;
};

static long name_step(__u32 index, struct name_search *search)
{
	struct attempt *attempt = &search->attempt;

	search->link = mount_next(search->head, search->link);
	if (!search->link)
		return 1;

	__u64 mount = HOLDER(mount, mnt_instance, search->link) + OFFSET(mount, mnt);
	__u32 place = path_walk(attempt->table, START_FILE, mount, attempt->dentry, 0);
	return loop_result(name_weigh(attempt, mount, place));
}

INLINE bool is_decided_from_working_folder(struct attempt *attempt, struct dentry *dentry)
{
	struct vfsmount *mount = bpf_get_current_task_btf()->fs->pwd.mnt;
	struct matcher m;

	return address_of(mount->mnt_sb) == address_of(dentry->d_sb) && matcher_open(&m, attempt->table) &&
	       name_weigh(attempt, address_of(mount), path_place(&m, mount, dentry));
}

INLINE int attribute_judge(struct slot *box, enum op op, struct dentry *dentry)
{
	struct super_block *system = dentry->d_sb;
	struct inode *inode = dentry->d_inode;
	struct name_search search;
	struct attempt *attempt = &search.attempt;

	if (!inode)
		return -EACCES;
	/* A pipe, socket or memfd. */
	if (address_of(dentry->d_parent) == address_of(dentry) &&
	    address_of(system->s_root) != address_of(dentry) && (!S_ISREG(inode->i_mode) || !inode->i_nlink))
		return 0;

	opaque_clear(&search);
	attempt->dentry = address_of(dentry);
	attempt->table = sandbox_table(box);
	attempt->op = op;
	attempt->flags = ATTEMPT_LIMIT + opaque_zero;
	attempt->decision.rule = RULE_UNRESOLVED + opaque_zero;
	search.head = address_of(&system->s_mounts);
	search.link = search.head;
	if (!is_decided_from_working_folder(attempt, dentry))
		bpf_loop(4096, name_step, &search, 0);

	if (is_kernel_interface(system->s_magic) || (op == OP_XATTR && is_device(inode->i_mode)) ||
	    file_guard(inode) > (op == OP_TIMES && S_ISDIR(inode->i_mode) ? GUARD_FIXED : 0))
		attempt_guard(attempt);
	else if (!attempt_is_allowed(attempt) && op == OP_TIMES &&
		 stdio_holds(address_of(inode), FMODE_WRITE))
		return 0;
	if (attempt_is_allowed(attempt) && change_is_known(box, dentry))
		attempt->flags |= ATTEMPT_KNOWN;
	return attempt_settle(box, attempt) ? -EACCES : 0;
}

/* overlayfs repeats each of these calls on a layer. */
INLINE int xattr_hook(struct dentry *dentry)
{
	struct slot *box = sandbox_current();

	if (!box || creds_are_borrowed())
		return 0;
	return sandbox_answer(box, attribute_judge(box, OP_XATTR, dentry));
}

/* Mode, owner and size have been judged by their own hooks. */
INLINE int setattr_hook(struct dentry *dentry, struct iattr *attributes)
{
	struct slot *box = sandbox_current();

	if (!box || creds_are_borrowed())
		return 0;
	if (attributes->ia_valid & (ATTR_TIMES_SET | ATTR_TOUCH))
		return sandbox_answer(box, attribute_judge(box, OP_TIMES, dentry));
	if (attributes->ia_valid & ATTR_SIZE)
		return sandbox_answer(box, disk_resize(box, address_of(dentry), attributes->ia_size));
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
int BPF_PROG(on_setxattr, void *idmap, struct dentry *dentry)
{
	return xattr_hook(dentry);
}

SEC("lsm/inode_removexattr")
int BPF_PROG(on_removexattr, void *idmap, struct dentry *dentry)
{
	return xattr_hook(dentry);
}

SEC("lsm/inode_set_acl")
int BPF_PROG(on_set_acl, void *idmap, struct dentry *dentry)
{
	return xattr_hook(dentry);
}

SEC("lsm/inode_remove_acl")
int BPF_PROG(on_remove_acl, void *idmap, struct dentry *dentry)
{
	return xattr_hook(dentry);
}
