// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening a file, or being handed one. */
#include "bpf/files/access.h"
#include "bpf/files/hidden.h"
#include "bpf/files/passed.h"
#include "bpf/limits/deletions.h"
#include "bpf/limits/processes.h"

#define O_TRUNC 01000
#define O_KERNEL_EXEC 0x20

/*
 * The label is set before the open returns, so no byte of the file can beat it to a socket. Each labelled
 * file is an event, since a report must list them all.
 */
INLINE void labels_set(struct slot *box, struct attempt *attempt, struct dentry *dentry, __u32 labels)
{
	bool fresh = labels & ~__sync_fetch_and_or(&box->labels, labels);
	bool first = S_ISREG(dentry_mode(dentry)) && !seen_before(box, mix(file_fingerprint(dentry), labels));

	if (!fresh && !first)
		return;
	attempt->op = OP_LABEL;
	attempt->detail = labels;
	attempt->flags = fresh ? ATTEMPT_VITAL : 0;
	attempt_decide(attempt, OUTCOME_ALLOW, RULE_SENSITIVE);
	attempt_settle(box, attempt);
}

INLINE bool open_is_known(const struct slot *box, struct file *file, const struct ruling *ruling, __u32 mode)
{
	if (!ruling || !S_ISREG(file->f_inode->i_mode))
		return true;
	if (mode & FMODE_WRITE)
		return change_is_known(box, file->f_path.dentry);
	return ruling->flags & RULING_SYSTEM || seen_before(box, file_fingerprint(file->f_path.dentry));
}

/* For an open that the policy refuses, and that `audit` mode lets pass. */
INLINE bool audited_open_is_known(const struct slot *box, struct file *file)
{
	__u64 mark = open_mark(file->f_path.dentry);
	bool known = seen_forget(box, mark);

	if (file->f_flags & O_TRUNC)
		seen_before(box, mark);
	return known;
}

/*
 * Returns -EACCES, 0, or 1 if the open went ahead only because the task holds the file. It is a function of
 * its own so that its frame is off the stack during a walk.
 */
static __noinline int open_settle(struct slot *box, const struct matcher *m, struct file *file, __u32 place,
				  __u32 mode)
{
	struct inode *inode = file->f_inode;
	struct attempt attempt = {
		.mount = address_of(file->f_path.mnt),
		.dentry = address_of(file->f_path.dentry),
		.table = m->base,
		.detail = S_ISDIR(inode->i_mode),
		.op = mode & FMODE_WRITE ? OP_WRITE : OP_READ,
	};
	const struct ruling *ruling =
		place_decide(&attempt, m, place, mode & FMODE_WRITE ? ACCESS_WRITE : ACCESS_READ);

	if (ruling && !(mode & FMODE_WRITE) && S_ISDIR(inode->i_mode))
		decide_listing(&attempt, ruling);
	/* Else clang carries the decision along in registers, which it then spills. */
	asm volatile("" : : "r"(&attempt) : "memory");
	if (file_is_special(inode->i_mode, inode->i_sb->s_magic))
		special_judge(box, &attempt, mode, inode->i_mode);
	else if (mode & FMODE_WRITE)
		decide_plain(&attempt, match_header(m),
			     &(struct file_facts){ .guard = change_guard(attempt.dentry),
						   .kind = inode->i_mode,
						   .writing = true,
						   .ruled = ruling });
	else if (S_ISDIR(inode->i_mode))
		decide_plain(&attempt, match_header(m),
			     &(struct file_facts){ .guard = name_guard(attempt.dentry) });

	/* /dev/stdout and its like open afresh a file that the task already holds. */
	bool is_held = !attempt_is_allowed(&attempt) && stdio_holds(address_of(inode), mode);
	if (is_held)
		own_allow(&attempt);
	if (attempt_is_allowed(&attempt)
		    ? open_is_known(box, file, ruling, mode)
		    : attempt_is_audited(&attempt, match_header(m)) && audited_open_is_known(box, file))
		attempt.flags |= ATTEMPT_KNOWN;

	bool silent = attempt_is_allowed(&attempt) && attempt.flags & ATTEMPT_KNOWN &&
		      match_header(m)->audit != AUDIT_ALL;
	if (!silent && attempt_settle(box, &attempt))
		return -EACCES;
	if (ruling && ruling->labels)
		labels_set(box, &attempt, file->f_path.dentry, ruling->labels);
	return is_held;
}

/* Linux 6.1's overlayfs opens a layer's file as well, under the path of the open that was just judged. */
INLINE bool is_layer_open(struct file *file)
{
	return address_of(file->f_inode) != address_of(file->f_path.dentry->d_inode) && creds_are_borrowed();
}

/* A function of its own, so that its frame is off the stack while the open is settled. */
static __noinline __u32 open_place(const struct slot *box, const struct matcher *m, struct file *file)
{
	return is_hidden(file->f_path.dentry) ? hidden_place(m->base, file->f_path.mnt, file->f_path.dentry)
					      : file_place(box, m, file->f_path.mnt, file->f_path.dentry);
}

/* For the sandbox's first exec. Returns 1 if it must fail. */
__noinline int sandbox_arm(struct slot *box)
{
	if (!box)
		return 1;

	bool first = __sync_val_compare_and_swap(&box->state, SLOT_ARMING, SLOT_ARMED) == SLOT_ARMING;
	if (first)
		box->first_pid = bpf_get_current_pid_tgid() >> 32;
	member_admit(box);
	return first && agent_admit_first(box);
}

/* An open for neither reading nor writing still takes ioctls, and asks for both permissions. */
INLINE __u32 open_mode(struct file *file)
{
	__u32 mode = file->f_mode & (FMODE_READ | FMODE_WRITE);

	return !mode || file->f_flags & O_TRUNC ? mode | FMODE_WRITE : mode;
}

SEC("lsm/file_open")
int BPF_PROG(on_file_open, struct file *file)
{
	struct slot *box = sandbox_any();
	struct matcher m;

	if (!box)
		return 0;
	if (box->is_managed && preexec_is_unbound()) {
		if (!(file->f_flags & O_KERNEL_EXEC) || !preexec_bind(address_of(file)))
			return 0;
		member_admit(box);
	}
	if (box->state == SLOT_ARMING) {
		if (!(file->f_flags & O_KERNEL_EXEC))
			return 0;
		if (sandbox_arm(box))
			return -EAGAIN;
	}
	if (sandbox_is_tripped(box) || !matcher_open(&m, current_table(box)))
		return sandbox_answer(box, -EACCES);

	if (is_layer_open(file))
		return 0;

	/* This open has taken the last descriptor. */
	if (kernel_has(OPEN_FILES) && box->open_files && task_current()->files->next_fd >= box->open_files)
		box->open_files_hits++;

	__u64 fingerprint = 0;
	if (!(open_mode(file) & FMODE_WRITE) && !(fingerprint = read_fingerprint(box, &m, file)))
		return 0;

	/* Not before, since each load through it then costs a check. */
	file = UNTRUSTED(file, file);
	if (!fingerprint) {
		deletions_heed(box, file->f_path.dentry);
		fingerprint = change_fingerprint(box, &m, file->f_path.mnt, file->f_path.dentry);
	}

	__u32 place = open_place(box, &m, file);
	int result = open_settle(box, &m, file, place, open_mode(file));
	if (!result && fingerprint)
		open_pass(&m, file, place, open_mode(file) & FMODE_WRITE, fingerprint);
	return sandbox_answer(box, result < 0 ? -EACCES : 0);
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
	if (!matcher_open(&m, current_table(box)))
		return -EACCES;

	file = UNTRUSTED(file, file);

	__u32 place = path_walk(m.base, START_FILE | WALK_ANY_ROOT, address_of(file->f_path.mnt),
				address_of(file->f_path.dentry), 0);
	return sandbox_answer(box, open_settle(box, &m, file, place, mode) < 0 ? -EACCES : 0);
}

/* Whether a #! line names env. That is the script's own text, which the chain has already vouched for. */
__noinline int interpreter_is_env(__u64 name)
{
	static const char env[] = ENV_PROGRAM;
	char text[sizeof(env)] = { 0 };
	char difference = 0;

	bpf_probe_read_kernel(text, sizeof(text), (void *)name);
	for (unsigned int i = 0; i < sizeof(env); i++)
		difference |= text[i] ^ env[i];
	return !difference;
}

INLINE void agent_exec_judge(const struct slot *box, const struct matcher *m, struct linux_binprm *bprm,
			     __u32 place)
{
	__u32 programs_at = match_header(m)->programs_at;
	struct matcher chain = { m->cells, m->base + programs_at };
	struct file *file = bprm->file;
	__u32 positions = 0;
	__u32 facts = exec_is_chained(match_header(m)) ? EXEC_CHAINED : 0;

	if (!(place & PLACE_FOUND) || match_ruling(m, place)->access[ACCESS_WRITE].outcome == OUTCOME_ALLOW)
		facts |= EXEC_WRITABLE;
	if (address_of(bprm->interp) != address_of(bprm->filename)) {
		facts |= EXEC_INTERPRETER | (interpreter_is_env(address_of(bprm->interp)) ? EXEC_ENV : 0);
	} else if (programs_at) {
		place = path_walk(chain.base, START_FILE, address_of(file->f_path.mnt),
				  address_of(file->f_path.dentry), 0);
		positions = place & PLACE_FOUND ? match_ruling(&chain, place)->labels : 0;
	}
	agent_exec_note(box, positions, facts);
}

/* A function of its own, so that its frame is off the stack during a walk. */
static __noinline int exec_settle(struct slot *box, const struct matcher *m, struct file *file, __u32 place)
{
	struct attempt attempt = {
		.mount = address_of(file->f_path.mnt),
		.dentry = address_of(file->f_path.dentry),
		.table = m->base,
		.op = OP_EXEC,
	};

	place_decide(&attempt, m, place, ACCESS_EXEC);
	attempt.flags &= ~ATTEMPT_KNOWN;
	if (place & PLACE_INTERNAL && match_header(m)->flags & TABLE_EXEC_RULES)
		attempt_decide(&attempt, OUTCOME_DENY, RULE_DEFAULT);
	return attempt_settle(box, &attempt) ? -EACCES : 0;
}

/* Runs for a program and then for each #! interpreter, but never for the ELF loader. */
SEC("lsm/bprm_check_security")
int BPF_PROG(on_exec, struct linux_binprm *bprm)
{
	struct slot *box = sandbox_current();
	struct matcher m;

	if (!box)
		return 0;
	if (!matcher_open(&m, current_table(box)))
		return -EACCES;

	bprm = UNTRUSTED(linux_binprm, bprm);

	struct file *file = bprm->file;
	__u32 place = path_place(&m, file->f_path.mnt, file->f_path.dentry);

	if (current_is_agent(box))
		agent_exec_judge(box, &m, bprm, place);
	return sandbox_answer(box, exec_settle(box, &m, file, place));
}
