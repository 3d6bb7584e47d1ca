/*
 * The dashboard's first process. It keeps the caller's rights and reads nothing from the network: a child
 * that has given them up serves the page, and asks it for the errands of web/errand.h.
 */
#pragma once

#include "web/errand.h"

struct broker_options {
	uint16_t port; /* on 127.0.0.1, or 0 for a free one */
	/* Connects to the daemon for the first time. Returns a descriptor or a negative errno. */
	int (*connect)(struct error *err);
	request_maker *request_new;
	/* Called once the page is being served and no sandbox can reach it. */
	int (*ready)(const char *url, void *context, struct error *err);
	void *context;
};

/* Returns only on a failure. Its children die with it. */
int broker_run(const struct broker_options *options, struct error *err);
