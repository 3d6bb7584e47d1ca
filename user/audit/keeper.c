/* Does the slow work on the record's folder: syncs, the anchor, compression and retention. */
#include "audit/keeper.h"

#include "audit/retention.h"
#include "audit/segment.h"
#include "audit/worker.h"
#include "base/cleanup.h"
#include "base/when.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/param.h>

#define ROUND_MAX_MS 600000
#define RETRY_MS 5000

struct keeper {
	struct worker worker;
	int dir_fd;
	const struct audit_config *config;
	const struct signer *signer;
	struct spool_progress progress; /* under the lock */
	uint64_t anchored_seq;
	uint64_t synced_segment;
	uint64_t tidied_segment;
	uint64_t tidy_due_ns;
	int error;
	atomic_uint lag;
};

static struct spool_progress progress_get(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->worker.lock);
	struct spool_progress progress = keeper->progress;
	pthread_mutex_unlock(&keeper->worker.lock);
	return progress;
}

static int segment_sync(int dir_fd, uint64_t first)
{
	auto_close int fd = openat(dir_fd, segment_name(first, SEGMENT_PLAIN).text, O_RDONLY | O_CLOEXEC);

	return fd < 0 || fdatasync(fd) < 0 ? -errno : 0;
}

static int folder_sync(int dir_fd)
{
	auto_segment_list struct segment_list list = { 0 };

	int r = segment_list(dir_fd, &list);
	for (size_t i = 0; r == 0 && i < list.count; i++)
		if (!list.items[i].packed)
			r = segment_sync(dir_fd, list.items[i].first);
	return r == 0 && fsync(dir_fd) < 0 ? -errno : r;
}

/* Records are synced before the anchor names them, or a power cut would look like tampering. */
static int anchor_advance(struct keeper *keeper, const struct spool_progress *progress)
{
	if (progress->checkpoint.seq == keeper->anchored_seq)
		return 0;

	int r = progress->segment == keeper->synced_segment ? segment_sync(keeper->dir_fd, progress->segment)
							    : folder_sync(keeper->dir_fd);
	if (r == 0)
		r = anchor_write(keeper->dir_fd, keeper->signer, &progress->checkpoint);
	if (r < 0)
		return r;
	keeper->anchored_seq = progress->checkpoint.seq;
	keeper->synced_segment = progress->segment;
	return 0;
}

/* Does one piece of work on the segments before `open`. Returns 1 if there may be more. */
static int tidy_step(struct keeper *keeper, uint64_t open)
{
	auto_segment_list struct segment_list list = { 0 };

	int r = segment_list(keeper->dir_fd, &list);
	if (r < 0)
		return r;

	uint64_t oldest = 0;
	unsigned waiting = 0;
	for (size_t i = 0; i < list.count && list.items[i].first < open; i++)
		if (!list.items[i].packed && !waiting++)
			oldest = list.items[i].first;
	keeper->lag = waiting ? waiting - 1 : 0;

	/* Retention goes first, or a flood that always has a segment to pack would put it off for ever. */
	int pruned = retention_step(keeper->dir_fd, keeper->config, keeper->signer, when_now_ns());
	if (pruned > 0 || !waiting)
		return pruned;
	r = segment_pack(keeper->dir_fd, oldest);
	return r < 0 ? r : 1;
}

static uint64_t round_ms(const struct keeper *keeper)
{
	return keeper->error ? RETRY_MS : MIN(keeper->config->keep_ns / NS_PER_MS / 4, ROUND_MAX_MS);
}

static void keeper_work(struct keeper *keeper)
{
	int anchored, tidied;

	do {
		struct spool_progress progress = progress_get(keeper);

		anchored = anchor_advance(keeper, &progress);
		if (progress.segment == keeper->tidied_segment && when_steady_ns() < keeper->tidy_due_ns)
			return;
		tidied = tidy_step(keeper, progress.segment);
		if (tidied <= 0)
			keeper->tidied_segment = progress.segment;
	} while (tidied > 0 && !worker_is_stopping(&keeper->worker));

	int r = MIN(anchored, tidied);
	if (r < 0 && r != keeper->error)
		complain("cannot sync, compress or prune the record: %s", strerror(-r));
	keeper->error = r;
	keeper->tidy_due_ns = when_steady_ns() + round_ms(keeper) * NS_PER_MS;
}

static void *keeper_run(void *context)
{
	struct keeper *keeper = context;

	while (worker_sleep(&keeper->worker, round_ms(keeper)))
		keeper_work(keeper);

	struct spool_progress progress = progress_get(keeper);
	anchor_advance(keeper, &progress);
	return NULL;
}

int keeper_new(int dir_fd, const struct audit_config *config, const struct signer *signer,
	       struct keeper **ret_keeper)
{
	auto_free struct keeper *keeper = malloc(sizeof(*keeper));
	if (!keeper)
		return -ENOMEM;

	*keeper = (struct keeper){ .dir_fd = dir_fd, .config = config, .signer = signer };
	int r = worker_start(&keeper->worker, "audit-keep", keeper_run, keeper);
	if (r == 0)
		*ret_keeper = take_ptr(&keeper);
	return r;
}

void keeper_update(struct keeper *keeper, const struct spool_progress *progress)
{
	pthread_mutex_lock(&keeper->worker.lock);
	bool news = progress->segment != keeper->progress.segment ||
		    progress->checkpoint.seq != keeper->progress.checkpoint.seq;
	keeper->progress = *progress;
	pthread_mutex_unlock(&keeper->worker.lock);
	if (news)
		worker_wake(&keeper->worker);
}

unsigned keeper_lag(const struct keeper *keeper)
{
	return keeper->lag;
}

bool keeper_free(struct keeper *keeper)
{
	if (keeper && !worker_stop(&keeper->worker))
		return false;
	free(keeper);
	return true;
}
