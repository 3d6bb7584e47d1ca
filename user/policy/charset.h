/* Sets of characters, as "[a-z]" and "?" stand for, and their translation into the graph. */
#pragma once

#include "policy/graph.h"

#define SET_RANGES_MAX 64
/* Case is known for Latin, Greek and Cyrillic letters, which all come before this. */
#define CASED_END 0x460U

/* The tokens of a path's edges. Those below these are single bytes. */
#define TOKEN_ANY_CASE 0x100U
#define TOKEN_ANY 0x200U
#define TOKEN_SETS 0x201U

struct range {
	uint32_t low;
	uint32_t high;
};

/* Starts zeroed. A bit for each character that may have a case, so that folding is simple, and ranges above.
 */
struct charset {
	uint8_t low_bits[CASED_END / 8];
	uint32_t negated;
	uint32_t count;
	struct range ranges[SET_RANGES_MAX];
};

void charset_add(struct charset *set, struct range range);

/* Reads from "[" to "]". Returns what is wrong, or NULL. */
const char *charset_parse(const char **at, struct charset *set);

/* These return the node that one character leads to: one of the set, or any but "/". */
uint32_t graph_add_charset(struct graph *graph, uint32_t from, struct charset *set, bool any_case);
uint32_t graph_add_any(struct graph *graph, uint32_t from);
