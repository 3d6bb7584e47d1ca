/* One sandbox's DNS sockets: it takes queries over UDP and TCP, bounds how many are open, and sends replies.
 */
#pragma once

#include "resolver/upstream.h"
#include "sys/wire.h"

#include <netinet/in.h>
#include <sys/queue.h>

struct caller;
struct desk;

struct query {
	LIST_ENTRY(query) link;
	struct desk *desk;
	void *context;	 /* its desk's */
	uint32_t number; /* unique in its desk */
	struct dns_question question;
	struct dns_answer answer;
	struct upstream *upstream; /* freed with the query */
	/* Where the reply goes: to a TCP caller, or else from this socket to the client. */
	struct caller *caller;
	int fd;
	struct sockaddr_in6 client; /* or a sockaddr_in, whose port is in the same place */
};

/*
 * Takes the message's descriptors: bound UDP sockets and TCP listeners. `asked` hears each well-formed query,
 * which stays until query_reply or desk_free. Returns NULL without memory.
 */
struct desk *desk_new(struct event_base *base, struct message *sockets, void (*asked)(struct query *query),
		      void *context);
void desk_free(struct desk *desk);

struct query *desk_query(const struct desk *desk, uint32_t number);

/* Sends the query's answer, and frees the query. */
void query_reply(struct query *query);
