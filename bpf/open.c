// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening a file, or being handed one. */
#include "bpf/file.h"
#include "bpf/members.h"

#define O_TRUNC 01000
#define O_KERNEL_EXEC 0x20

/* The label is set before the open returns, so no byte of the file can beat it to a socket. */
__noinline int labels_set(struct slot *box, struct attempt *attempt, __u32 labels)
{
	if (!box || !attempt)
		return 0;

	__u32 fresh = labels & ~__sync_fetch_and_or(&box->labels, labels);
	if (!fresh)
		return 0;
	attempt->op = OP_LABEL;
	attempt->detail = fresh;
	attempt_decide(attempt, OUTCOME_ALLOW, RULE_SENSITIVE);
	return attempt_settle(box, attempt);
}

INLINE bool open_is_known(const struct slot *box, struct file *file, const struct ruling *ruling, __u32 mode)
{
	struct inode *inode = file->f_inode;

	/* overlayfs opens a layer's file as well, within an open that has been recorded. */
	if (!ruling || !S_ISREG(inode->i_mode) || creds_are_borrowed())
		return true;
	if (mode & FMODE_WRITE)
		return change_is_known(box, file->f_path.dentry);
	return ruling->flags & RULING_SYSTEM ||
	       seen_before(box, mix(address_of(inode->i_sb) ^ inode->i_generation, inode->i_ino));
}

INLINE int open_settle(struct slot *box, const struct matcher *m, struct file *file, __u32 place, __u32 mode)
{
	struct inode *inode = file->f_inode;
	struct attempt attempt = {
		.mount = address_of(file->f_path.mnt),
		.dentry = address_of(file->f_path.dentry),
		.table = m->base,
		.op = mode & FMODE_WRITE ? OP_WRITE : OP_READ,
	};
	const struct ruling *ruling = mode & FMODE_WRITE ? place_decide(&attempt, m, place, ACCESS_WRITE)
							 : place_decide(&attempt, m, place, ACCESS_READ);

	if (is_device(inode->i_mode) || is_kernel_interface(inode->i_sb->s_magic))
		special_judge(box, &attempt, mode);
	else if (mode & FMODE_WRITE ? file_guard(inode)
				    : S_ISDIR(inode->i_mode) && file_guard(inode) == GUARD_CLOSED)
		attempt_guard(&attempt);

	/* /dev/stdout and its like open afresh a file that the task already holds. */
	if (!attempt_is_allowed(&attempt) && stdio_holds(address_of(inode), mode)) {
		attempt_decide(&attempt, OUTCOME_ALLOW, RULE_OWN);
		attempt.flags = ATTEMPT_KNOWN;
	}
	if (attempt_is_allowed(&attempt) && open_is_known(box, file, ruling, mode))
		attempt.flags |= ATTEMPT_KNOWN;

	bool silent = attempt_is_allowed(&attempt) && attempt.flags & ATTEMPT_KNOWN &&
		      match_header(m)->audit != AUDIT_ALL;
	if (!silent && attempt_settle(box, &attempt))
		return -EACCES;
	if (ruling && ruling->labels & ~box->labels)
		labels_set(box, &attempt, ruling->labels);
	return 0;
}

SEC("lsm/file_open")
int BPF_PROG(on_file_open, struct file *file)
{
	struct slot *box = sandbox_any();
	struct matcher m;

	if (!box)
		return 0;
	if (box->has_newcomers && newcomer_is_free() &&
	    !(file->f_flags & O_KERNEL_EXEC && newcomer_bind(box)))
		return 0;
	if (box->state == SLOT_ARMING) {
		if (!(file->f_flags & O_KERNEL_EXEC))
			return 0;
		__sync_val_compare_and_swap(&box->state, SLOT_ARMING, SLOT_ARMED);
		member_admit(box);
	}
	if (sandbox_is_tripped(box) || !matcher_open(&m, sandbox_table(box)))
		return sandbox_answer(box, -EACCES);

	/* This open has taken the last descriptor. */
	if (box->open_files && bpf_get_current_task_btf()->files->next_fd >= box->open_files)
		box->open_files_hits++;

	/* An open for neither reading nor writing still takes ioctls, and asks for both permissions. */
	__u32 mode = file->f_mode & (FMODE_READ | FMODE_WRITE);
	if (!mode || file->f_flags & O_TRUNC)
		mode |= FMODE_WRITE;

	__u32 place = file_place(box, &m, file->f_path.mnt, file->f_path.dentry);
	return sandbox_answer(box, open_settle(box, &m, file, place, mode));
}

SEC("lsm/file_receive")
int BPF_PROG(on_file_receive, struct file *file)
{
	struct slot *box = sandbox_current();
	__u32 mode = file->f_mode & (FMODE_READ | FMODE_WRITE);
	struct matcher m;

	/* A terminal or a pipe that a process of the sandbox passes to another has no path worth judging. */
	if (!box || !mode || S_ISCHR(file->f_inode->i_mode))
		return 0;
	if (!matcher_open(&m, sandbox_table(box)))
		return -EACCES;

	__u32 place = path_walk(m.base, START_FILE | WALK_ANY_ROOT, address_of(file->f_path.mnt),
				address_of(file->f_path.dentry), 0);
	return sandbox_answer(box, open_settle(box, &m, file, place, mode));
}

/* Runs for a program and then for each #! interpreter, but never for the ELF loader. */
SEC("lsm/bprm_check_security")
int BPF_PROG(on_exec, struct linux_binprm *bprm)
{
	struct slot *box = sandbox_current();
	struct matcher m;

	if (!box)
		return 0;
	if (!matcher_open(&m, sandbox_table(box)))
		return -EACCES;

	struct file *file = bprm->file;
	struct attempt attempt = {
		.mount = address_of(file->f_path.mnt),
		.dentry = address_of(file->f_path.dentry),
		.table = m.base,
		.op = OP_EXEC,
	};
	__u32 place = path_place(&m, file->f_path.mnt, file->f_path.dentry);

	place_decide(&attempt, &m, place, ACCESS_EXEC);
	attempt.flags &= ~ATTEMPT_KNOWN;
	if (place & PLACE_INTERNAL && match_header(&m)->flags & TABLE_EXEC_RULES)
		attempt_decide(&attempt, OUTCOME_DENY, RULE_DEFAULT);
	return sandbox_answer(box, attempt_settle(box, &attempt) ? -EACCES : 0);
}
