/* Compiles a resolved policy into its table. */
#include "base/cleanup.h"
#include "policy/automaton.h"
#include "policy/glob.h"
#include "policy/hosts.h"

#include <string.h>

/* See needs_merging. */
#define MERGE_FROM_RULES 500
#define MERGE_FROM_STATES 60000
#define EFFECTS_MERGED                                                                                       \
	(EFFECT_BIT(READ) | EFFECT_BIT(WRITE) | EFFECT_BIT(EXEC) | EFFECT_BIT(READ_ONLY) | EFFECT_BIT(QUIET))

static bool has_exec_rules(const struct policy *policy)
{
	array_each (rule, &policy->rules)
		if (rule->syntax == SYNTAX_PROGRAM)
			return true;
	return policy->exec_listed;
}

/* Adds a rule that is only listed, and gives its number. */
static uint16_t listing_add(struct policy *policy, const char *key, const char *pattern, const char *source)
{
	struct rule rule = { key, pattern, pattern, { source }, SYNTAX_NONE, .preset = true };

	policy->out_of_memory |= !array_push(&policy->rules, rule);
	return policy->rules.count;
}

/* A loader runs the program that its argument names, and the kernel sees no exec of that one. */
static void loaders_deny(struct policy *policy)
{
	static const char *const loaders[] = { "**/ld-linux*.so*", "**/ld-musl*", "**/ld.so*", "**/ld64.so*",
					       "**/ld-2.*.so" };
	struct claim claim = { listing_add(policy, "guard", "a dynamic loader", BUILT_IN), EFFECT_EXEC_DENY,
			       .exact = true };

	for (size_t i = 0; i < ARRAY_SIZE(loaders); i++)
		policy->out_of_memory |=
			!array_push(&policy->paths, (struct rule_path){ "", loaders[i], claim });
}

/*
 * Beneath each rule that has a number of its own, the automaton needs its own copy of the patterns that match
 * at any depth. Where that would be too many, the policy's files.read rules share one number, and so on.
 * Denies and tripwires keep theirs, since little is left to match beneath them.
 */
static bool needs_merging(const struct policy *policy)
{
	uint64_t deep_bytes = 0;

	array_each (path, &policy->paths)
		if (!*path->literal && strstr(path->tail, "**"))
			deep_bytes += strlen(path->tail);
	return policy->own_rule_count >= MERGE_FROM_RULES &&
	       deep_bytes * policy->own_rule_count >= MERGE_FROM_STATES;
}

static struct claim claim_merge(struct policy *policy, struct claim claim, uint16_t merged[EFFECT_COUNT])
{
	if (!(EFFECTS_MERGED >> claim.effect & 1) || policy->rules.items[claim.rule - 1].preset)
		return claim;

	const struct rule *rule = &policy->rules.items[claim.rule - 1];
	if (!merged[claim.effect])
		merged[claim.effect] = listing_add(policy, rule->key, "one of many paths", policy->source);
	claim.rule = merged[claim.effect];
	return claim;
}

static void paths_compile(struct policy *policy, struct graph *graph)
{
	uint16_t merged[EFFECT_COUNT] = { 0 };
	bool merging = needs_merging(policy);

	array_each (path, &policy->paths) {
		/* A preset's quiet pattern goes with a deny of the same text, and so shares its states. */
		bool any_case = (EFFECTS_REFUSING >> path->claim.effect & 1) ||
				(path->claim.effect == EFFECT_PRESET_QUIET && *path->tail);

		graph_claim(graph, glob_add_path(graph, path->literal, path->tail, any_case),
			    merging ? claim_merge(policy, path->claim, merged) : path->claim);
	}
	array_each (rule, &policy->rules)
		if (rule->syntax == SYNTAX_SOCKET && *rule->text == '@')
			graph_claim(
				graph,
				glob_add_abstract(graph, rule->text, EFFECTS_REFUSING >> rule->effect & 1),
				rule_claim(policy, rule));
}

static struct table_header header_make(const struct policy *policy)
{
	struct table_header header = {
		.mode = policy->mode,
		.audit = policy->audit,
		.flags = has_exec_rules(policy) ? TABLE_EXEC_RULES : 0,
		.processes = policy->resources.processes,
		.files = policy->resources.files,
		.connections_per_minute = policy->connections_per_minute,
		.denials_per_minute = policy->denials_per_minute,
		.disk_bytes = policy->resources.disk_bytes,
	};

	for (uint32_t label = 0; label < policy->label_count; label++)
		header.reply_labels |= (uint32_t)policy->labels[label].replies << label;
	return header;
}

int policy_compile(struct policy *policy, const struct policy_host *host, struct error *err)
{
	struct table_header header = header_make(policy);
	auto_graph struct graph graph;

	graph_init(&graph);
	graph.exec_listed = policy->exec_listed;
	if (header.flags & TABLE_EXEC_RULES)
		loaders_deny(policy);

	paths_compile(policy, &graph);

	int r = hosts_compile(policy, host, &graph, err);
	if (r < 0)
		return r;

	r = automaton_build(&graph, header, &policy->table);
	if (r == -E2BIG)
		return error_say(
			err, r,
			"%s: the rules need an automaton of more than %d states or 16 MiB; use fewer "
			"patterns with several wildcards, and fewer that start with **/",
			policy->source, AUTOMATON_STATES_MAX);
	return r < 0 ? error_set(err, r, "cannot compile %s", policy->source) : 0;
}
