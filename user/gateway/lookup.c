/* Looks a host name up on a thread of its own, since getaddrinfo can neither be polled nor cancelled. */
#include "gateway/lookup.h"

#include "base/cleanup.h"

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define THREADS_MAX 512
#define STACK_BYTES (256U << 10)

struct question {
	int fd;
	char host[NI_MAXHOST];
	char port[8];
};

static atomic_uint thread_count;

static void *question_answer(void *context)
{
	auto_free struct question *question = context;
	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct lookup_answer answer = { 0 };
	struct addrinfo *found = NULL;

	answer.status = getaddrinfo(question->host, question->port, &hints, &found);
	for (const struct addrinfo *at = found; at && answer.count < LOOKUP_ADDRESSES_MAX; at = at->ai_next)
		if (at->ai_addrlen <= sizeof(union socket_address))
			memcpy(&answer.addresses[answer.count++], at->ai_addr, at->ai_addrlen);
	if (found)
		freeaddrinfo(found);
	send(question->fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	close(question->fd);
	thread_count--;
	return NULL;
}

static int thread_start(struct question *question)
{
	pthread_attr_t attributes;
	pthread_t thread;

	int r = pthread_attr_init(&attributes);
	if (r)
		return -r;
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	r = ++thread_count > THREADS_MAX ? EAGAIN
					 : pthread_create(&thread, &attributes, question_answer, question);
	if (r)
		thread_count--;
	pthread_attr_destroy(&attributes);
	return -r;
}

int lookup_start(const char *host, uint16_t port)
{
	auto_free struct question *question = malloc(sizeof(*question));
	int ends[2];

	if (!question || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return -errno;
	question->fd = ends[1];
	snprintf(question->host, sizeof(question->host), "%s", host);
	snprintf(question->port, sizeof(question->port), "%u", port);

	int r = thread_start(question);
	if (r < 0) {
		close(ends[0]);
		close(ends[1]);
		return r;
	}
	question = NULL;
	return ends[0];
}
