/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What every BPF source file starts from: the helpers, and the means of getting along with the verifier.
 *
 * A function that is not static is verified once for each program, on its own. It takes only numbers and
 * pointers to plain structs, and must check those for NULL. Kernel objects reach it as addresses.
 */
#pragma once

#include "bpf/abi.h"
#include "bpf/cast.h"
#include "bpf/features.h"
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

/*
 * A bit for each enum feature that this kernel lacks. The verifier knows its value, and so never reaches a
 * read of a missing member. The test must stand in the function that reads, unless that is inlined.
 */
extern const volatile __u32 features_lacking;

#define kernel_has(feature) feature_is_present(FEATURE_##feature)

/* The barrier keeps this a branch of its own. Folded into a neighbouring test, the verifier would lose it. */
INLINE bool feature_is_present(enum feature feature)
{
	if (features_lacking & 1U << feature)
		return false;
	barrier();
	return true;
}

/* For members that stand in for each other. */
#define EXISTS(type, member) bpf_core_field_exists(((struct type *)0)->member)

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

/* Whether the kernel has bpf_rdonly_cast, as from Linux 6.2. A read then costs a tenth of the helper. */
extern const volatile __u32 kernel_casts;

/* Reads a number of 1, 2, 4 or 8 bytes from kernel memory, or gives 0. See bpf/cast.h. */
INLINE __u64 kernel_read(__u64 address, const __u32 size)
{
	__u64 copy;
	register __u64 value asm("r0");
	register __u64 *to asm("r1") = &copy;
	register __u64 from asm("r3") = address;

	asm volatile("r1 = r1\n\t"
		     "r2 = %[size]\n\t"
		     "call %[helper]\n\t"
		     "r0 = *(u%[bits] *)%[copy]"
		     : "=r"(value), "+r"(to), "+r"(from), [copy] "=m"(copy)
		     : [size] "i"(size), [bits] "i"(8 * size), [helper] "i"(READ_HELPER)
		     : "r2", "r4", "r5", "memory");
	return value;
}

/*
 * For each pointer that is loaded through one that it trusts, the verifier searches all the kernel's types by
 * name, which was half the time of loading. It does not trust the result of a cast.
 */
#define UNTRUSTED(type, pointer)                                                                             \
	({                                                                                                   \
		static struct type *(*const cast_)(const void *object, __u32 id) = (void *)CAST_HELPER;      \
		cast_(pointer, bpf_core_type_id_kernel(struct type));                                        \
	})

INLINE struct task_struct *task_current(void)
{
	return UNTRUSTED(task_struct, bpf_get_current_task_btf());
}

/* BPF_CORE_READ takes each step with this. Both machines are little-endian. */
#undef bpf_core_read
#define bpf_core_read(target, size, source)                                                                  \
	({                                                                                                   \
		_Static_assert((size) <= sizeof(__u64), "too large for kernel_read");                        \
		__u64 value_ = kernel_read((__u64)__builtin_preserve_access_index(source), size);            \
		__builtin_memcpy(target, &value_, size);                                                     \
	})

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

/* A product with this spreads a number's bits over the top ones. */
#define GOLDEN 0x9e3779b97f4a7c15ULL

INLINE __u64 mix(__u64 sum, __u64 value)
{
	sum = (sum ^ value) * GOLDEN;
	return sum ^ sum >> 32;
}

INLINE bool cred_has_capabilities(__u64 cred)
{
	return kernel_read(cred + OFFSET(cred, cap_permitted), sizeof(__u64)) != 0;
}

/*
 * True inside the kernel's own work on a task's behalf, as when overlayfs acts on a layer with the
 * credentials of whoever mounted it. A task can borrow its own earlier ones through io_uring, but those hold
 * no capability.
 */
INLINE bool creds_are_borrowed(void)
{
	struct task_struct *task = task_current();
	__u64 cred = address_of(task->cred);

	return cred != address_of(task->real_cred) && cred_has_capabilities(cred);
}

/* True if the task's System V objects and message queues are the host's. */
INLINE bool ipc_is_shared(void)
{
	const __u32 first_ipc_namespace = 0xefffffff;

	return !kernel_has(IPC) || task_current()->nsproxy->ipc_ns->ns.inum == first_ipc_namespace;
}

/* The address of the file at descriptor `fd` of the current task, or 0. */
INLINE __u64 file_at(__u32 fd)
{
	struct fdtable *table = PEEK(task_struct, bpf_get_current_task(), files, fdt);

	return fd < BPF_CORE_READ(table, max_fds)
		       ? kernel_read((__u64)(BPF_CORE_READ(table, fd) + fd), sizeof(__u64))
		       : 0;
}

INLINE __u64 task_cgroup(__u64 task)
{
	return PEEK(task_struct, task, cgroups, dfl_cgrp, kn, id);
}

/* The address of the file of a task's program, or 0. */
INLINE __u64 task_program(__u64 task)
{
	return kernel_has(PROGRAM_NAMES) ? (__u64)PEEK(task_struct, task, mm, exe_file) : 0;
}
