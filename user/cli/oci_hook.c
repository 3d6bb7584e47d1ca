/* cordon oci-hook */
#include "base/cleanup.h"
#include "base/layout.h"
#include "base/text.h"
#include "cli/attachment.h"
#include "cli/connection.h"
#include "cli/verb.h"
#include "policy/presets.h"
#include "sys/cgroup.h"
#include "sys/file.h"

#include <fcntl.h>
#include <string.h>
#include <syslog.h>

#define DOCUMENT_BYTES_MAX (16U << 20)
#define POLICY_ANNOTATION "cordon.policy"
#define POLICY_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@-"
#define LONG_ID_BYTES 64
#define SHORT_ID_BYTES 12

struct container {
	cJSON *state;  /* what the runtime wrote to stdin */
	cJSON *config; /* its bundle's config.json */
	char name[LONG_ID_BYTES + 1];
	char policy_path[PATH_MAX];
};

static void container_free(struct container *container)
{
	cJSON_Delete(container->state);
	cJSON_Delete(container->config);
}

static cJSON *document_read(int fd)
{
	auto_buffer struct buffer text = { 0 };

	return file_read_all(fd, DOCUMENT_BYTES_MAX, &text) < 0 ? NULL : cJSON_Parse(buffer_text(&text));
}

static int container_read(struct container *container, struct error *err)
{
	char path[PATH_MAX];

	container->state = isatty(STDIN_FILENO) ? NULL : document_read(STDIN_FILENO);
	const char *bundle = json_get_text(container->state, "bundle", NULL);
	const char *id = json_get_text(container->state, "id", NULL);
	uint64_t pid = json_get_number(container->state, "pid", 0);
	if (!bundle || !id || !pid || pid > INT32_MAX)
		return error_say(err, -EINVAL,
				 "stdin must hold a container's state, with its id, pid and bundle: a "
				 "container runtime runs this as a createRuntime hook");

	/* Engines show a generated id by its first few digits. */
	bool generated = strspn(id, "0123456789abcdef") == LONG_ID_BYTES;
	snprintf(container->name, (generated ? SHORT_ID_BYTES : LONG_ID_BYTES) + 1, "%s", id);
	snprintf(path, sizeof(path), "%s/config.json", bundle);

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_set(err, -errno, "cannot read %s", path);
	container->config = document_read(fd);
	if (!json_get_text(json_get(container->config, "root"), "path", NULL))
		return error_say(err, -EINVAL, "%s is not a container's configuration with a root.path",
				 path);
	return 0;
}

/* An image can bring annotations of its own, so this one can only choose among the host's policies. */
static int policy_choose(struct container *container, struct error *err, const char **ret_source)
{
	const char *name = json_get_text(json_get(container->config, "annotations"), POLICY_ANNOTATION, NULL);

	if (!name)
		return error_say(
			err, -EINVAL,
			"give the hook a --policy, or the container the annotation " POLICY_ANNOTATION);
	snprintf(container->policy_path, sizeof(container->policy_path), CONFIG_DIR "/%s.json", name);

	bool installed =
		!name[strspn(name, POLICY_NAME_CHARACTERS)] && access(container->policy_path, F_OK) == 0;
	if (!installed && !preset_text(name))
		return error_say(err, -ENOENT,
				 "the annotation " POLICY_ANNOTATION " must be a preset, or the NAME of a "
				 "policy " CONFIG_DIR "/NAME.json, and \"%.80s\" is neither",
				 name);
	*ret_source = installed ? container->policy_path : name;
	return 0;
}

static const char *variable_find(const cJSON *process, const char *prefix)
{
	const char *value = NULL;
	const cJSON *entry;

	cJSON_ArrayForEach (entry, json_get(process, "env"))
		if (cJSON_IsString(entry) && text_starts_with(entry->valuestring, prefix))
			value = entry->valuestring + strlen(prefix);
	return value;
}

/* At createRuntime the container has its mounts, still beneath the folder that will become its root. */
static int view_foresee(const struct container *container, struct error *err, struct view *view)
{
	const char *root = json_get_text(json_get(container->config, "root"), "path", "");
	const char *bundle = root[0] == '/' ? "" : json_get_text(container->state, "bundle", "");
	const cJSON *process = json_get(container->config, "process");
	const char *home = variable_find(process, "HOME=");
	auto_buffer struct buffer path = { 0 };

	buffer_add_format(&path, "%s/%s", bundle, root);
	if (!realpath(buffer_text(&path), view->root))
		return error_set(err, -errno, "cannot find the container's root %s", buffer_text(&path));
	view->pid = (pid_t)json_get_number(container->state, "pid", 0);
	view->search_path = variable_find(process, "PATH=");
	snprintf(view->cwd, sizeof(view->cwd), "%s", json_get_text(process, "cwd", "/"));

	int r = view_user_find(view, json_get_number(json_get(process, "user"), "uid", 0), err);
	if (r == 0 && home && home[0] == '/')
		snprintf(view->user.home, sizeof(view->user.home), "%s", home);
	return r;
}

/* Once its program runs, no exec may ever come to bind it. */
static int stage_check(const struct container *container, struct error *err)
{
	const char *status = json_get_text(container->state, "status", "creating");

	if (strcmp(status, "creating") == 0 || strcmp(status, "created") == 0)
		return 0;
	return error_say(err, -EINVAL, "the container is %.20s: this must be a createRuntime hook", status);
}

static int container_guard(struct container *container, struct attachment *attachment, struct error *err)
{
	auto_json cJSON *result = NULL;
	const cJSON *word;

	int r = container_read(container, err);
	if (r == 0)
		r = stage_check(container, err);
	if (r == 0 && !attachment->policy.source)
		r = policy_choose(container, err, &attachment->policy.source);
	if (r == 0 && geteuid() != 0)
		r = error_say(err, -EPERM, "only root's containers can be guarded");
	if (r == 0)
		r = view_foresee(container, err, &attachment->view);
	if (r < 0)
		return r;

	r = cgroup_of_process(attachment->view.pid, &attachment->cgroup);
	if (r < 0)
		return error_set(err, r, "cannot find the container's cgroup");
	attachment->natural_name = container->name;
	attachment->command = cJSON_CreateArray();
	cJSON_ArrayForEach (word, json_get(json_get(container->config, "process"), "args"))
		cJSON_AddItemToArray(attachment->command,
				     json_encoded_new(cJSON_IsString(word) ? word->valuestring : ""));

	auto_close int fd = connection_open(err);
	return fd < 0 ? fd : attachment_make(attachment, fd, err, &result);
}

static int oci_hook_main(int argc, char **argv)
{
	/* With no parser of its own, argp hands the input to the first child. */
	const struct argp parser = {
		NULL, NULL, NULL,
		"Guards a container from its first instruction. A runtime such as crun or runc calls it as a "
		"createRuntime hook, and does not start the container if it fails.\vWithout --policy, the "
		"container's annotation " POLICY_ANNOTATION "=NAME chooses " CONFIG_DIR
		"/NAME.json or a preset.",
		(const struct argp_child[]){ { &attachment_argp }, { 0 } }
	};
	__attribute__((cleanup(container_free))) struct container container = { 0 };
	auto_attachment struct attachment attachment = { .next_exec = true };
	auto_buffer struct buffer shown = { 0 };
	struct error err;

	argp_parse(&parser, argc, argv, 0, NULL, &attachment);
	if (container_guard(&container, &attachment, &err) == 0)
		return 0;
	complain("%s", err.message);
	/* crun throws a hook's stderr away. */
	text_add_visible(&shown, err.message);
	if (container.config)
		syslog(LOG_DAEMON | LOG_ERR, "cannot guard a container: %s", buffer_text(&shown));
	return EXIT_NO;
}

VERB(oci_hook, "oci-hook", "Guards a container, as a hook of its runtime", 8, oci_hook_main);
