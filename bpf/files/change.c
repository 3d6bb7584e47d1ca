// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making, removing and changing files, where the hook gives a path. */
#include "bpf/files/passed.h"
#include "bpf/limits/deletions.h"
#include "bpf/limits/disk.h"

/* LOOKUP_REVAL is 0x20. No open uses 0x80, so it is safe to take that bit as a later kernel's name for it. */
#define LOOKUP_AGAIN 0xa0U

#define IOCTL_WRITES(command) ((command) >> 30 & 1)
#define IOCTL_FAMILY(command) ((command) >> 8 & 0xff)
#define IOCTL_FIEMAP 0xc020660bU
#define IOCTL_EXT4_MIGRATE 0x6609U
/* SNAP_CREATE, SUBVOL_CREATE and their second versions: bits of the commands' numbers in btrfs's family. */
#define IOCTL_BTRFS_FAMILY 0x94
#define IOCTL_BTRFS_CREATIONS (1U << 1 | 1U << 14 | 1U << 23 | 1U << 24)

INLINE bool op_makes_name(enum op op)
{
	return op == OP_CREATE || op == OP_MKDIR || op == OP_MKNOD || op == OP_SYMLINK;
}

/* Whether a change is allowed wherever an open for writing is. */
INLINE bool op_follows_open(enum op op, __u32 mode)
{
	return (op == OP_TRUNCATE || op == OP_CHMOD || op == OP_CHOWN) && !(mode & (S_ISUID | S_ISGID));
}

/*
 * open(O_CREAT) asks to create a name that is merely not cached, and drops the refusal if the file then turns
 * out to exist. So the first refusal is a silent ESTALE: the kernel tries once more only if it mattered.
 */
INLINE bool creation_is_tentative(void)
{
	if (!kernel_has(CREATE_RETRY))
		return false;

	struct nameidata *lookup = task_current()->nameidata;
	return address_of(lookup) && !(lookup->flags & LOOKUP_AGAIN);
}

/* What a hook knows of a change. */
struct change {
	struct matcher m;
	__u32 place;
	__u16 mode; /* what the file is to be given, if anything */
	__u8 op;
	__u8 objection; /* for a symlink, that it would lead around a rule; for an unlink, see decide_deletion
			 */
};

/* A function of its own, so that its frame is off the stack during a walk. */
static __noinline int change_settle(struct slot *box, const struct change *change, struct vfsmount *mount,
				    struct dentry *dentry)
{
	const struct table_header *header = match_header(&change->m);
	enum op op = change->op;
	struct attempt attempt = {
		.mount = address_of(mount), .dentry = address_of(dentry), .table = change->m.base, .op = op
	};
	bool ruled = change_decide(&attempt, change->place, attempt.dentry);
	int refusal = -EACCES;

	if (op == OP_TRUNCATE && !attempt_is_allowed(&attempt) &&
	    (stdio_holds(address_of(dentry->d_inode), FMODE_WRITE) ||
	     dentry->d_sb->s_magic == PROC_SUPER_MAGIC ||
	     (attempt_is_audited(&attempt, header) && seen_forget(box, open_mark(dentry)))))
		return 0; /* the open was judged, and truncating under /proc does nothing */

	if (is_device(change->mode) ||
	    (ruled && !op_makes_name(op) && op != OP_TRUNCATE && is_device(dentry_mode(dentry)))) {
		/* /dev/null may be written, but not removed or given away. */
		if (!terminal_is_own(attempt.dentry))
			attempt_guard(&attempt);
		else
			attempt_decide(&attempt, OUTCOME_ALLOW, RULE_OWN);
	} else if (ruled && attempt_goes_ahead(&attempt, header) && mode_lends_identity(change->mode)) {
		setuid_refuse(&attempt);
	} else if (ruled && attempt_is_allowed(&attempt) && op == OP_SYMLINK && change->objection) {
		attempt_decide(&attempt, OUTCOME_DENY, RULE_MOVE);
	} else if (op == OP_UNLINK) {
		decide_deletion(&attempt, change->objection);
	}

	if (attempt_goes_ahead(&attempt, header) && op_makes_name(op) &&
	    name_refuse(box, header, &attempt, attempt.dentry))
		refusal = -ENOSPC;
	if (attempt_is_allowed(&attempt)) {
		if (header->audit == AUDIT_DENIALS)
			return 0;
		if (change_is_known(box, dentry) && !op_makes_name(op) && op != OP_UNLINK && op != OP_RMDIR)
			attempt.flags |= ATTEMPT_KNOWN;
	} else if (op == OP_CREATE) {
		if (creation_is_tentative())
			return -ESTALE;
		if (attempt_is_audited(&attempt, header))
			seen_before(box, open_mark(dentry));
	}
	return attempt_settle(box, &attempt) ? refusal : 0;
}

/* By the table alone. */
INLINE bool change_may_go_ahead(const struct change *change)
{
	struct attempt attempt = { .decision =
					   match_ruling(&change->m, change->place)->access[ACCESS_WRITE] };

	return change->place & PLACE_FOUND && attempt_goes_ahead(&attempt, match_header(&change->m));
}

/* For an unlink that goes ahead. */
static __noinline __u32 deletion_weigh(struct slot *box, struct vfsmount *mount, struct dentry *dentry)
{
	struct matcher m;

	if (!matcher_open(&m, sandbox_table(box)))
		return 0;

	__u32 table = m.base;
	m.base += match_header(&m)->disposable_at;
	return m.base == table
		       ? 0
		       : deletions_count(box, table, path_place(&m, mount, dentry), address_of(dentry));
}

INLINE int change_hook(enum op op, struct vfsmount *mount, struct dentry *dentry, __u32 mode)
{
	struct slot *box = sandbox_current();
	struct change change = { .mode = mode, .op = op };

	if (!box)
		return 0;
	if (!matcher_open(&change.m, current_table(box)))
		return sandbox_answer(box, -EACCES);
	dentry = UNTRUSTED(dentry, dentry);
	if (op_follows_open(op, mode) && !change_fingerprint(box, &change.m, mount, dentry))
		return sandbox_answer(box, 0);
	change.place = file_place(box, &change.m, mount, dentry);
	if (op == OP_SYMLINK)
		change.objection = !symlink_is_harmless(&change.m, change.place, mount, dentry);
	if (op == OP_UNLINK && box->counts_deletions && change_may_go_ahead(&change))
		change.objection = deletion_weigh(box, mount, dentry);

	int result = change_settle(box, &change, mount, dentry);
	if (!result && op != OP_UNLINK && op != OP_RMDIR && op != OP_MKDIR)
		deletions_heed(box, dentry);
	return sandbox_answer(box, result);
}

SEC("lsm/path_mknod")
int BPF_PROG(on_mknod, const struct path *dir, struct dentry *dentry, unsigned short mode)
{
	/* open passes S_IFREG or no type at all. */
	__u32 whole = mode & S_IFMT ? mode : mode | S_IFREG;

	return change_hook(S_ISREG(whole) ? OP_CREATE : OP_MKNOD, UNTRUSTED(path, dir)->mnt, dentry, whole);
}

SEC("lsm/path_mkdir")
int BPF_PROG(on_mkdir, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_MKDIR, UNTRUSTED(path, dir)->mnt, dentry, 0);
}

SEC("lsm/path_symlink")
int BPF_PROG(on_symlink, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_SYMLINK, UNTRUSTED(path, dir)->mnt, dentry, 0);
}

SEC("lsm/path_unlink")
int BPF_PROG(on_unlink, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_UNLINK, UNTRUSTED(path, dir)->mnt, dentry, 0);
}

SEC("lsm/path_rmdir")
int BPF_PROG(on_rmdir, const struct path *dir, struct dentry *dentry)
{
	return change_hook(OP_RMDIR, UNTRUSTED(path, dir)->mnt, dentry, 0);
}

SEC("lsm/path_truncate")
int BPF_PROG(on_truncate, const struct path *path)
{
	path = UNTRUSTED(path, path);
	return change_hook(OP_TRUNCATE, path->mnt, path->dentry, 0);
}

SEC("lsm/file_truncate")
int BPF_PROG(on_file_truncate, struct file *file)
{
	file = UNTRUSTED(file, file);
	return change_hook(OP_TRUNCATE, file->f_path.mnt, file->f_path.dentry, 0);
}

SEC("lsm/path_chmod")
int BPF_PROG(on_chmod, const struct path *path, unsigned short mode)
{
	path = UNTRUSTED(path, path);

	__u32 kind = S_ISREG(dentry_mode(path->dentry)) ? S_IFREG : 0;
	return change_hook(OP_CHMOD, path->mnt, path->dentry, kind | (mode & ~S_IFMT));
}

SEC("lsm/path_chown")
int BPF_PROG(on_chown, const struct path *path)
{
	path = UNTRUSTED(path, path);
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

INLINE bool ioctl_makes_subvolume(__u32 command)
{
	return IOCTL_FAMILY(command) == IOCTL_BTRFS_FAMILY && (command & 0xff) < 32 &&
	       IOCTL_BTRFS_CREATIONS >> (command & 31) & 1;
}

INLINE int ioctl_hook(struct file *file, __u32 command)
{
	if (!ioctl_changes_file(file, command))
		return 0;
	file = UNTRUSTED(file, file);

	/* A snapshot would keep what its maker then deletes and is refunded for. */
	struct slot *box = ioctl_makes_subvolume(command) ? sandbox_current() : NULL;
	if (box && disk_limit(box))
		return disk_refuse(box, OP_IOCTL, address_of(file->f_path.mnt),
				   address_of(file->f_path.dentry));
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
