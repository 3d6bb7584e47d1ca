/* Fits the programs to the hooks that this kernel has. */
#include "kernel/hooks.h"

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
	{ "d_instantiate", { "dentry inode " } },
	{ "file_fcntl", { "file n n " } },
	{ "file_free_security", { "file " } },
	{ "file_ioctl", { "file n " } },
	{ "file_ioctl_compat", { "file n " }, true },
	{ "file_open", { "file " } },
	{ "file_permission", { "file n " } },
	{ "file_receive", { "file " } },
	{ "file_truncate", { "file " }, true },
	{ "inode_free_security", { "inode " } },
	{ "inode_init_security_anon", { "inode qstr " } },
	{ "inode_remove_acl", { "* dentry " }, true },
	{ "inode_removexattr", { "* dentry " } },
	{ "inode_set_acl", { "* dentry " }, true },
	{ "inode_setattr",
	  { "dentry iattr ", "* dentry iattr " },
	  false,
	  { "on_setattr", "on_setattr_idmap" } },
	{ "inode_setxattr", { "* dentry " } },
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

static int program_choose(const struct btf *btf, struct bpf_program *program, const char *name,
			  struct error *err)
{
	const struct hook *hook = hook_find(name);
	char function[96];

	snprintf(function, sizeof(function), "bpf_lsm_%s", name);
	int id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);
	if (id < 0 && hook->optional)
		return bpf_program__set_autoload(program, false);
	if (id < 0)
		return error_say(
			err, -ENOTSUP,
			"this kernel has no LSM hook %s: it needs CONFIG_BPF_LSM, CONFIG_SECURITY_PATH and "
			"CONFIG_SECURITY_NETWORK",
			name);

	const struct btf_type *prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	for (int i = 0; i < LAYOUTS && hook->layouts[i]; i++)
		if (layout_fits(btf, prototype, hook->layouts[i]))
			return bpf_program__set_autoload(
				program, !hook->programs[i] ||
						 strcmp(hook->programs[i], bpf_program__name(program)) == 0);
	return error_say(
		err, -ENOTSUP,
		"this kernel's LSM hook %s takes arguments that cordon does not know: upgrade cordon", name);
}

int hooks_choose(struct bpf_object *object, struct error *err)
{
	struct btf *btf = btf__load_vmlinux_btf();
	struct bpf_program *program;
	int r = 0;

	if (!btf)
		return error_set(err, -errno, "cannot read the kernel's BTF");
	bpf_object__for_each_program (program, object) {
		const char *section = bpf_program__section_name(program);

		if (r == 0 && text_starts_with(section, "lsm/"))
			r = program_choose(btf, program, section + strlen("lsm/"), err);
	}
	btf__free(btf);
	return r;
}
