/* Finds where the record on disk ends, and cuts off a line that a crash tore. */
#pragma once

#include "audit/chain.h"

struct resume {
	struct link last; /* what the next record follows */
	uint64_t last_ns;
	uint64_t segment; /* the one to go on in, or 0 if a new one is due */
	uint64_t segment_bytes;
	uint64_t segment_ns;
	uint64_t signed_seq; /* the last checkpoint's */
	uint64_t torn_bytes;
	uint64_t missing; /* records that the anchor knows and the disk no longer has */
	bool crashed;
	bool fresh; /* there is no record yet, and no anchor */
};

int resume_find(int dir_fd, struct resume *ret_resume);
