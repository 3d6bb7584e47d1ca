/* Finds the parts of the repository whose top is the working folder. */
#include "policy/git.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define CONFIG_BYTES_MAX (1U << 20)

void repository_free(struct repository *repository)
{
	buffer_free(&repository->file);
	buffer_free(&repository->dir);
	buffer_free(&repository->common);
	buffer_free(&repository->hooks);
}

/* Resolves `name` from `folder`, and tells what is there. */
static enum host_file_type look(struct walker *walker, const char *folder, const char *name,
				struct walk *walk)
{
	auto_buffer struct buffer path = { 0 };

	buffer_add_text(&path, *name == '/' ? "" : folder);
	buffer_add_byte(&path, '/');
	buffer_add_text(&path, name);
	return !path.failed && walker_resolve(walker, path.data, walk) == 0 ? walk->file.type : HOST_MISSING;
}

static char *contents(struct walker *walker, const char *folder, const char *name, struct buffer *text)
{
	auto_walk struct walk walk = { 0 };

	if (look(walker, folder, name, &walk) != HOST_FILE ||
	    walker->host->read(walker->host, walk.path.data, CONFIG_BYTES_MAX, text) < 0)
		return NULL;
	return text->data;
}

/* The first line of a file, after `prefix`. */
static const char *pointer_read(struct walker *walker, const char *folder, const char *name,
				const char *prefix, struct buffer *text)
{
	char *line = contents(walker, folder, name, text);

	if (!line || !text_starts_with(line, prefix))
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	return line + strlen(prefix);
}

/* A setting of [core], in the plain form that git writes. */
static const char *core_setting(struct walker *walker, const char *dir, const char *name, struct buffer *text)
{
	const char *found = NULL;
	bool core = false;

	for (char *rest = contents(walker, dir, "config", text); rest;) {
		char *line = strsep(&rest, "\r\n");

		line += strspn(line, " \t");
		if (*line == '[')
			core = strncasecmp(line, "[core]", strlen("[core]")) == 0;
		if (!core || strncasecmp(line, name, strlen(name)) != 0)
			continue;
		line += strlen(name);
		line += strspn(line, " \t");
		if (*line++ == '=') {
			line += strspn(line, " \t\"");
			found = strsep(&line, "\"");
		}
	}
	return found && *found ? found : NULL;
}

static bool leads_to(struct walker *walker, const char *folder, const char *name, const char *wanted)
{
	auto_walk struct walk walk = { 0 };

	return name && look(walker, folder, name, &walk) != HOST_MISSING &&
	       strcmp(buffer_text(&walk.path), wanted) == 0;
}

static void path_add(struct buffer *list, const char *path, size_t length)
{
	buffer_add(list, path, length);
	buffer_add_byte(list, '\0');
}

/* Follows a .git file to a worktree's or a submodule's git folder. */
static void linked_find(struct walker *walker, const char *top, const char *file, struct repository *found)
{
	auto_buffer struct buffer forward = { 0 };
	auto_buffer struct buffer back = { 0 };
	auto_walk struct walk walk = { 0 };
	const char *target = pointer_read(walker, top, ".git", "gitdir: ", &forward);

	if (!target || look(walker, top, target, &walk) != HOST_FOLDER || !walk.path.length)
		return;

	const char *dir = walk.path.data;
	const char *parent_end = strrchr(dir, '/');
	size_t common_length = walk.path.length;
	size_t marker = strlen("/worktrees");

	/* The common folder follows from the git folder's place, not from a file that a sandbox could write.
	 */
	if ((size_t)(parent_end - dir) > marker && text_starts_with(parent_end - marker, "/worktrees/")) {
		common_length = parent_end - dir - marker;
		if (!leads_to(walker, dir, pointer_read(walker, dir, "gitdir", "", &back), file))
			return;
	} else if (!path_within(dir, top) &&
		   !leads_to(walker, dir, core_setting(walker, dir, "worktree", &back), top)) {
		return;
	}
	path_add(&found->dir, dir, walk.path.length);
	path_add(&found->common, dir, common_length);
}

static void hooks_add(struct walker *walker, const char *folder, const char *name, struct buffer *hooks)
{
	auto_buffer struct buffer links = { 0 };
	auto_walk struct walk walk = { 0 };

	buffer_add_text(hooks, *name == '/' ? "" : folder);
	buffer_add_text(hooks, *name == '/' ? "" : "/");
	path_add(hooks, name, strlen(name));
	if (look(walker, folder, name, &walk) != HOST_FOLDER ||
	    walker->host->list_links(walker->host, buffer_text(&walk.path), &links) < 0)
		return;
	for (size_t at = 0; at < links.length; at += strlen(links.data + at) + 1)
		buffer_add_format(hooks, "%s/%s%c", buffer_text(&walk.path), links.data + at, '\0');
}

static void hooks_find(struct walker *walker, const char *top, struct repository *found)
{
	auto_buffer struct buffer config = { 0 };
	const char *elsewhere = core_setting(walker, found->common.data, "hookspath", &config);

	hooks_add(walker, found->common.data, "hooks", &found->hooks);
	/* /dev/null is how people turn hooks off, and must stay writable. */
	if (elsewhere && *elsewhere != '~' && !path_within(elsewhere, "/dev") &&
	    !leads_to(walker, top, elsewhere, top))
		hooks_add(walker, top, elsewhere, &found->hooks);
}

int repository_find(struct walker *walker, struct repository *ret)
{
	auto_walk struct walk top_walk = { 0 };
	auto_walk struct walk walk = { 0 };
	struct repository found = { 0 };

	int r = walker_resolve(walker, walker->host->cwd, &top_walk);
	if (r < 0)
		return r;

	const char *top = buffer_text(&top_walk.path);
	enum host_file_type type = look(walker, top, ".git", &walk);
	const char *git = buffer_text(&walk.path);

	if (type == HOST_FOLDER && path_within(git, top)) {
		buffer_add_format(&found.dir, "%s/.git%c", top, '\0');
		path_add(&found.common, buffer_text(&found.dir), strlen(buffer_text(&found.dir)));
	} else if (type != HOST_MISSING) {
		buffer_add_format(&found.file, "%s/.git%c", top, '\0');
		if (type == HOST_FILE && !walk.detours.length)
			linked_find(walker, top, git, &found);
	}

	/* A sandbox can remove HEAD, to have the next one find no repository here. It cannot remove the
	 * config. */
	if (found.common.length && (look(walker, found.common.data, "config", &walk) == HOST_FILE ||
				    look(walker, found.common.data, "HEAD", &walk) == HOST_FILE)) {
		hooks_find(walker, top, &found);
	} else {
		found.dir.length = 0;
		found.common.length = 0;
	}
	*ret = found;
	return found.file.failed || found.dir.failed || found.common.failed || found.hooks.failed ? -ENOMEM
												  : 0;
}
