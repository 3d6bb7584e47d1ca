// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Who is in a sandbox: its cgroups, and its processes for the `processes` limit.
 *
 * A place is taken in task_alloc, so that racing forks cannot pass the limit together. It is given back as
 * the last thread exits, which is before the parent's wait returns, or in task_free if the fork failed.
 * Linux 7 can skip a tracepoint's program under preemption, so LSM hooks make up for each that this relies
 * on.
 */
#include "bpf/limits/processes.h"

#include "bpf/core/emit.h"
#include "bpf/core/verdict.h"
#include "bpf/limits/share.h"
#include "bpf/limits/writer.h"

#define CLONE_THREAD 0x10000UL
#define CLONE_INTO_CGROUP 0x200000000UL

INLINE bool member_add(const struct slot *box, __u64 key, __u64 group)
{
	struct member member = { .slot = box->index, .serial = box->serial, .shared = 1, .group = group };

	return held_add(&members, &key, &member);
}

INLINE bool member_enter(struct slot *box, __u64 key, __u64 group)
{
	if (!share_take(box, SHARE_MEMBERS, MEMBERS_MAX))
		return false;
	if (member_add(box, key, group))
		return true;
	share_return(box, SHARE_MEMBERS);
	return false;
}

INLINE void member_release(__u64 key)
{
	struct member *found = held_find(&members, &key);
	if (!found)
		return;

	struct slot *box = sandbox_at(found->slot, found->serial);
	bool shared = found->shared;
	if (!held_remove(&members, &key))
		return;
	if (shared)
		share_return(box, SHARE_MEMBERS);
	if (box)
		__sync_fetch_and_add(&box->processes, -1);
}

INLINE __u32 process_limit(__u32 table)
{
	const struct table_header *header = table_header(table);

	return header ? header->processes : 0;
}

__noinline int member_admit(struct slot *box)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (box && process_limit(sandbox_table(box)) &&
	    member_enter(box, task->tgid, address_of(task->signal)))
		__sync_fetch_and_add(&box->processes, 1);
	return 0;
}

/* Moves a place from the task's address to its pid. If that fails, it stays where it is until task_free. */
__noinline int member_rekey(const struct slot *box, __u64 task)
{
	if (box && held_find(&members, &task) &&
	    member_add(box, PEEK(task_struct, task, tgid), (__u64)PEEK(task_struct, task, signal)))
		held_remove(&members, &task);
	return 0;
}

INLINE int fork_judge(struct slot *box, __u64 task, unsigned long flags)
{
	struct attempt attempt = { .table = sandbox_table(box), .op = OP_FORK, .flags = ATTEMPT_KNOWN };
	__u32 limit = process_limit(attempt.table);

	if (flags & CLONE_INTO_CGROUP)
		return guard_refuse(box, OP_SYSTEM, SYSTEM_CGROUP, OUTCOME_DENY);
	if (sandbox_has_agent(box) && agent_admit_child(box, task)) {
		attempt_limit(&attempt, RULE_AGENT);
		attempt_settle(box, &attempt);
		return -EAGAIN;
	}
	if (flags & CLONE_THREAD || sandbox_is_tripped(box))
		return 0;

	attempt_decide(&attempt, OUTCOME_ALLOW, RULE_OWN);
	if (limit && (__sync_fetch_and_add(&box->processes, 1) >= limit || !member_enter(box, task, 0))) {
		__sync_fetch_and_add(&box->processes, -1);
		attempt_limit(&attempt, RULE_PROCESSES);
	}
	return attempt_settle(box, &attempt) ? -EAGAIN : 0;
}

SEC("lsm/task_alloc")
int BPF_PROG(on_task_alloc, struct task_struct *task, unsigned long flags)
{
	struct slot *box = sandbox_current();

	/* An exec by the new thread would free the first, and a place under its address with it. */
	if (box && flags & CLONE_THREAD)
		member_rekey(box, bpf_get_current_task());
	return box ? sandbox_answer(box, fork_judge(box, address_of(task), flags)) : 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct slot *box = sandbox_current();

	if (box)
		member_rekey(box, address_of(child));
	return 0;
}

SEC("lsm/task_free")
int BPF_PROG(on_task_free, struct task_struct *task)
{
	__u64 pid = task->tgid;
	const struct member *left = held_find(&members, &pid);

	/* By now the pid may be another process's. */
	if (left && left->group == address_of(task->signal) && kernel_has(PROCESSES) &&
	    !task->signal->live.counter)
		member_release(pid);
	member_release(address_of(task));
	disk_thread_forget(address_of(task), task->pid);
	if (agents_exist())
		agent_release(address_of(task));
	return 0;
}

/* Only the runtime can wait for a container's command, so its status is taken here. */
INLINE void first_end_note(struct task_struct *task)
{
	struct slot *box = sandbox_any();

	if (box && box->first_pid == (__u32)task->tgid && !box->first_end)
		box->first_end = task->signal->group_exit_code + 1;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	task = UNTRUSTED(task_struct, task);
	if (kernel_has(PROCESSES) && !task->signal->live.counter) {
		member_release(task->tgid);
		first_end_note(task);
	}
	disk_thread_end();
	return 0;
}

static long member_drop(void *map, const __u64 *key, const struct member *member, const __u32 *serial)
{
	bool shared = member->shared;

	if (member->serial == *serial && bpf_map_delete_elem(map, key) == 0 && shared)
		share_return(NULL, SHARE_MEMBERS);
	return 0;
}

/* For the daemon: forgets the processes that outlive a sandbox, as they do when it is detached. */
SEC("syscall")
int members_drop(const __u32 *call)
{
	__u32 serial = *call;

	held_each(&members, member_drop, &serial);
	return 0;
}

/* Sub-cgroups are listed as they are made, which keeps every hook's look-up to one step at any depth. */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(on_cgroup_mkdir, struct cgroup *argument)
{
	struct cgroup *cgroup = UNTRUSTED(cgroup, argument);
	struct slot *box = sandbox_of_cgroup(cgroup->self.parent->cgroup->kn->id);
	__u64 id = cgroup->kn->id;

	/* A cgroup v1 hierarchy numbers its own cgroups, and the numbers collide with these. */
	if (!box || cgroup->root->hierarchy_id)
		return 0;
	if (bpf_map_update_elem(&cgroups, &id, &box->index, BPF_ANY) == 0 || !sandbox_trip(box))
		return 0;

	struct attempt attempt = { .table = sandbox_table(box), .op = OP_SYSTEM, .detail = SYSTEM_CGROUP };
	attempt_decide(&attempt, OUTCOME_TRIP, RULE_GUARD);
	return event_emit(box, &attempt, VERDICT_KILL);
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(on_cgroup_rmdir, struct cgroup *argument)
{
	struct cgroup *cgroup = UNTRUSTED(cgroup, argument);
	__u64 id = cgroup->kn->id;
	struct slot *box = sandbox_of_cgroup(id);

	if (!box || cgroup->root->hierarchy_id)
		return 0;
	if (sandbox_is_tripped(box) || box->labels)
		bpf_map_update_elem(&silenced, &id, &(__u32){ 1 }, BPF_ANY);
	bpf_map_delete_elem(&cgroups, &id);
	return 0;
}
