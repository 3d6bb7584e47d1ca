/* The precedence of rules. */
#include "policy/effect.h"

#define EFFECTS_PEER                                                                                         \
	(EFFECT_BIT(PEER) | EFFECT_BIT(PEER_DENY) | EFFECT_BIT(PEER_QUIET) | EFFECT_BIT(PEER_PRESET_QUIET) | \
	 EFFECT_BIT(PEER_TRIP) | EFFECT_BIT(PEER_LABEL))
#define EFFECTS_ON_SOCKETS                                                                                   \
	(EFFECTS_PEER | EFFECT_BIT(DENY) | EFFECT_BIT(PRESET_DENY) | EFFECT_BIT(EXCEPT) |                    \
	 EFFECT_BIT(PRESET_EXCEPT) | EFFECT_BIT(QUIET) | EFFECT_BIT(TRIP) | EFFECT_BIT(HIDE) |               \
	 EFFECT_BIT(REVEAL) | EFFECT_BIT(GUARD))

#define EFFECTS_LIFTED (EFFECT_BIT(PRESET_DENY) | EFFECT_BIT(PRESET_READ_ONLY) | EFFECT_BIT(PRESET_EXCEPT))

_Static_assert(sizeof(struct standing) == EFFECT_COUNT * 2 + 14, "struct standing has no hidden padding");

static uint16_t either(uint16_t first, uint16_t second)
{
	return first ? first : second;
}

static void rule_raise(struct standing *standing, enum effect effect, uint16_t rule)
{
	standing->effects |= 1U << effect;
	if (rule > standing->rules[effect])
		standing->rules[effect] = rule;
}

static void effects_forget(struct standing *standing, uint32_t effects)
{
	for (uint32_t rest = standing->effects & effects; rest; rest &= rest - 1)
		standing->rules[__builtin_ctz(rest)] = 0;
	standing->effects &= ~effects;
}

void standing_claim(struct standing *standing, struct claim claim)
{
	if (claim.effect == EFFECT_LABEL || claim.effect == EFFECT_PEER_LABEL)
		standing->labels |= 1U << claim.label;
	else /* An exception is never reported, so one number serves for all. */
		rule_raise(standing, claim.effect, claim.effect == EFFECT_EXCEPT ? 1 : claim.rule);
	if (claim.effect == EFFECT_WRITE)
		rule_raise(standing, EFFECT_READ, claim.rule);
}

void standing_deepen(struct standing *standing, const struct standing *deeper)
{
	uint32_t effects = deeper->effects;

	if (effects & EFFECT_BIT(PRESET_EXCEPT))
		effects &= ~(EFFECT_BIT(PRESET_DENY) | EFFECT_BIT(PRESET_EXCEPT));
	standing->effects |= effects;
	standing->labels |= deeper->labels;
	for (; effects; effects &= effects - 1)
		standing->rules[__builtin_ctz(effects)] = deeper->rules[__builtin_ctz(effects)];
	if (standing->effects & EFFECT_BIT(REVEAL))
		effects_forget(standing, EFFECT_BIT(HIDE) | EFFECT_BIT(REVEAL));
	if (standing->effects & EFFECT_BIT(EXCEPT))
		effects_forget(standing, EFFECTS_LIFTED);
}

uint32_t standing_open_effects(const struct standing *standing, uint32_t present)
{
	uint32_t open = standing->start == START_FILE ? ~EFFECTS_PEER : EFFECTS_ON_SOCKETS;
	/* Labels stay, since audit mode lets a denied file be opened. */
	uint32_t stronger = EFFECT_BIT(TRIP) | EFFECT_BIT(PEER_TRIP) | EFFECT_BIT(LABEL) |
			    EFFECT_BIT(PEER_LABEL) | EFFECT_BIT(GUARD);

	/* Where no rule allows any socket, the presets' denies have nothing to take away. */
	if (standing->start == START_UNIX && !(present & EFFECT_BIT(PEER)))
		open &= ~(EFFECTS_LIFTED | EFFECT_BIT(EXCEPT));
	if (standing->effects & (EFFECT_BIT(TRIP) | EFFECT_BIT(GUARD)))
		return open & stronger;

	stronger |=
		EFFECT_BIT(QUIET) | EFFECT_BIT(PEER_QUIET) | EFFECT_BIT(PEER_DENY) | EFFECT_BIT(EXEC_TRIP);
	if (standing->effects & EFFECT_BIT(DENY))
		return open & stronger;
	if (standing->effects & EFFECT_BIT(EXCEPT))
		return open & ~(EFFECTS_LIFTED | EFFECT_BIT(EXCEPT));
	/* A preset makes no exceptions inside what it protects, which spares many states. */
	if (standing->effects & EFFECT_BIT(PRESET_READ_ONLY))
		open &= ~EFFECT_BIT(PRESET_EXCEPT);
	if (!(standing->effects & EFFECT_BIT(PRESET_DENY)))
		return open;
	if (present & EFFECT_BIT(EXCEPT))
		return open & ~EFFECTS_LIFTED;

	stronger |= EFFECT_BIT(DENY) | EFFECT_BIT(READ_ONLY) | EFFECT_BIT(HIDE) | EFFECT_BIT(REVEAL) |
		    EFFECT_BIT(PEER_PRESET_QUIET);
	return open &
	       (stronger | (standing->effects & EFFECT_BIT(PRESET_QUIET) ? 0 : EFFECT_BIT(PRESET_QUIET)));
}

void standing_settle(struct standing *standing, uint32_t present)
{
	uint32_t kept = standing_open_effects(standing, present) | EFFECT_BIT(DENY);

	if (!(standing->effects & (EFFECT_BIT(TRIP) | EFFECT_BIT(GUARD) | EFFECT_BIT(DENY))))
		kept |= EFFECT_BIT(PRESET_DENY) | EFFECT_BIT(PRESET_QUIET) | EFFECT_BIT(EXCEPT);
	effects_forget(standing, ~kept);
}

static struct decision refusal(uint16_t rule, uint16_t quiet)
{
	return (struct decision){ either(rule, quiet), quiet ? OUTCOME_QUIET : OUTCOME_DENY,
				  rule ? DECISION_EXPLICIT : 0 };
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
		return (struct decision){ b->trip, OUTCOME_TRIP, DECISION_EXPLICIT };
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
		return (struct decision){ rules[EFFECT_EXEC_TRIP], OUTCOME_TRIP, DECISION_EXPLICIT };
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
