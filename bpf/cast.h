/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The numbers of two helpers that do not exist. The loader rewrites each call of one, according to whether
 * the kernel has bpf_rdonly_cast. A branch would be simpler, but the verifier takes out each dead one by
 * moving all the code after it, which was a third of the time of loading.
 */
#pragma once

/* Becomes bpf_rdonly_cast, or else gives its first argument. */
#define CAST_HELPER 0x7ca57ca5

/* The third of kernel_read's four instructions. It becomes bpf_probe_read_kernel, or all four become a cast.
 */
#define READ_HELPER 0x7ca57ca6
