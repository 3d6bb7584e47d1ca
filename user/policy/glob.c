/* The syntax of path patterns, and their translation into the graph. */
#include "policy/glob.h"

#include "base/cleanup.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define POINT_LAST 0x10ffffU
#define SET_RANGES_MAX 64
/* Tokens below these are single bytes. */
#define TOKEN_ANY_CASE 0x100U
#define TOKEN_SETS 0x200U

struct range {
	uint32_t low;
	uint32_t high;
};

/* Capitals, each `shift` below its small letter. Where the shift is 1, the two alternate. */
static const struct capitals {
	struct range range;
	int shift;
} capitals[] = {
	{ { 'A', 'Z' }, 32 },	  { { 0xc0, 0xd6 }, 32 },     { { 0xd8, 0xde }, 32 },
	{ { 0x100, 0x12e }, 1 },  { { 0x132, 0x136 }, 1 },    { { 0x139, 0x147 }, 1 },
	{ { 0x14a, 0x176 }, 1 },  { { 0x178, 0x178 }, -121 }, { { 0x179, 0x17d }, 1 },
	{ { 0x391, 0x3a1 }, 32 }, { { 0x3a3, 0x3ab }, 32 },   { { 0x400, 0x40f }, 80 },
	{ { 0x410, 0x42f }, 32 },
};
#define CASED_END 0x460U

/* A set of characters: a bit for each that has a case, so that folding is simple, and ranges above. */
struct set {
	uint8_t low_bits[CASED_END / 8];
	uint32_t negated;
	uint32_t count;
	struct range ranges[SET_RANGES_MAX];
};

static bool set_has_low(const struct set *set, uint32_t point)
{
	return set->low_bits[point / 8] >> point % 8 & 1;
}

static void set_add(struct set *set, struct range range)
{
	for (; range.low <= range.high && range.low < CASED_END; range.low++)
		set->low_bits[range.low / 8] |= 1U << range.low % 8;
	if (range.low > range.high)
		return;

	uint32_t at = set->count++;
	for (; at && set->ranges[at - 1].low > range.low; at--)
		set->ranges[at] = set->ranges[at - 1];
	set->ranges[at] = range;
}

static void set_fold(struct set *set)
{
	for (const struct capitals *row = capitals; row < capitals + ARRAY_SIZE(capitals); row++) {
		for (uint32_t upper = row->range.low; upper <= row->range.high;
		     upper += row->shift == 1 ? 2 : 1) {
			uint32_t lower = upper + row->shift;

			if (set_has_low(set, upper) || set_has_low(set, lower)) {
				set_add(set, (struct range){ upper, upper });
				set_add(set, (struct range){ lower, lower });
			}
		}
	}
}

/* Reads a character, with the backslash before it if any. Zero at the end of a name, or at a stray byte. */
static uint32_t take_character(const char **at)
{
	uint32_t point = 0;

	*at += **at == '\\';

	size_t length = text_character(*at, strnlen(*at, 4), &point);
	if (!length || point == '/')
		return 0;
	*at += length;
	return point;
}

/* Reads from "[" to "]". Returns what is wrong, or NULL. */
static const char *take_set(const char **at, struct set *set)
{
	++*at;
	set->negated = **at == '!' || **at == '^';
	*at += set->negated;
	for (int count = 0; count == 0 || **at != ']'; count++) {
		if (strncmp(*at, "[:", 2) == 0)
			return "named classes such as [:digit:] are not supported; list the characters";

		struct range range = { take_character(at), 0 };
		range.high = range.low;
		if (range.low && (*at)[0] == '-' && (*at)[1] != ']') {
			++*at;
			range.high = take_character(at);
		}
		if (!range.high)
			return "a [ is never closed; write a plain one as [[]";
		if (range.low > range.high)
			return "a range in [ ] runs backwards";
		if (count == SET_RANGES_MAX)
			return "a set in [ ] has more than 64 members";
		set_add(set, range);
	}
	++*at;
	return NULL;
}

const char *glob_fault(const char *pattern)
{
	bool wild = false;

	for (const char *at = pattern; *at;) {
		const char *fault = NULL;

		wild |= *at == '*' || *at == '?' || *at == '[';
		if (*at == '[')
			fault = take_set(&at, &(struct set){ 0 });
		else if (*at == '\\' && (!at[1] || at[1] == '/'))
			fault = "a name ends in a backslash";
		else if (wild && strncmp(at, "/..", 3) == 0 && (!at[3] || at[3] == '/'))
			fault = "\"..\" cannot follow a wildcard";
		else
			at += *at == '\\' ? 2 : 1;
		if (fault)
			return fault;
	}
	return NULL;
}

const char *glob_split(const char *pattern, struct buffer *literal)
{
	const char *tail = pattern;
	const char *at = pattern;

	for (; *at && *at != '*' && *at != '?' && *at != '['; at++) {
		if (*at == '/')
			tail = at + 1;
		at += *at == '\\' && at[1];
	}
	if (!*at)
		tail = at;

	char *out = buffer_reserve(literal, tail - pattern);
	size_t length = 0;
	for (at = pattern; out && at < tail; at++) {
		at += *at == '\\' && at[1];
		out[length++] = *at;
	}
	if (out)
		buffer_grow(literal, length);
	return tail;
}

void glob_add_escaped(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("*?[\\", *text))
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *text);
	}
}

static uint32_t add_byte(struct graph *graph, uint32_t from, uint8_t byte, bool any_case)
{
	struct edge edge = { .token = byte, .kind = EDGE_RANGE, .low = byte, .high = byte };

	if (any_case && byte < 0x80 && isalpha(byte))
		edge = (struct edge){ 0,	  0, TOKEN_ANY_CASE | byte | 0x20, EDGE_EITHER, byte & ~0x20,
				      byte | 0x20 };
	edge.target = graph_follow(graph, from, edge.token);
	if (edge.target)
		return edge.target;

	edge.target = graph_add_node(graph, from);
	graph_add_edge(graph, from, edge);
	if (edge.target)
		graph->nodes.items[edge.target].after_slash = byte == '/';
	return edge.target;
}

static size_t encode(uint32_t point, uint8_t *out)
{
	size_t length = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	for (size_t i = length - 1; i > 0; i--, point >>= 6)
		out[i] = 0x80 | (point & 0x3f);
	out[0] = length == 1 ? point : (0xf00U >> length & 0xff) | point;
	return length;
}

/* Where to cut a range so that each part is a plain product of byte ranges in UTF-8; zero if it is one. */
static uint32_t range_cut(struct range range)
{
	static const uint32_t ends[] = { '/' - 1, '/', 0x7f, 0x7ff, 0xffff };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (range.low <= ends[i] && ends[i] < range.high)
			return ends[i];
	for (uint32_t mask = 0x3f; range.low >= 0x80 && mask <= 0x3ffff; mask = mask << 6 | 0x3f) {
		if ((range.low & ~mask) == (range.high & ~mask))
			break;
		if (range.low & mask)
			return range.low | mask;
		if ((range.high & mask) != mask)
			return (range.high & ~mask) - 1;
	}
	return 0;
}

/* Joins two nodes by the characters of a range. `way` holds the token and the far node. */
static void add_range(struct graph *graph, uint32_t from, struct edge way, struct range range)
{
	uint32_t cut = range_cut(range);
	uint8_t low[4] = { 0 };
	uint8_t high[4] = { 0 };

	if (cut) {
		add_range(graph, from, way, (struct range){ range.low, cut });
		add_range(graph, from, way, (struct range){ cut + 1, range.high });
		return;
	}
	if (range.low == '/' || range.low > range.high)
		return;

	size_t length = encode(range.low, low);
	encode(range.high, high);
	for (size_t i = 0; i < length; i++) {
		uint32_t to = i + 1 == length ? way.target : graph_add_node(graph, 0);

		graph_add_edge(graph, from, (struct edge){ 0, to, 0, EDGE_RANGE, low[i], high[i] });
		/* A node inside a character is live for whatever the far node is. */
		if (to && to != way.target)
			graph->nodes.items[to].effects = UINT32_MAX;
		from = to;
	}
}

static void add_members(struct graph *graph, uint32_t from, struct edge way, const struct set *set)
{
	uint32_t next = CASED_END;

	for (uint32_t low = 1, high; low < CASED_END; low = high + 1) {
		for (high = low; high + 1 < CASED_END && set_has_low(set, high + 1) == set_has_low(set, low);)
			high++;
		if (set_has_low(set, low) != set->negated)
			add_range(graph, from, way, (struct range){ low, high });
	}
	for (const struct range *range = set->ranges; range < set->ranges + set->count; range++) {
		add_range(graph, from, way, set->negated ? (struct range){ next, range->low - 1 } : *range);
		next = range->high >= next ? range->high + 1 : next;
	}
	if (set->negated)
		add_range(graph, from, way, (struct range){ next, POINT_LAST });
}

static uint32_t add_set(struct graph *graph, uint32_t from, struct set *set, bool any_case)
{
	if (any_case)
		set_fold(set);
	graph->steps += CASED_END / 4;

	int number = intern_add(&graph->sets, set,
				offsetof(struct set, ranges) + set->count * sizeof(struct range));
	if (number < 0)
		graph->error = number;

	struct edge way = { .token = TOKEN_SETS + number, .kind = EDGE_SET };
	way.target = graph_follow(graph, from, way.token);
	if (way.target)
		return way.target;

	way.target = graph_add_node(graph, from);
	add_members(graph, from, way, set);
	graph_add_edge(graph, from, way);
	return way.target;
}

/* Adds the character at `*at` as itself, and moves past it. */
static uint32_t add_plain(struct graph *graph, uint32_t from, const char **at, bool any_case)
{
	uint32_t point = 0;
	size_t length = any_case && (**at & 0x80) ? text_character(*at, strnlen(*at, 4), &point) : 0;

	if (!length || point >= CASED_END)
		return add_byte(graph, from, *(*at)++, any_case);

	struct set set = { 0 };
	set_add(&set, (struct range){ point, point });
	*at += length;
	return add_set(graph, from, &set, true);
}

static uint32_t add_star(struct graph *graph, uint32_t from)
{
	if (graph->error || graph->nodes.items[from].star)
		return graph->error ? 0 : graph->nodes.items[from].star;

	uint32_t star = graph_add_node(graph, from);
	graph_add_edge(graph, star, (struct edge){ .target = star, .kind = EDGE_NAME });
	graph->nodes.items[from].star = star;
	return star;
}

/* After a "/": `start` is live at the start of every name from here down, and `skip` inside them all. */
static uint32_t add_deep(struct graph *graph, uint32_t from)
{
	if (graph->error || graph->nodes.items[from].deep)
		return graph->error ? 0 : graph->nodes.items[from].deep;

	uint32_t skip = graph_add_node(graph, from);
	uint32_t start = graph_add_node(graph, skip);
	graph_add_edge(graph, skip, (struct edge){ .target = skip, .kind = EDGE_NAME });
	graph_add_edge(graph, skip, (struct edge){ .target = start, .low = '/', .high = '/' });
	graph->nodes.items[from].deep = start;
	graph->nodes.items[start].deep = skip;
	return start;
}

/* Adds one name of a pattern, and moves to the "/" or NUL after it. */
static uint32_t add_name(struct graph *graph, uint32_t node, const char **at, bool any_case)
{
	while (**at && **at != '/') {
		if (**at == '*') {
			*at += strspn(*at, "*");
			node = add_star(graph, node);
		} else if (**at == '?') {
			++*at;
			node = add_set(graph, node, &(struct set){ .negated = true }, false);
		} else if (**at == '[') {
			struct set set = { 0 };

			take_set(at, &set);
			node = add_set(graph, node, &set, any_case);
		} else {
			*at += **at == '\\' && (*at)[1];
			node = add_plain(graph, node, at, any_case);
		}
	}
	return node;
}

static uint32_t add_tail(struct graph *graph, uint32_t node, const char *at, bool any_case)
{
	bool deep = false;

	while (*(at += strspn(at, "/")) && !graph->error) {
		size_t length = strcspn(at, "/");

		/* A last "**" adds nothing, since a path covers what is beneath it. */
		if ((length == 1 && *at == '.') || (length == 2 && strncmp(at, "**", 2) == 0)) {
			deep |= length == 2;
			at += length;
			continue;
		}
		node = add_byte(graph, node, '/', false);
		node = add_name(graph, deep ? add_deep(graph, node) : node, &at, any_case);
		deep = false;
	}
	return node;
}

uint32_t glob_add_path(struct graph *graph, const char *literal, const char *tail, bool any_case)
{
	uint32_t node = ROOT_PATHS;

	while (*literal && !graph->error)
		node = *literal & 0x80 ? add_plain(graph, node, &literal, any_case)
				       : add_byte(graph, node, *literal++, any_case);
	return add_tail(graph, node, tail, any_case);
}

uint32_t glob_add_abstract(struct graph *graph, const char *pattern, bool any_case)
{
	uint32_t node = add_name(graph, ROOT_PATHS, &pattern, any_case);

	return add_tail(graph, node, pattern, any_case);
}
