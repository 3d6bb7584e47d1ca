/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the sandbox that something belongs to, and that sandbox's table. */
#pragma once

#include "bpf/maps.h"
#include "bpf/match.h"

#define SIGKILL 9

/* True until the exec of a newcomer's command is complete. */
int task_is_newcomer(__u64 task);

/* True while the current task is a newcomer that no policy binds. */
int newcomer_is_free(void);

/* For an exec by the current task. Returns 0 if it is only that of systemd's executor. */
int newcomer_bind(struct slot *box);

INLINE struct slot *sandbox_of_cgroup(__u64 cgroup_id)
{
	__u32 *index = bpf_map_lookup_elem(&cgroups, &cgroup_id);

	return index ? bpf_map_lookup_elem(&slots, index) : NULL;
}

/* The current task's sandbox, whatever its state. */
INLINE struct slot *sandbox_any(void)
{
	return sandbox_of_cgroup(bpf_get_current_cgroup_id());
}

/* The sandbox that binds the current task: none while its launcher is still setting it up. */
INLINE struct slot *sandbox_current(void)
{
	struct slot *box = sandbox_any();

	if (!box || box->state == SLOT_ARMING)
		return NULL;
	return box->has_newcomers && newcomer_is_free() ? NULL : box;
}

INLINE bool sandbox_is_tripped(const struct slot *box)
{
	return *(volatile const __u32 *)&box->state == SLOT_TRIPPED;
}

/* Ends a hook. A task of a tripped sandbox dies at its first, even with no daemon to kill it. */
INLINE int sandbox_answer(const struct slot *box, int result)
{
	if (!sandbox_is_tripped(box))
		return hook_result(result);

	bpf_send_signal(SIGKILL);
	return -EPERM;
}

INLINE bool sandbox_holds_cgroup(const struct slot *box, __u64 cgroup_id)
{
	__u32 *index = bpf_map_lookup_elem(&cgroups, &cgroup_id);

	return index && *index == box->index;
}

INLINE bool sandbox_holds_task(const struct slot *box, __u64 task)
{
	return sandbox_holds_cgroup(box, PEEK(task_struct, task, cgroups, dfl_cgrp, kn, id)) &&
	       !(box->has_newcomers && task_is_newcomer(task));
}

/* `pid` is the address of a struct pid, or 0. */
INLINE bool sandbox_holds_pid(const struct slot *box, __u64 pid)
{
	__u64 link = pid ? (__u64)PEEK(pid, pid, tasks[0].first) : 0;

	return link && sandbox_holds_task(box, HOLDER(task_struct, pid_links, link));
}

INLINE bool sandbox_holds_socket(const struct slot *box, __u64 sock)
{
	return sandbox_holds_cgroup(box, PEEK(sock, sock, sk_cgrp_data.cgroup, kn, id));
}

/* A call reads its sandbox's table once, so that a reload shows it the old policy or the new, whole. */
INLINE __u32 sandbox_table(const struct slot *box)
{
	return *(volatile const __u32 *)&box->table;
}

INLINE bool matcher_open(struct matcher *m, __u32 table)
{
	__u32 key = table >> TABLE_SLAB_SHIFT;
	void *slab = bpf_map_lookup_elem(&slabs, &key);

	if (!slab)
		return false;
	m->cells = bpf_map_lookup_elem(slab, &(__u32){ 0 });
	m->base = table;
	return m->cells != NULL;
}

INLINE const struct table_header *table_header(__u32 table)
{
	struct matcher m;

	return matcher_open(&m, table) ? match_header(&m) : NULL;
}
