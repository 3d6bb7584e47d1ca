/* The syntax of path patterns, and their translation into the graph. */
#include "policy/glob.h"

#include "base/text.h"
#include "policy/charset.h"

#include <ctype.h>
#include <string.h>

const char *glob_fault(const char *pattern)
{
	bool wild = false;

	for (const char *at = pattern; *at;) {
		const char *fault = NULL;

		wild |= *at == '*' || *at == '?' || *at == '[';
		if (*at == '[')
			fault = charset_parse(&at, &(struct charset){ 0 });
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

/* Adds the character at `*at` as itself, and moves past it. */
static uint32_t add_plain(struct graph *graph, uint32_t from, const char **at, bool any_case)
{
	uint32_t point = 0;
	size_t length = any_case && (**at & 0x80) ? text_character(*at, strnlen(*at, 4), &point) : 0;

	if (!length || point >= CASED_END)
		return add_byte(graph, from, *(*at)++, any_case);

	struct charset set = { 0 };
	charset_add(&set, (struct range){ point, point });
	*at += length;
	return graph_add_charset(graph, from, &set, true);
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
			node = graph_add_any(graph, node);
		} else if (**at == '[') {
			struct charset set = { 0 };

			charset_parse(at, &set);
			node = graph_add_charset(graph, node, &set, any_case);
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
