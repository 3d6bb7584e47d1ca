// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making, removing and changing files, where the hook gives a path. */
#include "bpf/disk.h"
#include "bpf/file.h"

/* LOOKUP_REVAL is 0x20. No open uses 0x80, so it is safe to take that bit as a later kernel's name for it. */
#define LOOKUP_AGAIN 0xa0U

#define IOCTL_WRITES(command) ((command) >> 30 & 1)
#define IOCTL_FAMILY(command) ((command) >> 8 & 0xff)
#define IOCTL_FIEMAP 0xc020660bU
#define IOCTL_EXT4_MIGRATE 0x6609U

INLINE bool op_makes_name(enum op op)
{
	return op == OP_CREATE || op == OP_MKDIR || op == OP_MKNOD || op == OP_SYMLINK;
}

/* Whoever ran such a program later, outside, would act as the sandbox's user. */
INLINE bool mode_lends_identity(__u32 mode)
{
	return S_ISREG(mode) && (mode & S_ISUID || (mode & S_ISGID && mode & S_IXGRP));
}

/*
 * open(O_CREAT) asks to create a name that is merely not cached, and drops the refusal if the file then turns
 * out to exist. So the first refusal is a silent ESTALE: the kernel tries once more only if it mattered.
 */
INLINE bool creation_is_tentative(void)
{
	struct nameidata *lookup = bpf_get_current_task_btf()->nameidata;

	return address_of(lookup) && !(lookup->flags & LOOKUP_AGAIN);
}

/* `mode` is what the file is to be given, if anything. */
INLINE int change_judge(struct slot *box, enum op op, struct vfsmount *mount, struct dentry *dentry,
			__u32 mode)
{
	struct attempt attempt = { .mount = address_of(mount),
				   .dentry = address_of(dentry),
				   .table = sandbox_table(box),
				   .op = op };
	int refusal = -EACCES;
	struct matcher m;

	if (!matcher_open(&m, attempt.table))
		return refusal;

	__u32 place = file_place(box, &m, mount, dentry);
	const struct ruling *ruling = change_decide(box, &attempt, &m, place, dentry);
	__u64 inode = address_of(dentry->d_inode);

	if (op == OP_TRUNCATE && !attempt_is_allowed(&attempt) &&
	    (stdio_holds(inode, FMODE_WRITE) || dentry->d_sb->s_magic == PROC_SUPER_MAGIC))
		return 0; /* the open was judged, and truncating under /proc does nothing */

	if (is_device(mode) ||
	    (ruling && !op_makes_name(op) && op != OP_TRUNCATE && is_device(dentry_mode(dentry)))) {
		/* /dev/null may be written, but not removed or given away. */
		if (!terminal_is_own(attempt.dentry))
			attempt_guard(&attempt);
		else
			attempt_decide(&attempt, OUTCOME_ALLOW, RULE_OWN);
	} else if (ruling && attempt_is_allowed(&attempt) && mode_lends_identity(mode)) {
		attempt.flags |= ATTEMPT_FIRM;
		attempt_decide(&attempt, OUTCOME_QUIET, RULE_GUARD);
	} else if (op == OP_SYMLINK && ruling && attempt_is_allowed(&attempt) &&
		   !symlink_is_harmless(&m, place, mount, dentry)) {
		attempt_decide(&attempt, OUTCOME_DENY, RULE_MOVE);
	}

	bool goes_ahead = attempt_is_allowed(&attempt) ||
			  (match_header(&m)->mode == MODE_AUDIT && !(attempt.flags & ATTEMPT_FIRM));
	if (goes_ahead && op_makes_name(op) && !name_fits(box, match_header(&m), attempt.dentry)) {
		attempt_limit(&attempt, RULE_FILES);
		refusal = -ENOSPC;
		goes_ahead = false;
	}
	if (!goes_ahead && op == OP_CREATE && creation_is_tentative())
		return -ESTALE;
	if (attempt_is_allowed(&attempt) && match_header(&m)->audit == AUDIT_DENIALS)
		return 0;
	if (attempt_is_allowed(&attempt) && change_is_known(box, dentry) && !op_makes_name(op) &&
	    op != OP_UNLINK && op != OP_RMDIR)
		attempt.flags |= ATTEMPT_KNOWN;
	return attempt_settle(box, &attempt) ? refusal : 0;
}

INLINE int change_hook(enum op op, struct vfsmount *mount, struct dentry *dentry, __u32 mode)
{
	struct slot *box = sandbox_current();

	return box ? sandbox_answer(box, change_judge(box, op, mount, dentry, mode)) : 0;
}

SEC("lsm/path_mknod")
int BPF_PROG(on_mknod, const struct path *dir, struct dentry *dentry, unsigned short mode)
{
	/* open passes S_IFREG or no type at all. */
	__u32 whole = mode & S_IFMT ? mode : mode | S_IFREG;

	return change_hook(S_ISREG(whole) ? OP_CREATE : OP_MKNOD, dir->mnt, dentry, whole);
}

SEC("lsm/path_mkdir")
int BPF_PROG(on_mkdir, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_MKDIR, dir->mnt, dentry, 0);
}

SEC("lsm/path_symlink")
int BPF_PROG(on_symlink, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_SYMLINK, dir->mnt, dentry, 0);
}

SEC("lsm/path_unlink")
int BPF_PROG(on_unlink, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_UNLINK, dir->mnt, dentry, 0);
}

SEC("lsm/path_rmdir")
int BPF_PROG(on_rmdir, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_RMDIR, dir->mnt, dentry, 0);
}

SEC("lsm/path_truncate")
int BPF_PROG(on_truncate, const struct path *path)
{
	return change_hook(OP_TRUNCATE, path->mnt, path->dentry, 0);
}

SEC("lsm/file_truncate")
int BPF_PROG(on_file_truncate, struct file *file)
{
	return change_hook(OP_TRUNCATE, file->f_path.mnt, file->f_path.dentry, 0);
}

SEC("lsm/path_chmod")
int BPF_PROG(on_chmod, const struct path *path, unsigned short mode)
{
	__u32 kind = S_ISREG(dentry_mode(path->dentry)) ? S_IFREG : 0;

	return change_hook(OP_CHMOD, path->mnt, path->dentry, kind | (mode & ~S_IFMT));
}

SEC("lsm/path_chown")
int BPF_PROG(on_chown, const struct path *path)
{
	return change_hook(OP_CHOWN, path->mnt, path->dentry, 0);
}

/* Flags, snapshots, encryption and verity are all set through a descriptor that may be open only to read. */
INLINE bool ioctl_changes_file(struct file *file, __u32 command)
{
	__u32 kind = file->f_inode->i_mode;

	if (file->f_mode & FMODE_WRITE || !(S_ISREG(kind) || S_ISDIR(kind)))
		return false;
	return command == IOCTL_EXT4_MIGRATE ||
	       (IOCTL_WRITES(command) && IOCTL_FAMILY(command) != 'T' && command != IOCTL_FIEMAP);
}

INLINE int ioctl_hook(struct file *file, __u32 command)
{
	if (!ioctl_changes_file(file, command))
		return 0;
	return change_hook(OP_IOCTL, file->f_path.mnt, file->f_path.dentry, 0);
}

SEC("lsm/file_ioctl")
int BPF_PROG(on_ioctl, struct file *file, unsigned int command)
{
	return ioctl_hook(file, command);
}

SEC("lsm/file_ioctl_compat")
int BPF_PROG(on_ioctl_compat, struct file *file, unsigned int command)
{
	return ioctl_hook(file, command);
}
