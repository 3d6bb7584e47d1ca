// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows each child of PID 1 and each process that enters a container, with their forks, until a command
 * runs. */
#include "bpf/core/preexec.h"

#define NAME_BYTES 24

/* The size of a `wanted` that includes its NUL asks for the whole name. */
INLINE bool name_starts_with(__u64 file, const char *wanted, unsigned int size)
{
	char name[NAME_BYTES] = { 0 };

	bpf_probe_read_kernel_str(name, sizeof(name), PEEK(file, file, f_path.dentry, d_name.name));
	for (unsigned int i = 0; i < size; i++)
		if (name[i] != wanted[i])
			return false;
	return true;
}

#define NAME_IS(file, text) name_starts_with(file, text, sizeof(text))
#define NAME_STARTS_WITH(file, text) name_starts_with(file, text, sizeof(text) - 1)

INLINE bool is_outside(__u64 task)
{
	__u64 cgroup_id = task_cgroup(task);

	return cgroup_id && !sandbox_of_cgroup(cgroup_id);
}

INLINE bool is_container(__u64 cgroup_id)
{
	const struct slot *box = sandbox_of_cgroup(cgroup_id);

	return box && box->is_container;
}

/* Nothing removes an entry. It lapses with the process's start time, and with its count of execs. */
INLINE struct preexec *preexec_find(__u64 task)
{
	__u32 pid = PEEK(task_struct, task, tgid);
	struct preexec *preexec = bpf_map_lookup_elem(&preexecs, &pid);

	if (!kernel_has(UNITS) || !preexec ||
	    preexec->start_ns != PEEK(task_struct, task, group_leader, start_time))
		return NULL;

	__u64 execs = PEEK(task_struct, task, self_exec_id) - preexec->exec_id;
	if (execs != 1)
		return execs ? NULL : preexec;
	if (preexec->spawner == SPAWNER_SYSTEMD)
		return NAME_IS(task_program(task), "systemd-executor") ? preexec : NULL;
	return preexec->spawner == SPAWNER_RUNC ? preexec : NULL;
}

INLINE void preexec_add(__u64 task, enum spawner spawner)
{
	if (!kernel_has(UNITS))
		return;

	__u32 pid = PEEK(task_struct, task, tgid);
	struct preexec preexec = { .start_ns = PEEK(task_struct, task, group_leader, start_time),
				   .exec_id = PEEK(task_struct, task, self_exec_id),
				   .spawner = spawner };

	bpf_map_update_elem(&preexecs, &pid, &preexec, BPF_ANY);
}

/* A set-up has helpers of its own, such as those for LoadCredential=, PrivateUsers= and PAMName=. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_init_fork, struct task_struct *parent, struct task_struct *child)
{
	__u64 task = address_of(child);

	if (child->pid != child->tgid)
		return 0;
	parent = UNTRUSTED(task_struct, parent);
	child = UNTRUSTED(task_struct, child);
	if (parent->tgid == 1)
		preexec_add(task,
			    address_of(child->mm) == address_of(parent->mm) ? SPAWNER_SYSTEMD : SPAWNER_NONE);
	else if (address_of(child->cgroups) != address_of(parent->cgroups) &&
		 is_container(task_cgroup(task)) && is_outside(address_of(parent)))
		preexec_add(task, SPAWNER_RUNTIME);
	else if (preexec_is_unbound())
		preexec_add(task, SPAWNER_NONE);
	return 0;
}

/*
 * The tracepoint of the same name comes after the move. By then the process's other threads have run under
 * the policy, and nothing tells whether it came from outside.
 */
SEC("fentry/cgroup_attach_task")
int BPF_PROG(on_cgroup_enter, struct cgroup *cgroup, struct task_struct *leader)
{
	cgroup = UNTRUSTED(cgroup, cgroup);
	if (!cgroup->root->hierarchy_id && is_container(cgroup->kn->id) && is_outside(address_of(leader)))
		preexec_add(address_of(leader), SPAWNER_NONE);
	return 0;
}

__noinline int task_is_preexec(__u64 task)
{
	return preexec_find(task) != NULL;
}

__noinline int preexec_is_unbound(void)
{
	const struct preexec *preexec = preexec_find(bpf_get_current_task());

	return preexec && !preexec->bound;
}

/* A container has mounts of its own, so a file that is run in those of a parent outside is not its choice. */
INLINE bool starts_runc(__u64 task, __u64 file)
{
	__u64 parent = (__u64)PEEK(task_struct, task, real_parent);

	return is_outside(parent) &&
	       PEEK(task_struct, task, nsproxy, mnt_ns) == PEEK(task_struct, parent, nsproxy, mnt_ns) &&
	       (NAME_STARTS_WITH(file, "runc") || NAME_STARTS_WITH(file, "memfd:runc"));
}

__noinline int preexec_bind(__u64 file)
{
	__u64 task = bpf_get_current_task();
	struct preexec *preexec = preexec_find(task);

	if (!preexec || !kernel_has(UNITS))
		return 1;

	bool first = preexec->exec_id == PEEK(task_struct, task, self_exec_id);
	if (first && preexec->spawner == SPAWNER_RUNTIME && starts_runc(task, file))
		preexec->spawner = SPAWNER_RUNC;
	/* The same exec opens the program's loader too. */
	if (first && (preexec->spawner == SPAWNER_SYSTEMD || preexec->spawner == SPAWNER_RUNC))
		return 0;
	preexec->bound = 1;
	return 1;
}
