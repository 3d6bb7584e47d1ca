/* Rules about hosts: addresses go into the graph, and names into the list that policy/names.h reads. */
#pragma once

#include "policy/graph.h"
#include "policy/model.h"

/* A name that /etc/hosts has goes into the graph as well, since no look-up will open it. */
int hosts_compile(struct policy *policy, const struct policy_host *host, struct graph *graph,
		  struct error *err);

/* `name` is in lower case, with no last dot, and may be overwritten. */
typedef void (*hosts_visitor)(void *context, char *name, const uint8_t address[16]);

/* Visits localhost, then each name and address of /etc/hosts. */
int hosts_file_visit(const struct policy_host *host, hosts_visitor visit, void *context, struct error *err);
