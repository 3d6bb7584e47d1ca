/* Sends an errand (web/errand.h) and streams its answer to an HTTP client, no faster than the client reads.
 */
#pragma once

#include "sys/channel.h"
#include "web/http.h"

/* Answers `request`, now or later. `media_type` must last. An answer that is cut short cuts the connection.
 */
void relay_start(struct channel *broker, const cJSON *errand, struct evhttp_request *request,
		 const char *media_type);
