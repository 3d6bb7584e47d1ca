// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counts freed inodes, since a new file can be given the very dentry and inode addresses of an old one. */
#include "bpf/core/inode.h"

SEC("lsm/inode_free_security")
int BPF_PROG(on_inode_free, struct inode *inode)
{
	__u32 kind = inode->i_mode;

	/* /proc frees inodes whenever a process ends, and nothing about them is remembered. */
	if (!(S_ISDIR(kind) || S_ISREG(kind)) || UNTRUSTED(inode, inode)->i_sb->s_magic == PROC_SUPER_MAGIC)
		return 0;

	struct caches *caches = caches_find();
	if (caches)
		__sync_fetch_and_add(inode_frees_of(caches, address_of(inode), S_ISDIR(kind)), 1);
	return 0;
}
