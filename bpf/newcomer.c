// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells systemd's set-up of a unit's command from the command itself.
 *
 * systemd gives each command its user, mounts and descriptors from inside the unit's cgroup. Until it runs
 * the command, such a process is a newcomer: no policy binds it, and the sandbox cannot touch it. Only PID 1
 * makes one, by forking. From version 255 it spawns instead, and the set-up is a program of its own.
 */
#include "bpf/members.h"

#define EXECUTOR "systemd-executor"

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_init_fork, struct task_struct *parent, struct task_struct *child)
{
	__u32 pid = child->pid;

	if (parent->tgid != 1 || child->tgid == 1)
		return 0;

	struct newcomer newcomer = { .start_ns = child->start_time,
				     .exec_id = child->self_exec_id,
				     .spawned = address_of(child->mm) == address_of(parent->mm) };
	bpf_map_update_elem(&newcomers, &pid, &newcomer, BPF_ANY);
	return 0;
}

INLINE bool runs_executor(__u64 task)
{
	char name[sizeof(EXECUTOR)] = { 0 };

	bpf_probe_read_kernel(name, sizeof(name),
			      PEEK(task_struct, task, mm, exe_file, f_path.dentry, d_name.name));
	for (unsigned int i = 0; i < sizeof(name); i++)
		if (name[i] != EXECUTOR[i])
			return false;
	return true;
}

/* Nothing removes an entry. It lapses with the task's start time, and with its count of execs. */
INLINE struct newcomer *newcomer_find(__u64 task)
{
	__u32 pid = PEEK(task_struct, task, pid);
	struct newcomer *newcomer = bpf_map_lookup_elem(&newcomers, &pid);

	if (!newcomer || newcomer->start_ns != PEEK(task_struct, task, start_time))
		return NULL;

	__u64 execs = PEEK(task_struct, task, self_exec_id) - newcomer->exec_id;
	return execs == 0 || (execs == 1 && newcomer->spawned && runs_executor(task)) ? newcomer : NULL;
}

__noinline int task_is_newcomer(__u64 task)
{
	return newcomer_find(task) != NULL;
}

__noinline int newcomer_is_free(void)
{
	const struct newcomer *newcomer = newcomer_find(bpf_get_current_task());

	return newcomer && !newcomer->bound;
}

__noinline int newcomer_bind(struct slot *box)
{
	__u64 task = bpf_get_current_task();
	struct newcomer *newcomer = newcomer_find(task);

	if (!newcomer)
		return 1;
	if (newcomer->spawned && newcomer->exec_id == PEEK(task_struct, task, self_exec_id))
		return 0;
	newcomer->bound = 1;
	member_admit(box);
	return 1;
}
