/* Rewrites a closed segment with a signed `pruned` record in the place of each run of records that goes. */
#include "audit/prune.h"

#include "audit/segment.h"
#include "base/cleanup.h"

#include <search.h>

struct rewrite {
	const struct pruning *pruning;
	struct survey *survey;
	void *holders; /* the seqs of records whose policy is needed */
	struct segment_draft draft;
	bool wrote;
	bool running; /* records are going: those after `from`, up to `to` */
	struct link from;
	struct link to;
	uint64_t latest_ns;
};

static void rewrite_free(struct rewrite *rewrite)
{
	tdestroy(rewrite->holders, free);
	segment_draft_drop(&rewrite->draft);
}

#define auto_rewrite __attribute__((cleanup(rewrite_free)))

static int seq_compare(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(uint64_t));
}

static int holder_note(void *context, const struct survey_line *line)
{
	struct rewrite *rewrite = context;
	uint64_t holder = line->sound ? span_number(line->record.fields[FIELD_POLICY_SEQ]) : 0;
	const struct tenant *tenant = holder ? survey_find(rewrite->survey, &line->record) : NULL;

	if (!tenant || !tenant->kept || tfind(&holder, &rewrite->holders, seq_compare))
		return 0;

	uint64_t *copy = malloc(sizeof(*copy));
	if (copy)
		*copy = holder;
	if (copy && tsearch(copy, &rewrite->holders, seq_compare))
		return 0;
	free(copy);
	return -ENOMEM;
}

static bool record_stays(struct rewrite *rewrite, const struct record *record)
{
	const char *thinned = rewrite->pruning->sandbox_id;
	struct tenant *tenant = survey_find(rewrite->survey, record);

	if (record_is(record, "pruned"))
		return false;
	/* A `pruned` record is signed and gives the format, so next to one these two add nothing. */
	if (record_is(record, "checkpoint") || record_is(record, "segment"))
		return rewrite->wrote && !rewrite->running;
	if (!tenant)
		return thinned;
	if (!survey_is_plain_event(record))
		return thinned || tenant->kept || tfind(&record->seq, &rewrite->holders, seq_compare);
	if (thinned && strcmp(tenant->id, thinned) != 0)
		return true;
	return tenant->events-- <= KILL_CONTEXT_EVENTS && tenant->killed_ns && (thinned || tenant->kept);
}

static void run_extend(struct rewrite *rewrite, const struct survey_line *line)
{
	if (!rewrite->running)
		rewrite->from = line->before;
	rewrite->running = true;
	rewrite->to = line->after;
	rewrite->latest_ns = record_time_ns(&line->record);
}

static int run_close(struct rewrite *rewrite)
{
	auto_buffer struct buffer line = { 0 };

	if (!rewrite->running)
		return 0;
	rewrite->running = false;
	record_begin(&line, rewrite->to.seq, rewrite->latest_ns, "pruned");
	segment_add_origin(&line);
	member_add_number(&line, "first", rewrite->from.seq + 1);
	member_add_text(&line, "reason", rewrite->pruning->reason);
	member_add_digest(&line, "resume", &rewrite->to.hash);
	signer_sign(rewrite->pruning->signer, &rewrite->from.hash, &line);
	buffer_add_byte(&line, '}');
	segment_draft_add_line(&rewrite->draft, (struct span){ line.data, line.length });
	return line.failed ? -ENOMEM : 0;
}

static int line_rewrite(void *context, const struct survey_line *line)
{
	struct rewrite *rewrite = context;

	if (line->sound && !record_stays(rewrite, &line->record)) {
		run_extend(rewrite, line);
		return 0;
	}

	int r = run_close(rewrite);
	segment_draft_add_line(&rewrite->draft, line->text);
	rewrite->wrote = true;
	return r;
}

static int rewrite_walk(struct rewrite *rewrite, uint64_t segment, survey_visitor *visit)
{
	const struct pruning *pruning = rewrite->pruning;

	return survey_walk(pruning->dir_fd, segment, &pruning->signer->key, visit, rewrite);
}

static int rewrite_commit(struct rewrite *rewrite, uint64_t segment)
{
	int r = run_close(rewrite);

	return r < 0 ? r : segment_draft_commit(&rewrite->draft, segment);
}

int prune_segment(const struct pruning *pruning, struct survey *survey)
{
	auto_rewrite struct rewrite rewrite = { pruning, survey };

	int r = pruning->sandbox_id ? 0 : rewrite_walk(&rewrite, pruning->segment, holder_note);
	if (r == 0)
		r = segment_draft_open(pruning->dir_fd, &rewrite.draft);
	if (r == 0)
		r = rewrite_walk(&rewrite, pruning->segment, line_rewrite);
	return r < 0 ? r : rewrite_commit(&rewrite, pruning->segment);
}

static int line_join(void *context, const struct survey_line *line)
{
	struct rewrite *rewrite = context;

	if (!line->sound || !record_is(&line->record, "pruned"))
		return -EBADMSG;
	/* A join that was interrupted has covered it already. */
	if (rewrite->running && line->after.seq <= rewrite->to.seq)
		return 0;
	if (rewrite->running &&
	    (line->before.seq != rewrite->to.seq || !digest_equal(&line->before.hash, &rewrite->to.hash)))
		return -EBADMSG;
	run_extend(rewrite, line);
	return 0;
}

int prune_join(const struct pruning *pruning, uint64_t earlier)
{
	auto_rewrite struct rewrite rewrite = { pruning };

	int r = rewrite_walk(&rewrite, earlier, line_join);
	if (r == 0)
		r = rewrite_walk(&rewrite, pruning->segment, line_join);
	if (r == -EBADMSG)
		return 0;
	if (r == 0)
		r = segment_draft_open(pruning->dir_fd, &rewrite.draft);
	if (r == 0)
		r = rewrite_commit(&rewrite, earlier);
	if (r < 0)
		return r;
	return unlinkat(pruning->dir_fd, segment_name(pruning->segment, SEGMENT_PACKED).text, 0) < 0 ? -errno
												     : 1;
}
