/* Resolves paths in the host's view. */
#include "policy/walk.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define SYMLINKS_MAX 40
#define NAMES_KNOWN_MAX 200000

void walker_free(struct walker *walker)
{
	intern_free(&walker->paths);
	intern_free(&walker->links);
	free(walker->entries.items);
}

void walk_free(struct walk *walk)
{
	buffer_free(&walk->path);
	buffer_free(&walk->detours);
}

bool path_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* These lead somewhere else for each process, and the kernel judges them by whose they are. */
static bool is_own(const char *path)
{
	static const char *const own[] = { "/proc/self", "/proc/thread-self", "/dev/fd",
					   "/dev/stdin", "/dev/stdout",	      "/dev/stderr" };

	for (size_t i = 0; i < sizeof(own) / sizeof(*own); i++)
		if (strcmp(path, own[i]) == 0)
			return true;
	return false;
}

static int entry_find(struct walker *walker, const struct buffer *path, struct walk_entry *ret)
{
	int number = intern_add(&walker->paths, path->data, path->length);

	if (number < 0 || number >= NAMES_KNOWN_MAX || (uint32_t)number > walker->entries.count)
		return -ENOMEM;
	if ((uint32_t)number < walker->entries.count) {
		*ret = walker->entries.items[number];
		return 0;
	}

	auto_buffer struct buffer link = { 0 };
	struct walk_entry entry = { 0 };
	int r = is_own(path->data) ? 0 : walker->host->inspect(walker->host, path->data, &entry.file, &link);

	if (r == -ENOENT || r == -ENOTDIR || r == -EACCES || r == -ENAMETOOLONG)
		r = 0;
	if (entry.file.type == HOST_SYMLINK)
		entry.link = intern_add(&walker->links, buffer_text(&link), link.length);
	if (entry.link < 0 || link.failed || !array_push(&walker->entries, entry))
		return -ENOMEM;
	*ret = entry;
	return r;
}

static void name_drop(struct buffer *path)
{
	while (path->length && path->data[--path->length] != '/')
		;
	if (path->data)
		path->data[path->length] = '\0';
}

/* Moves the next name from `*rest` to the end of `path`. Returns 1 for a name, -1 for "..", 0 for ".". */
static int name_move(struct buffer *path, const char **rest)
{
	const char *name = *rest + strspn(*rest, "/");

	*rest = strchrnul(name, '/');
	if (*rest == name || (*rest == name + 1 && *name == '.'))
		return 0;
	if (*rest == name + 2 && name[0] == '.' && name[1] == '.') {
		name_drop(path);
		return -1;
	}
	buffer_add_byte(path, '/');
	buffer_add(path, name, *rest - name);
	return 1;
}

static void detour_note(struct walk *walk, const char *rest)
{
	auto_buffer struct buffer detour = { 0 };

	buffer_add(&detour, walk->path.data, walk->path.length);
	while (*rest)
		if (name_move(&detour, &rest) < 0)
			return;
	buffer_add(&walk->detours, buffer_text(&detour), detour.length + 1);
	walk->detours.failed |= detour.failed;
}

/* Puts a symlink's text in place of its name, and leaves what is still to walk in `pending`. */
static void link_follow(struct walk *walk, const char *link, const char *rest, struct buffer *pending)
{
	struct buffer next = { 0 };

	detour_note(walk, rest);
	buffer_add_text(&next, link);
	buffer_add_text(&next, rest);
	buffer_free(pending);
	*pending = next;
	if (*link == '/')
		buffer_clear(&walk->path);
	else
		name_drop(&walk->path);
}

int walker_resolve(struct walker *walker, const char *path, struct walk *walk)
{
	static const struct host_file folder = { HOST_FOLDER };
	auto_buffer struct buffer pending = { 0 };
	size_t real_length = 0; /* of the part of the path that is a folder */
	int links = 0;

	buffer_clear(&walk->path);
	buffer_clear(&walk->detours);
	walk->file = folder;
	if (*path != '/')
		buffer_add_format(&pending, "%s/%s", walker->host->cwd, path);

	for (const char *rest = *path == '/' ? path : buffer_text(&pending); *rest;) {
		size_t before = walk->path.length;
		int moved = name_move(&walk->path, &rest);
		struct walk_entry entry = { 0 };

		if (walk->path.failed || walk->path.length >= PATH_MAX)
			return walk->path.failed ? -ENOMEM : -ENAMETOOLONG;
		if (moved < 0 && walk->path.length <= real_length) {
			real_length = walk->path.length;
			walk->file = folder;
		}
		if (moved <= 0)
			continue;

		int r = before == real_length ? entry_find(walker, &walk->path, &entry) : 0;
		if (r < 0 || (entry.file.type == HOST_SYMLINK && ++links > SYMLINKS_MAX))
			return r < 0 ? r : -ELOOP;
		if (entry.file.type == HOST_SYMLINK) {
			link_follow(walk, intern_key(&walker->links, entry.link), rest, &pending);
			rest = buffer_text(&pending);
			entry.file = folder;
		}
		walk->file = entry.file;
		real_length = entry.file.type == HOST_FOLDER ? walk->path.length : real_length;
	}
	return pending.failed || walk->detours.failed ? -ENOMEM : 0;
}
