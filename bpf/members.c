// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Who is in a sandbox: its cgroups, and its processes for the `processes` limit.
 *
 * A place is taken in task_alloc, so that racing forks cannot pass the limit together. It is given back as
 * the last thread exits, which is before the parent's wait returns, or in task_free if the fork failed.
 */
#include "bpf/members.h"

#include "bpf/disk.h"

#define CLONE_THREAD 0x10000UL
#define CLONE_INTO_CGROUP 0x200000000UL

INLINE bool member_add(const struct slot *box, __u64 key)
{
	struct member member = { .slot = box->index, .serial = box->serial };

	return bpf_map_update_elem(&members, &key, &member, BPF_NOEXIST) == 0;
}

INLINE void member_release(__u64 key)
{
	struct member *found = bpf_map_lookup_elem(&members, &key);
	if (!found)
		return;

	struct member member = *found;
	struct slot *box = bpf_map_lookup_elem(&slots, &member.slot);
	if (bpf_map_delete_elem(&members, &key) == 0 && box && box->serial == member.serial)
		__sync_fetch_and_add(&box->processes, -1);
}

INLINE __u32 process_limit(__u32 table)
{
	const struct table_header *header = table_header(table);

	return header ? header->processes : 0;
}

__noinline int member_admit(struct slot *box)
{
	if (box && process_limit(sandbox_table(box)) && member_add(box, bpf_get_current_task_btf()->tgid))
		__sync_fetch_and_add(&box->processes, 1);
	return 0;
}

INLINE int fork_judge(struct slot *box, __u64 task, unsigned long flags)
{
	struct attempt attempt = { .table = sandbox_table(box), .op = OP_FORK, .flags = ATTEMPT_KNOWN };
	__u32 limit = process_limit(attempt.table);

	if (flags & CLONE_INTO_CGROUP)
		return guard_refuse(box, OP_SYSTEM, SYSTEM_CGROUP, OUTCOME_DENY);
	if (flags & CLONE_THREAD || sandbox_is_tripped(box))
		return 0;

	attempt_decide(&attempt, OUTCOME_ALLOW, RULE_OWN);
	if (limit && (__sync_fetch_and_add(&box->processes, 1) >= limit || !member_add(box, task))) {
		__sync_fetch_and_add(&box->processes, -1);
		attempt_limit(&attempt, RULE_PROCESSES);
	}
	return attempt_settle(box, &attempt) ? -EAGAIN : 0;
}

SEC("lsm/task_alloc")
int BPF_PROG(on_task_alloc, struct task_struct *task, unsigned long flags)
{
	struct slot *box = sandbox_current();

	return box ? sandbox_answer(box, fork_judge(box, address_of(task), flags)) : 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct slot *box = sandbox_current();
	__u64 key = address_of(child);

	/* If this fails, the place stays under its old key until task_free. */
	if (box && bpf_map_lookup_elem(&members, &key) && member_add(box, child->tgid))
		bpf_map_delete_elem(&members, &key);
	return 0;
}

SEC("lsm/task_free")
int BPF_PROG(on_task_free, struct task_struct *task)
{
	member_release(address_of(task));
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	if (!task->signal->live.counter)
		member_release(task->tgid);
	disk_errand_end();
	return 0;
}

/* Sub-cgroups are listed as they are made, which keeps every hook's look-up to one step at any depth. */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(on_cgroup_mkdir, struct cgroup *cgroup)
{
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
int BPF_PROG(on_cgroup_rmdir, struct cgroup *cgroup)
{
	__u64 id = cgroup->kn->id;
	struct slot *box = sandbox_of_cgroup(id);

	if (!box || cgroup->root->hierarchy_id)
		return 0;
	if (sandbox_is_tripped(box) || box->labels)
		bpf_map_update_elem(&silenced, &id, &(__u32){ 1 }, BPF_ANY);
	bpf_map_delete_elem(&cgroups, &id);
	return 0;
}
