/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What every BPF source file starts from: the helpers, and the means of getting along with the verifier.
 *
 * A function that is not static is verified once for each program, on its own. It takes only numbers and
 * pointers to plain structs, and must check those for NULL. Kernel objects reach it as addresses.
 */
#pragma once

#include "bpf/abi.h"
#include "vmlinux.h"

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/magic.h>
#include <linux/stat.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define INLINE static __always_inline __attribute__((unused))

#define FMODE_READ 0x1U
#define FMODE_WRITE 0x2U

/*
 * Zero, but not to the verifier. Linux 6.1 checks a bpf_loop callback once, and cuts out each branch that
 * the first turn cannot take; 6.12 goes round until the state repeats. So a loop's state either starts from
 * this, or is touched only by a function that is not static, which knows nothing of it.
 */
extern volatile __u64 opaque_zero;

/* Zeroes a whole struct in the same way: a read that fails clears its target. */
#define opaque_clear(object) bpf_probe_read_kernel(object, sizeof(*(object)), NULL)

/* Turns a typed pointer into a plain number. */
INLINE __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm volatile("%0 = -%0\n\t%0 = -%0" : "+r"(address));
	return address;
}

/* Reads a member, or a chain of them, from the kernel object of `type` at `address`. */
#define PEEK(type, address, ...)                                                                             \
	({                                                                                                   \
		struct type *peeked_ = (struct type *)(address);                                             \
		BPF_CORE_READ(peeked_, __VA_ARGS__);                                                         \
	})

#define OFFSET(type, member) __builtin_preserve_field_info(((struct type *)0)->member, BPF_FIELD_BYTE_OFFSET)

/* The address of the `type` that holds `member` at `address`. */
#define HOLDER(type, member, address) ((__u64)(address)-OFFSET(type, member))

/* Linux 6.12 wants proof that a hook returns an errno or 0. */
INLINE int hook_result(int result)
{
	long wide = result;

	barrier_var(wide);
	if (wide > 0)
		return -EPERM;
	barrier_var(wide);
	return wide < -4095 ? -EPERM : (int)wide;
}

/* A bpf_loop callback must return 0 or 1. Clang sees that a function does so; the verifier does not. */
INLINE long loop_result(int done)
{
	barrier_var(done);
	return done != 0;
}

INLINE __u64 mix(__u64 sum, __u64 value)
{
	sum = (sum ^ value) * 0x9e3779b97f4a7c15ULL;
	return sum ^ sum >> 32;
}

INLINE bool cred_has_capabilities(__u64 cred)
{
	__u64 permitted = 0;

	bpf_probe_read_kernel(&permitted, sizeof(permitted), (void *)(cred + OFFSET(cred, cap_permitted)));
	return permitted != 0;
}

/*
 * True inside the kernel's own work on a task's behalf, as when overlayfs acts on a layer with the
 * credentials of whoever mounted it. A task can borrow its own earlier ones through io_uring, but those hold
 * no capability.
 */
INLINE bool creds_are_borrowed(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 cred = address_of(task->cred);

	return cred != address_of(task->real_cred) && cred_has_capabilities(cred);
}

/* True if the task's System V objects and message queues are the host's. */
INLINE bool ipc_is_shared(void)
{
	const __u32 first_ipc_namespace = 0xefffffff;

	return bpf_get_current_task_btf()->nsproxy->ipc_ns->ns.inum == first_ipc_namespace;
}

/* The address of the file at descriptor `fd` of the current task, or 0. */
INLINE __u64 file_at(__u32 fd)
{
	struct fdtable *table = PEEK(task_struct, bpf_get_current_task(), files, fdt);
	__u64 file = 0;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

INLINE struct file_id file_id_of(__u64 inode)
{
	return (struct file_id){ .inode = PEEK(inode, inode, i_ino),
				 .device = PEEK(inode, inode, i_sb, s_dev) };
}
