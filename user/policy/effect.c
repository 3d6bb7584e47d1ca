/* The precedence of rules. */
#include "policy/effect.h"

#define EFFECTS_PEER                                                                                         \
	(EFFECT_BIT(PEER) | EFFECT_BIT(PEER_DENY) | EFFECT_BIT(PEER_QUIET) | EFFECT_BIT(PEER_PRESET_QUIET) | \
	 EFFECT_BIT(PEER_TRIP) | EFFECT_BIT(PEER_LABEL))
#define EFFECTS_ON_SOCKETS                                                                                   \
	(EFFECTS_PEER | EFFECT_BIT(DENY) | EFFECT_BIT(PRESET_DENY) | EFFECT_BIT(EXCEPT) |                    \
	 EFFECT_BIT(QUIET) | EFFECT_BIT(TRIP) | EFFECT_BIT(HIDE) | EFFECT_BIT(REVEAL) | EFFECT_BIT(GUARD))

_Static_assert(sizeof(struct standing) == EFFECT_COUNT * 2 + 8, "struct standing has no padding");

static uint16_t either(uint16_t first, uint16_t second)
{
	return first ? first : second;
}

void standing_claim(struct standing *standing, struct claim claim)
{
	if (claim.effect == EFFECT_LABEL || claim.effect == EFFECT_PEER_LABEL)
		standing->labels |= 1U << claim.label;
	else if (claim.rule > standing->rules[claim.effect])
		standing->rules[claim.effect] = claim.rule;
	if (claim.effect == EFFECT_WRITE && claim.rule > standing->rules[EFFECT_READ])
		standing->rules[EFFECT_READ] = claim.rule;
}

uint32_t standing_open_effects(const struct standing *standing)
{
	uint32_t all = standing->start == START_FILE ? ~EFFECTS_PEER : EFFECTS_ON_SOCKETS;
	/* Labels stay, since audit mode lets a denied file be opened. */
	uint32_t always =
		EFFECT_BIT(TRIP) | EFFECT_BIT(PEER_TRIP) | EFFECT_BIT(LABEL) | EFFECT_BIT(PEER_LABEL);

	if (standing->rules[EFFECT_TRIP] || standing->rules[EFFECT_GUARD])
		return all & (always | EFFECT_BIT(GUARD));
	if (standing->rules[EFFECT_DENY])
		return all & (always | EFFECT_BIT(GUARD) | EFFECT_BIT(QUIET) | EFFECT_BIT(PEER_QUIET));
	return all;
}

void standing_deepen(struct standing *standing, const struct standing *deeper)
{
	uint16_t *rules = standing->rules;

	for (int effect = 0; effect < EFFECT_COUNT; effect++)
		rules[effect] = either(deeper->rules[effect], rules[effect]);
	standing->labels |= deeper->labels;
	if (rules[EFFECT_REVEAL])
		rules[EFFECT_HIDE] = rules[EFFECT_REVEAL] = 0;
	if (rules[EFFECT_EXCEPT]) {
		rules[EFFECT_PRESET_DENY] = rules[EFFECT_PRESET_READ_ONLY] = 0;
		rules[EFFECT_EXCEPT] = 1; /* never reported, so one number serves for all */
	}
	if (!rules[EFFECT_DENY] && !rules[EFFECT_TRIP] && !rules[EFFECT_GUARD])
		return;

	uint32_t kept = standing_open_effects(standing) | EFFECT_BIT(DENY);
	for (int effect = 0; effect < EFFECT_COUNT; effect++)
		if (!(kept >> effect & 1))
			rules[effect] = 0;
}

uint32_t standing_effects(const struct standing *standing)
{
	uint32_t effects = 0;

	for (int effect = 0; effect < EFFECT_COUNT; effect++)
		effects |= (uint32_t)(standing->rules[effect] != 0) << effect;
	return effects;
}

static struct decision refusal(uint16_t rule, uint16_t quiet)
{
	return (struct decision){ either(rule, quiet), quiet ? OUTCOME_QUIET : OUTCOME_DENY };
}

/* The rules that bear on one kind of access, strongest first. */
struct bearing {
	uint16_t trip;
	uint16_t guard;
	uint16_t deny;
	uint16_t preset_deny;
	uint16_t allow;
	uint16_t quiet;
	uint16_t preset_quiet;
};

static struct decision decide(const struct bearing *b)
{
	if (b->trip)
		return (struct decision){ b->trip, OUTCOME_TRIP };
	if (b->guard)
		return refusal(b->guard, 0);
	if (b->deny)
		return refusal(b->deny, b->quiet);
	if (b->allow && !b->preset_deny)
		return (struct decision){ b->allow, OUTCOME_ALLOW };
	return refusal(b->preset_deny, either(b->quiet, b->preset_quiet));
}

static struct decision decide_exec(const uint16_t *rules, struct decision read, bool exec_listed)
{
	if (rules[EFFECT_EXEC_TRIP] && read.outcome != OUTCOME_TRIP)
		return (struct decision){ rules[EFFECT_EXEC_TRIP], OUTCOME_TRIP };
	if (read.outcome != OUTCOME_ALLOW)
		return read;
	/* A preset that is quiet about writes to /usr says nothing of the programs there. */
	return decide(&(struct bearing){ .deny = rules[EFFECT_EXEC_DENY],
					 .allow = exec_listed ? rules[EFFECT_EXEC] : read.rule,
					 .quiet = rules[EFFECT_QUIET] });
}

struct ruling standing_ruling(const struct standing *standing, bool exec_listed)
{
	const uint16_t *rules = standing->rules;
	struct ruling ruling = { .labels = standing->labels,
				 .flags = rules[EFFECT_SYSTEM] ? RULING_SYSTEM : 0 };
	struct bearing b = {
		.trip = either(rules[EFFECT_PEER_TRIP], rules[EFFECT_TRIP]),
		.guard = rules[EFFECT_GUARD],
		.deny = either(rules[EFFECT_PEER_DENY], either(rules[EFFECT_DENY], rules[EFFECT_HIDE])),
		.preset_deny = rules[EFFECT_PRESET_DENY],
		.allow = either(rules[EFFECT_PEER], either(rules[EFFECT_READ], rules[EFFECT_EXEC])),
		.quiet = either(rules[EFFECT_PEER_QUIET], rules[EFFECT_QUIET]),
		.preset_quiet = either(rules[EFFECT_PEER_PRESET_QUIET], rules[EFFECT_PRESET_QUIET]),
	};

	ruling.access[ACCESS_READ] = decide(&b);
	if (standing->start != START_FILE)
		return ruling;

	b.deny = either(b.deny, rules[EFFECT_READ_ONLY]);
	b.preset_deny = either(b.preset_deny, rules[EFFECT_PRESET_READ_ONLY]);
	b.allow = rules[EFFECT_WRITE];
	ruling.access[ACCESS_WRITE] = decide(&b);
	ruling.access[ACCESS_EXEC] = decide_exec(rules, ruling.access[ACCESS_READ], exec_listed);
	return ruling;
}
