/* The files that the record is cut into: their names, their order and their lines. */
#include "audit/segment.h"

#include "base/cleanup.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define PREFIX "audit-"
#define DRAFT_FILE "draft.tmp"
#define PIECE_BYTES (64U << 10)

struct segment_name segment_name(uint64_t first, const char *suffix)
{
	struct segment_name name;

	snprintf(name.text, sizeof(name.text), PREFIX "%016" PRIu64 "%s", first, suffix);
	return name;
}

int segment_folder_open(const char *dir, struct error *err)
{
	int fd = open(dir, O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EACCES)
		return error_say(err, -EACCES, "cannot read the record in %s: use sudo, or --dir with a copy",
				 dir);
	if (errno == ENOENT)
		return error_say(err, -ENOENT, "there is no record in %s: the folder does not exist", dir);
	return error_set(err, -errno, "cannot open the record in %s", dir);
}

static bool name_parse(const char *name, struct segment *ret_segment)
{
	if (!text_starts_with(name, PREFIX))
		return false;

	uint64_t first = strtoull(name + strlen(PREFIX), NULL, 10);
	bool packed = strcmp(name, segment_name(first, SEGMENT_PACKED).text) == 0;

	*ret_segment = (struct segment){ .first = first, .packed = packed };
	return packed || strcmp(name, segment_name(first, SEGMENT_PLAIN).text) == 0;
}

static int segment_compare(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	if (a->first != b->first)
		return a->first < b->first ? -1 : 1;
	return a->packed - b->packed;
}

static void list_order(struct segment_list *list)
{
	size_t kept = 0;

	if (!list->items)
		return;
	qsort(list->items, list->count, sizeof(*list->items), segment_compare);
	for (size_t i = 0; i < list->count; i++) {
		if (kept && list->items[kept - 1].first == list->items[i].first)
			continue;
		list->items[kept++] = list->items[i];
		list->bytes += list->items[i].bytes;
	}
	list->count = kept;
}

int segment_list(int dir_fd, struct segment_list *ret_list)
{
	auto_buffer struct buffer found = { 0 };
	auto_close int fd = openat(dir_fd, ".", O_DIRECTORY | O_CLOEXEC);
	auto_closedir DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return -errno;
	take_fd(&fd);

	for (const struct dirent *entry; errno = 0, (entry = readdir(dir));) {
		struct segment segment;
		struct stat status;

		if (!name_parse(entry->d_name, &segment))
			continue;
		if (fstatat(dir_fd, entry->d_name, &status, 0) == 0)
			segment.bytes = status.st_size;
		buffer_add(&found, &segment, sizeof(segment));
	}
	if (errno || found.failed)
		return found.failed ? -ENOMEM : -errno;

	*ret_list = (struct segment_list){ .count = found.length / sizeof(struct segment) };
	ret_list->items = (struct segment *)take_ptr(&found.data);
	list_order(ret_list);
	return 0;
}

void segment_list_free(struct segment_list *list)
{
	free(list->items);
	*list = (struct segment_list){ 0 };
}

int segment_open(int dir_fd, uint64_t first, struct segment_reader *reader)
{
	/* A copy comes from someone else, and a pipe in it must not hang the reader. */
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	struct stat status;

	segment_close(reader);
	reader->name = segment_name(first, SEGMENT_PLAIN);
	auto_close int fd = openat(dir_fd, reader->name.text, flags);
	if (fd < 0 && errno == ENOENT) {
		reader->name = segment_name(first, SEGMENT_PACKED);
		fd = openat(dir_fd, reader->name.text, flags);
	}
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;

	reader->file = gzdopen(fd, "r");
	if (!reader->file)
		return -ENOMEM;
	take_fd(&fd);
	gzbuffer(reader->file, PIECE_BYTES / 2);
	return 0;
}

void segment_close(struct segment_reader *reader)
{
	if (reader->file)
		gzclose(reader->file);
	buffer_free(&reader->held);
	*reader = (struct segment_reader){ 0 };
}

static int reader_fill(struct segment_reader *reader)
{
	char *end = buffer_reserve(&reader->held, PIECE_BYTES);
	if (!end)
		return -ENOMEM;

	int code, got = gzread(reader->file, end, PIECE_BYTES);
	if (got > 0) {
		buffer_grow(&reader->held, got);
		return got;
	}
	gzerror(reader->file, &code);
	if (code != Z_OK)
		return code == Z_ERRNO ? -EIO : -EBADMSG;
	gzclearerr(reader->file);
	return 0;
}

int segment_next(struct segment_reader *reader, struct span *ret_line)
{
	struct buffer *held = &reader->held;

	for (size_t searched = reader->taken;;) {
		const char *text = buffer_text(held), *start = text + reader->taken;
		const char *newline = memchr(text + searched, '\n', held->length - searched);

		if (newline) {
			*ret_line = (struct span){ start, reader->overlong ? 0 : newline - start };
			reader->taken = newline + 1 - text;
			reader->overlong = false;
			reader->number++;
			return 1;
		}
		if (held->length - reader->taken > RECORD_MAX_BYTES) {
			reader->overlong = true;
			reader->taken = held->length;
		}
		buffer_consume(held, reader->taken);
		reader->taken = 0;
		searched = held->length;

		int r = reader_fill(reader);
		if (r <= 0)
			return r;
	}
}

struct span segment_rest(const struct segment_reader *reader)
{
	return (struct span){ buffer_text(&reader->held) + reader->taken,
			      reader->held.length - reader->taken };
}

int segment_format_check(const struct segment_reader *reader, const struct record *record, struct error *err)
{
	if (reader->number > 1 || span_number(record_get(record, "format")) <= RECORD_FORMAT)
		return 0;
	return error_say(err, -EPROTONOSUPPORT, "%s is in a newer format: read it with a newer cordon",
			 reader->name.text);
}

void segment_add_origin(struct buffer *line)
{
	struct utsname host = { 0 };

	uname(&host);
	member_add_number(line, "format", RECORD_FORMAT);
	member_add_text(line, "hostname", host.nodename);
}

uint64_t segment_offset(const struct segment_reader *reader)
{
	return gzoffset(reader->file);
}

int segment_draft_open(int dir_fd, struct segment_draft *ret_draft)
{
	auto_close int fd =
		openat(dir_fd, DRAFT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	auto_close int twin = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (twin < 0)
		return -errno;

	/* Most of what is left is hashes, which no higher level shrinks. */
	gzFile file = gzdopen(twin, "w1");
	if (!file)
		return -ENOMEM;
	take_fd(&twin);
	*ret_draft = (struct segment_draft){ dir_fd, take_fd(&fd), file };
	return 0;
}

void segment_draft_add(struct segment_draft *draft, struct span bytes)
{
	gzwrite(draft->file, bytes.at, bytes.length);
}

void segment_draft_add_line(struct segment_draft *draft, struct span line)
{
	segment_draft_add(draft, line);
	gzputc(draft->file, '\n');
}

int segment_draft_commit(struct segment_draft *draft, uint64_t first)
{
	int dir_fd = draft->dir_fd;

	/* zlib's errors stick, so this answers for every write. */
	if (gzflush(draft->file, Z_FINISH) != Z_OK)
		return -EIO;
	if (fdatasync(draft->fd) < 0 ||
	    renameat(dir_fd, DRAFT_FILE, dir_fd, segment_name(first, SEGMENT_PACKED).text) < 0 ||
	    fsync(dir_fd) < 0)
		return -errno;
	unlinkat(dir_fd, segment_name(first, SEGMENT_PLAIN).text, 0);
	return 0;
}

void segment_draft_drop(struct segment_draft *draft)
{
	if (!draft->file)
		return;
	gzclose(take_ptr(&draft->file));
	close_fd(&draft->fd);
	unlinkat(draft->dir_fd, DRAFT_FILE, 0);
}

int segment_pack(int dir_fd, uint64_t first)
{
	auto_segment_reader struct segment_reader reader = { 0 };
	auto_segment_draft struct segment_draft draft = { 0 };

	int r = segment_open(dir_fd, first, &reader);
	if (r == 0)
		r = segment_draft_open(dir_fd, &draft);
	if (r < 0)
		return r;

	while ((r = reader_fill(&reader)) > 0) {
		segment_draft_add(&draft, segment_rest(&reader));
		buffer_clear(&reader.held);
	}
	return r < 0 ? r : segment_draft_commit(&draft, first);
}
