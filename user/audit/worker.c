/* A thread that does what the daemon's main loop must not wait for. */
#include "audit/worker.h"

#include "base/when.h"

#include <signal.h>

#define STOP_WAIT_S 10

static struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S) };
}

int worker_start(struct worker *worker, const char *name, void *(*run)(void *), void *context)
{
	sigset_t all, before;

	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->changed, NULL);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int r = -pthread_create(&worker->thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (r < 0)
		return r;
	worker->started = true;
	pthread_setname_np(worker->thread, name);
	return 0;
}

static void flag_raise(struct worker *worker, bool *flag)
{
	pthread_mutex_lock(&worker->lock);
	*flag = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_broadcast(&worker->changed);
}

void worker_wake(struct worker *worker)
{
	flag_raise(worker, &worker->woken);
}

bool worker_wait(struct worker *worker, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);

	return pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &deadline) == 0;
}

bool worker_sleep(struct worker *worker, uint64_t timeout_ms)
{
	uint64_t deadline_ns = timeout_ms ? when_steady_ns() + timeout_ms * NS_PER_MS : 0;

	pthread_mutex_lock(&worker->lock);
	while (!worker->woken && !worker->stopping) {
		if (!deadline_ns)
			pthread_cond_wait(&worker->changed, &worker->lock);
		else if (!worker_wait(worker, deadline_ns))
			break;
	}
	bool goes_on = !worker->stopping;
	worker->woken = false;
	pthread_mutex_unlock(&worker->lock);
	return goes_on;
}

bool worker_is_stopping(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	bool stopping = worker->stopping;
	pthread_mutex_unlock(&worker->lock);
	return stopping;
}

bool worker_stop(struct worker *worker)
{
	struct timespec deadline = timespec_of(when_steady_ns() + STOP_WAIT_S * NS_PER_S);

	if (!worker->started)
		return true;
	flag_raise(worker, &worker->stopping);
	return pthread_clockjoin_np(worker->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0;
}
