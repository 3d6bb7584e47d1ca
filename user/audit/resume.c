/* Finds where the record on disk ends, and cuts off a line that a crash tore. */
#include "audit/resume.h"

#include "audit/segment.h"
#include "base/cleanup.h"

#include <fcntl.h>
#include <sys/param.h>

/* A clean stop leaves a checkpoint within this much of the end, which spares reading the rest. */
#define TAIL_BYTES 2048

static void line_note(struct span line, bool first, struct resume *resume)
{
	struct record record;
	struct digest head;

	if (!record_parse(line.at, line.length, &record) || !chain_head_after(&record, &head)) {
		resume->crashed = true;
		return;
	}

	bool checkpoint = record_is(&record, "checkpoint");
	resume->last = (struct link){ record.seq, head };
	resume->last_ns = record_time_ns(&record);
	resume->crashed = !checkpoint || !span_is_true(record_get(&record, "final"));
	if (first)
		resume->segment_ns = resume->last_ns;
	if (checkpoint || first)
		resume->signed_seq = record.seq - !checkpoint;
}

/* Reads the first line, then goes on from `offset` if that is not 0. Gives the bytes after the last newline.
 */
static int segment_scan(int dir_fd, uint64_t first, uint64_t offset, struct resume *resume, size_t *ret_torn)
{
	auto_segment_reader struct segment_reader reader = { 0 };
	struct span line;

	int r = segment_open(dir_fd, first, &reader);
	if (r < 0)
		return r;
	while ((r = segment_next(&reader, &line)) > 0) {
		line_note(line, reader.number == 1, resume);
		if (reader.number == 1 && offset) {
			reader.taken = reader.held.length;
			gzseek(reader.file, (z_off_t)offset, SEEK_SET);
		}
	}
	*ret_torn = segment_rest(&reader).length;
	return r == -EBADMSG ? 0 : r;
}

static int segment_mend(int dir_fd, const struct segment *segment, struct resume *resume)
{
	uint64_t offset = !segment->packed && segment->bytes > TAIL_BYTES ? segment->bytes - TAIL_BYTES : 0;
	size_t torn = 0;

	int r = segment_scan(dir_fd, segment->first, offset, resume, &torn);
	if (r == 0 && offset && (resume->crashed || torn))
		r = segment_scan(dir_fd, segment->first, 0, resume, &torn);
	if (r < 0 || segment->packed)
		return r;

	struct segment_name name = segment_name(segment->first, SEGMENT_PLAIN);
	resume->torn_bytes += torn;
	resume->segment_bytes = segment->bytes - torn;
	if (!resume->segment_bytes)
		return unlinkat(dir_fd, name.text, 0) < 0 ? -errno : 0;
	if (!torn)
		return 0;

	auto_close int fd = openat(dir_fd, name.text, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
	return fd < 0 || ftruncate(fd, (off_t)resume->segment_bytes) < 0 ? -errno : 0;
}

int resume_find(int dir_fd, struct resume *ret_resume)
{
	auto_segment_list struct segment_list list = { 0 };
	struct resume resume = { 0 };
	struct link reach = { 0 };
	struct digest key;

	int r = segment_list(dir_fd, &list);
	for (size_t i = list.count; r == 0 && i > 0 && !resume.last.seq; i--) {
		const struct segment *segment = &list.items[i - 1];

		r = segment_mend(dir_fd, segment, &resume);
		if (segment->packed || resume.segment_bytes)
			reach.seq = MAX(reach.seq, segment->first);
		if (!segment->packed && resume.last.seq >= reach.seq && resume.last.seq)
			resume.segment = segment->first;
	}
	if (r < 0)
		return r;

	/* Numbering goes on past what is missing, so that the hole stays there for `verify` to find. */
	struct link anchored = { 0 };
	resume.fresh = anchor_read(dir_fd, &anchored, &key) == -ENOENT && !reach.seq;
	if (anchored.seq >= reach.seq)
		reach = anchored;
	if (reach.seq > resume.last.seq) {
		resume.missing = reach.seq - resume.last.seq;
		resume.last = reach;
		resume.signed_seq = reach.seq;
		resume.segment = 0;
	}
	resume.crashed |= resume.torn_bytes > 0;
	*ret_resume = resume;
	return 0;
}
