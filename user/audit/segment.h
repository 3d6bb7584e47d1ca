/* The files that the record is cut into: their names, their order and their lines. */
#pragma once

#include "audit/record.h"

#include <zlib.h>

#define SEGMENT_PLAIN ".jsonl"
#define SEGMENT_PACKED ".jsonl.gz"

struct segment {
	uint64_t first; /* the seq that it starts at, and is named for */
	uint64_t bytes;
	bool packed;
};

struct segment_list {
	struct segment *items; /* oldest first */
	size_t count;
	uint64_t bytes;
};

struct segment_name {
	char text[64];
};

#define auto_segment_list __attribute__((cleanup(segment_list_free)))
#define auto_segment_reader __attribute__((cleanup(segment_close)))

struct segment_name segment_name(uint64_t first, const char *suffix);

/* Opens the record's folder for reading. Returns a descriptor or a negative errno. */
int segment_folder_open(const char *dir, struct error *err);

/* A segment that is there both plain and packed, as it is for a moment, counts once, as plain. */
int segment_list(int dir_fd, struct segment_list *ret_list);
void segment_list_free(struct segment_list *list);

/* Starts zeroed. */
struct segment_reader {
	gzFile file;
	struct segment_name name;
	struct buffer held;
	size_t taken;	 /* of `held` */
	uint64_t number; /* of the last line given */
	bool overlong;
};

/* Opens a segment in whichever form it has by now, closing the one that `reader` had. */
int segment_open(int dir_fd, uint64_t first, struct segment_reader *reader);
void segment_close(struct segment_reader *reader);

/*
 * Returns 1 with the next whole line, which lasts until the next call, or 0 at the end, where a later call
 * finds what was written since. A line past RECORD_MAX_BYTES comes back empty. Bad compression is -EBADMSG.
 */
int segment_next(struct segment_reader *reader, struct span *ret_line);

/* At the end: the bytes after the last newline. */
struct span segment_rest(const struct segment_reader *reader);

/* Refuses a segment whose first record, just read, gives a format that is newer than this version's. */
int segment_format_check(const struct segment_reader *reader, const struct record *record, struct error *err);

/* Adds what the first record of a segment must give: the format and this host's name. */
void segment_add_origin(struct buffer *line);

/* How far into the file the reader is. */
uint64_t segment_offset(const struct segment_reader *reader);

/* A new packed file for a segment. Nothing shows until segment_draft_commit. */
struct segment_draft {
	int dir_fd;
	int fd;
	gzFile file;
};

#define auto_segment_draft __attribute__((cleanup(segment_draft_drop)))

int segment_draft_open(int dir_fd, struct segment_draft *ret_draft);
void segment_draft_add(struct segment_draft *draft, struct span bytes);
void segment_draft_add_line(struct segment_draft *draft, struct span line);
int segment_draft_commit(struct segment_draft *draft, uint64_t first);
void segment_draft_drop(struct segment_draft *draft);

/* Compresses a plain segment. */
int segment_pack(int dir_fd, uint64_t first);
