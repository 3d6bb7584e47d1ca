/* The nondeterministic automaton. */
#include "policy/graph.h"

#include <errno.h>

#define GRAPH_ITEMS_MAX 1500000
#define GRAPH_STEPS_MAX 40000000

_Static_assert(GRAPH_ITEMS_MAX < 1 << NODE_BITS, "a node's number fits its bits");

void graph_init(struct graph *graph)
{
	*graph = (struct graph){ 0 };
	if (!array_reserve(&graph->nodes, 1024) || !array_reserve(&graph->edges, 1024) ||
	    !array_push(&graph->edges, (struct edge){ 0 }) ||
	    !array_push(&graph->claims, (struct claim_link){ 0 }))
		graph->error = -ENOMEM;
	for (int node = 0; node < ROOT_END; node++)
		graph_add_node(graph, 0);
}

void graph_free(struct graph *graph)
{
	free(graph->nodes.items);
	free(graph->edges.items);
	free(graph->claims.items);
	intern_free(&graph->sets);
}

static bool has_room(struct graph *graph, uint32_t count)
{
	if (count >= GRAPH_ITEMS_MAX)
		graph->error = -E2BIG;
	return !graph->error;
}

uint32_t graph_add_node(struct graph *graph, uint32_t parent)
{
	if (has_room(graph, graph->nodes.count) &&
	    !array_push(&graph->nodes, (struct node){ .parent = parent }))
		graph->error = -ENOMEM;
	return graph->error ? 0 : graph->nodes.count - 1;
}

void graph_add_edge(struct graph *graph, uint32_t from, struct edge edge)
{
	if (!has_room(graph, graph->edges.count))
		return;

	edge.next = graph->nodes.items[from].edges;
	if (array_push(&graph->edges, edge))
		graph->nodes.items[from].edges = graph->edges.count - 1;
	else
		graph->error = -ENOMEM;
}

uint32_t graph_follow(struct graph *graph, uint32_t from, uint32_t token)
{
	if (graph->steps > GRAPH_STEPS_MAX)
		graph->error = -E2BIG;
	if (graph->error)
		return 0;
	for (uint32_t at = graph->nodes.items[from].edges; at; at = graph->edges.items[at].next) {
		graph->steps++;
		if (graph->edges.items[at].token == token)
			return graph->edges.items[at].target;
	}
	return 0;
}

void graph_claim(struct graph *graph, uint32_t node, struct claim claim)
{
	if (!has_room(graph, graph->claims.count))
		return;

	struct node *nodes = graph->nodes.items;
	if (!array_push(&graph->claims, (struct claim_link){ claim, nodes[node].claims })) {
		graph->error = -ENOMEM;
		return;
	}
	nodes[node].claims = graph->claims.count - 1;
	for (uint32_t bit = 1U << claim.effect; node && !(nodes[node].effects & bit);
	     node = nodes[node].parent)
		nodes[node].effects |= bit;
}
