/* What the rules come to in each state of the automaton being built. */
#include "policy/builder.h"

#include <errno.h>

static uint32_t number_take(struct builder *b, int number)
{
	if (number < 0)
		b->error = number;
	return number < 0 ? 0 : number;
}

static uint32_t ruling_number(struct builder *b, struct ruling ruling)
{
	return number_take(b, intern_add(&b->machine.rulings, &ruling, sizeof(ruling)));
}

uint32_t scope_number(struct builder *b, const struct standing *standing)
{
	uint32_t number = number_take(b, intern_add(&b->standings, standing, sizeof(*standing)));

	if (number == b->scopes.count) {
		struct scope scope = { .open_effects = standing_open_effects(standing, b->present),
				       ruling_number(b, standing_ruling(standing, b->graph->exec_listed)),
				       standing->start };

		if (!array_push(&b->scopes, scope))
			b->error = -ENOMEM;
	}
	return b->error ? 0 : number;
}

/* The scope that holds at a state's own path or, if `beneath`, under it. Notes any claim that is exact. */
static uint32_t scope_claimed(struct builder *b, const struct state *state, bool beneath, bool *exact)
{
	struct standing standing = *(const struct standing *)intern_key(&b->standings, state->key >> 1);
	uint32_t open_effects = b->scopes.items[state->key >> 1].open_effects;
	struct standing deeper = { 0 };

	for (uint32_t i = 0; i < state->member_count; i++) {
		uint32_t at = b->graph->nodes.items[b->members.items[state->first_member + i]].claims;

		for (; at; at = b->graph->claims.items[at].next, b->steps++) {
			struct claim claim = b->graph->claims.items[at].claim;

			*exact |= claim.exact;
			if ((open_effects >> claim.effect & 1) && !(beneath && claim.exact))
				standing_claim(&deeper, claim);
		}
	}
	if (!deeper.effects && !deeper.labels)
		return state->key >> 1;
	standing_deepen(&standing, &deeper);
	standing_settle(&standing, b->present);
	return scope_number(b, &standing);
}

static int number_compare(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

uint32_t scope_ruling_beneath(struct builder *b, const struct state *state)
{
	const struct standing *standing = intern_key(&b->standings, state->key >> 1);
	struct ruling ruling = *(const struct ruling *)intern_key(&b->machine.rulings,
								  b->scopes.items[state->key >> 1].ruling);
	uint32_t count = 2;

	if (!array_reserve(&b->members, state->member_count + count))
		return number_take(b, -ENOMEM);

	uint32_t *shape = b->members.items + b->members.count;
	shape[0] = standing->effects & EFFECTS_SHAPING;
	shape[1] = standing->labels;
	for (uint32_t i = 0; i < state->member_count; i++) {
		uint32_t number = b->members.items[state->first_member + i];
		const struct node *node = &b->graph->nodes.items[number];

		if (node->effects & EFFECTS_SHAPING)
			shape[count++] = number;
		if (node->after_slash && (node->effects & EFFECTS_PROTECTING))
			ruling.flags |= RULING_GUARDS_BELOW;
	}
	qsort(shape + 2, count - 2, sizeof(*shape), number_compare);
	b->steps += (uint64_t)count * 8;
	ruling.shape = number_take(b, intern_add(&b->shapes, shape, count * sizeof(*shape)));
	return ruling_number(b, ruling);
}

struct memo scope_follow(struct builder *b, const struct state *state, uint64_t claimed)
{
	uint32_t scope = state->key >> 1;
	struct memo memo = { claimed, scope, scope };
	bool exact = false;

	if (claimed == SIGNATURE_EMPTY)
		return memo;
	if (claimed && b->scopes.items[scope].claims.signature == claimed)
		return b->scopes.items[scope].claims;

	memo.own = scope_claimed(b, state, false, &exact);
	memo.beneath = exact ? scope_claimed(b, state, true, &exact) : memo.own;
	b->scopes.items[scope].claims = memo;
	return memo;
}
