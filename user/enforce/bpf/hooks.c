/* Fits the programs to the hooks that this kernel has. */
#include "enforce/bpf/hooks.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/text.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

#define LAYOUTS 2

/*
 * The leading arguments that a hook's programs read: a struct's name for a pointer to it, "n" for a number,
 * and "*" for any pointer. A hook that is not listed has none read.
 */
static const struct hook {
	const char *name;
	const char *layouts[LAYOUTS];
	bool optional; /* a kernel without it lacks the operation, or sends it through another hook */
	const char *programs[LAYOUTS]; /* where each layout has a program of its own */
} hooks[] = {
	{ "bprm_check_security", { "linux_binprm " } },
	{ "capable", { "cred * n n " } },
	{ "cgroup_attach_task", { "cgroup task_struct " }, true },
	{ "d_instantiate", { "dentry inode " } },
	{ "file_fcntl", { "file n n " } },
	{ "file_free_security", { "file " } },
	{ "file_ioctl", { "file n " } },
	{ "file_ioctl_compat", { "file n " }, true },
	{ "file_open", { "file " } },
	{ "file_permission", { "file n " } },
	{ "file_receive", { "file " } },
	{ "file_truncate", { "file " }, true },
	{ "inode_file_setattr", { "dentry " }, true },
	{ "inode_free_security", { "inode " } },
	{ "inode_init_security_anon", { "inode qstr " } },
	{ "inode_link", { "dentry " } },
	{ "inode_remove_acl", { "* dentry " }, true },
	{ "inode_removexattr", { "* dentry " } },
	{ "inode_set_acl", { "* dentry * posix_acl " }, true },
	{ "inode_setattr",
	  { "dentry iattr ", "* dentry iattr " },
	  false,
	  { "on_setattr", "on_setattr_idmap" } },
	{ "inode_setxattr", { "* dentry * * n " } },
	{ "key_permission", { "" }, true },
	{ "path_chmod", { "path n " } },
	{ "path_chown", { "path " } },
	{ "path_link", { "dentry path dentry " } },
	{ "path_mkdir", { "path dentry " } },
	{ "path_mknod", { "path dentry n " } },
	{ "path_rename", { "path dentry path dentry n " } },
	{ "path_rmdir", { "path dentry " } },
	{ "path_symlink", { "path dentry " } },
	{ "path_truncate", { "path " } },
	{ "path_unlink", { "path dentry " } },
	{ "perf_event_open", { "" }, true },
	{ "ptrace_access_check", { "task_struct n " } },
	{ "ptrace_traceme", { "task_struct " } },
	{ "rw_verify_area", { "n file * n " } },
	{ "socket_connect", { "socket * n " } },
	{ "socket_create", { "n n n n " } },
	{ "socket_post_create", { "socket n n n n " } },
	{ "socket_sendmsg", { "socket msghdr " } },
	{ "task_alloc", { "task_struct n " } },
	{ "task_free", { "task_struct " } },
	{ "task_kill", { "task_struct * n cred " } },
	{ "task_prlimit", { "cred cred n " } },
	{ "task_setioprio", { "task_struct " } },
	{ "task_setnice", { "task_struct " } },
	{ "task_setscheduler", { "task_struct " } },
	{ "unix_may_send", { "socket socket " } },
	{ "unix_stream_connect", { "sock sock " } },
	{ "uring_cmd", { "" }, true },
	{ "uring_override_creds", { "" }, true },
	{ "uring_sqpoll", { "" }, true },
	{ "vfs_fallocate", { "file n n n " } },
};

static const struct hook *hook_find(const char *name)
{
	static const struct hook unread = { .layouts = { "" } };

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (strcmp(hooks[i].name, name) == 0)
			return &hooks[i];
	return &unread;
}

static const struct btf_type *type_resolve(const struct btf *btf, __u32 id)
{
	int resolved = btf__resolve_type(btf, id);

	return btf__type_by_id(btf, resolved < 0 ? 0 : resolved);
}

static bool layout_fits(const struct btf *btf, const struct btf_type *prototype, const char *layout)
{
	for (int i = 0; *layout; i++, layout = strchr(layout, ' ') + 1) {
		if (i >= btf_vlen(prototype))
			return false;

		const struct btf_type *type = type_resolve(btf, btf_params(prototype)[i].type);
		if (btf_is_ptr(type) && *layout == '*')
			continue;

		const char *name = btf_is_ptr(type)
					   ? btf__name_by_offset(btf, type_resolve(btf, type->type)->name_off)
					   : "n";
		if (!text_starts_with(layout, name) || layout[strlen(name)] != ' ')
			return false;
	}
	return true;
}

/* These serve the disk limits alone, so a kernel that does not suit them only lacks that feature. */
static bool is_for_disk(const char *name)
{
	static const char *const names[] = { "d_instantiate", "file_free_security", "inode_link",
					     "rw_verify_area", "vfs_fallocate" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return false;
}

/* The kernel's LSM hooks. To search all its types for each would add a twentieth to the time of loading. */
struct functions {
	const struct btf *btf;
	ARRAY(__u32) hooks;
};

static const struct btf_type *prototype_find(const struct functions *kernel, const char *function)
{
	const struct btf *btf = kernel->btf;

	array_each (id, &kernel->hooks)
		if (strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, *id)->name_off), function) == 0)
			return btf__type_by_id(btf, btf__type_by_id(btf, *id)->type);

	int id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);
	return id < 0 ? NULL : btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
}

static int program_choose(const struct functions *kernel, struct bpf_program *program, const char *prefix,
			  const char *name, struct error *err, struct lacks *lacks)
{
	const struct hook *hook = hook_find(name);
	const struct btf *btf = kernel->btf;
	char function[LACK_BYTES];

	snprintf(function, sizeof(function), "%s%s", prefix, name);

	const struct btf_type *prototype = prototype_find(kernel, function);
	for (int i = 0; prototype && i < LAYOUTS && hook->layouts[i]; i++)
		if (layout_fits(btf, prototype, hook->layouts[i]))
			return bpf_program__set_autoload(
				program, !hook->programs[i] ||
						 strcmp(hook->programs[i], bpf_program__name(program)) == 0);

	if (is_for_disk(name))
		memcpy(lacks->missing[FEATURE_DISK], function, LACK_BYTES);
	if (is_for_disk(name) || (!prototype && hook->optional))
		return bpf_program__set_autoload(program, false);
	if (!prototype)
		return error_say(
			err, -ENOTSUP,
			"this kernel has no LSM hook %s: it needs CONFIG_BPF_LSM, CONFIG_SECURITY_PATH and "
			"CONFIG_SECURITY_NETWORK",
			name);
	return error_say(
		err, -ENOTSUP,
		"this kernel's LSM hook %s takes arguments that cordon does not know: upgrade cordon", name);
}

int hooks_choose(struct bpf_object *object, const struct btf *kernel, struct error *err, struct lacks *lacks)
{
	struct functions functions = { kernel };
	struct bpf_program *program;
	int r = 0;

	for (__u32 id = 1; id < btf__type_cnt(kernel); id++) {
		const struct btf_type *type = btf__type_by_id(kernel, id);

		if (btf_is_func(type) &&
		    text_starts_with(btf__name_by_offset(kernel, type->name_off), "bpf_lsm_"))
			(void)array_push(&functions.hooks, id);
	}
	bpf_object__for_each_program (program, object) {
		const char *section = bpf_program__section_name(program);

		if (r == 0 && text_starts_with(section, "lsm/"))
			r = program_choose(&functions, program, "bpf_lsm_", section + strlen("lsm/"), err,
					   lacks);
		if (r == 0 && text_starts_with(section, "fentry/"))
			r = program_choose(&functions, program, "", section + strlen("fentry/"), err, lacks);
	}
	free(functions.hooks.items);
	return r;
}
