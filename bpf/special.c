// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Files that are judged by what they are: stdio, devices, /proc and the kernel's other file systems. */
#include "bpf/file.h"

#define PROC_DEPTH 8
#define TERMINAL_SEARCH_FDS 4096

#define DEVICE(major, minor) ((major) << 20 | (minor))
#define MAJOR_TTY 4
#define MAJOR_CONSOLE_MEMORY 7
#define MAJOR_INPUT 13
#define MAJOR_SCSI_GENERIC 21
#define MAJOR_PTS 136

__noinline int stdio_holds(__u64 inode, __u32 mode)
{
	for (int fd = 0; fd < 3; fd++) {
		__u64 file = file_at(fd);

		if (file && (__u64)PEEK(file, file, f_inode) == inode &&
		    (PEEK(file, file, f_mode) & mode) == mode)
			return 1;
	}
	return 0;
}

INLINE bool proc_is_own(const struct slot *box, __u64 inode)
{
	return sandbox_holds_pid(box, (__u64)PEEK(proc_inode, HOLDER(proc_inode, vfs_inode, inode), pid));
}

__noinline __u32 proc_self(const struct slot *box, __u64 dentry, __u64 *ret_self)
{
	__u64 root = (__u64)PEEK(dentry, dentry, d_sb, s_root);

	if (!box || !ret_self || dentry == root)
		return 1;
	for (int i = 0; i < PROC_DEPTH; i++) {
		__u64 parent = (__u64)PEEK(dentry, dentry, d_parent);

		if (parent == root)
			break;
		dentry = parent;
	}
	if ((__u64)PEEK(dentry, dentry, d_parent) == root &&
	    proc_is_own(box, (__u64)PEEK(dentry, dentry, d_inode)))
		*ret_self = dentry;
	return 0;
}

__noinline __u32 place_self(__u32 table, __u32 place)
{
	static const char self[] = "/self";
	__u32 cursor = place;
	struct matcher m;

	if (!matcher_open(&m, table))
		return 0;
	for (unsigned int i = 0; i < sizeof(self) - 1; i++)
		cursor = match_step(&m, cursor, self[i]);
	return (cursor & ~PLACE_FLAGS) | (place & PLACE_FLAGS);
}

struct terminal_search {
	__u64 master;
	__u64 found;
};

static long master_find(__u32 fd, struct terminal_search *search)
{
	__u64 file = file_at(fd);
	__u64 handle = (__u64)PEEK(file, file, private_data);

	if (!file || PEEK(file, file, f_inode, i_rdev) != DEVICE(5, 2))
		return 0;
	search->found = (__u64)PEEK(tty_file_private, handle, tty) == search->master;
	return search->found != 0;
}

__noinline int terminal_is_own(__u64 dentry)
{
	__u64 task = bpf_get_current_task();
	__u64 terminal = (__u64)PEEK(dentry, dentry, d_fsdata);
	struct terminal_search search = { .master = (__u64)PEEK(tty_struct, terminal, link),
					  .found = opaque_zero };
	__u32 fds = PEEK(task_struct, task, files, fdt, max_fds);

	if (PEEK(dentry, dentry, d_sb, s_magic) != DEVPTS_SUPER_MAGIC || !terminal || !search.master)
		return 0;
	if (terminal == (__u64)PEEK(task_struct, task, signal, tty))
		return 1;
	bpf_loop(fds < TERMINAL_SEARCH_FDS ? fds : TERMINAL_SEARCH_FDS, master_find, &search, 0);
	return search.found != 0;
}

/* Devices that reach memory, disks, other people's terminals or the keyboard. */
INLINE bool device_is_guarded(__u32 device, __u32 mode)
{
	switch (device) {
	case DEVICE(1, 1):    /* mem */
	case DEVICE(1, 4):    /* port */
	case DEVICE(5, 1):    /* console */
	case DEVICE(10, 223): /* uinput */
	case DEVICE(10, 231): /* snapshot */
	case DEVICE(10, 236): /* mapper/control */
	case DEVICE(10, 237): /* loop-control */
	case DEVICE(10, 239): /* uhid */
		return true;
	case DEVICE(1, 11):   /* kmsg */
	case DEVICE(10, 130): /* watchdog */
		return mode & FMODE_WRITE;
	default:
		device >>= 20;
		return device == MAJOR_TTY || device == MAJOR_CONSOLE_MEMORY || device == MAJOR_INPUT ||
		       device == MAJOR_SCSI_GENERIC || device == MAJOR_PTS;
	}
}

INLINE void own_allow(struct attempt *attempt)
{
	attempt_decide(attempt, OUTCOME_ALLOW, RULE_OWN);
	attempt->flags = ATTEMPT_KNOWN;
}

__noinline int special_judge(struct slot *box, struct attempt *attempt, __u32 mode)
{
	if (!box || !attempt)
		return 0;

	__u64 dentry = attempt->dentry;
	__u64 inode = (__u64)PEEK(dentry, dentry, d_inode);
	__u32 kind = PEEK(inode, inode, i_mode);
	unsigned long magic = PEEK(inode, inode, i_sb, s_magic);
	bool guarded = mode & FMODE_WRITE;

	if (attempt_is_allowed(attempt))
		attempt->flags |= ATTEMPT_KNOWN;
	if (S_ISCHR(kind)) {
		if (terminal_is_own(dentry)) {
			own_allow(attempt);
			return 0;
		}
		guarded = device_is_guarded(PEEK(inode, inode, i_rdev), mode);
	} else if (S_ISBLK(kind) || magic == BPF_FS_MAGIC) {
		guarded = true;
	} else if (magic == MQUEUE_MAGIC) {
		guarded = PEEK(inode, inode, i_sb) != PEEK(task_struct, bpf_get_current_task(), nsproxy,
							   ipc_ns, mq_mnt, mnt_sb) ||
			  ipc_is_shared();
	} else if (magic == PROC_SUPER_MAGIC) {
		guarded = guarded && !proc_is_own(box, inode);
	} else if (magic == CGROUP2_SUPER_MAGIC && !guarded && S_ISREG(kind) &&
		   sandbox_holds_cgroup(box, PEEK(dentry, dentry, d_parent, d_inode, i_ino))) {
		/* A cgroup's id is its folder's inode number. Runtimes size themselves by these files. */
		own_allow(attempt);
	}
	if (guarded) {
		attempt->flags &= ~ATTEMPT_KNOWN;
		attempt_guard(attempt);
	}
	return 0;
}
