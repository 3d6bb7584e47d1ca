/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the other hooks tell and ask of the `disk` and `files` limits. */
#pragma once

#include "bpf/attempt.h"

/* Notes that the thread is about to give `dentry` a file. */
int disk_expect_name(__u64 dentry);

/* Judges a truncation to `size`, which is free to make but lets a mapping fill it. Returns 0 or -ENOSPC. */
int disk_resize(struct slot *box, __u64 dentry, __s64 size);

/* Charges the last write of a thread that is ending. */
int disk_errand_end(void);

INLINE bool name_fits(const struct slot *box, const struct table_header *header, __u64 dentry)
{
	if (!header->files)
		return true;
	if (box->files >= header->files)
		return false;
	disk_expect_name(dentry);
	return true;
}
