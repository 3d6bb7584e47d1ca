/* What rules do, and the one place where their precedence is decided. */
#pragma once

#include "bpf/table.h"

#include <stdbool.h>
#include <stdint.h>

enum effect {
	EFFECT_READ,
	EFFECT_WRITE,
	EFFECT_READ_ONLY,
	EFFECT_PRESET_READ_ONLY,
	EFFECT_DENY,
	EFFECT_PRESET_DENY,
	EFFECT_EXCEPT,
	EFFECT_PRESET_EXCEPT, /* lifts only a preset's deny of that very path */
	EFFECT_QUIET,
	EFFECT_PRESET_QUIET,
	EFFECT_TRIP,
	EFFECT_HIDE, /* a deny that a REVEAL at the same path, or a deeper one, lifts */
	EFFECT_REVEAL,
	EFFECT_LABEL,
	EFFECT_GUARD,
	EFFECT_SYSTEM,
	EFFECT_EXEC,
	EFFECT_EXEC_DENY,
	EFFECT_EXEC_TRIP,
	EFFECT_PEER,
	EFFECT_PEER_DENY,
	EFFECT_PEER_QUIET,
	EFFECT_PEER_PRESET_QUIET,
	EFFECT_PEER_TRIP,
	EFFECT_PEER_LABEL,
	EFFECT_COUNT
};

#define EFFECT_BIT(name) (1U << EFFECT_##name)

/* These ignore case, and hold for every name of their path. */
#define EFFECTS_PROTECTING                                                                                   \
	(EFFECT_BIT(READ_ONLY) | EFFECT_BIT(PRESET_READ_ONLY) | EFFECT_BIT(DENY) | EFFECT_BIT(PRESET_DENY) | \
	 EFFECT_BIT(TRIP) | EFFECT_BIT(HIDE) | EFFECT_BIT(LABEL) | EFFECT_BIT(GUARD))
#define EFFECTS_REFUSING                                                                                     \
	(EFFECTS_PROTECTING | EFFECT_BIT(EXEC_DENY) | EFFECT_BIT(EXEC_TRIP) | EFFECT_BIT(PEER_DENY) |        \
	 EFFECT_BIT(PEER_TRIP))
/* Those that a folder's shape is made of. */
#define EFFECTS_SHAPING (EFFECTS_PROTECTING | EFFECT_BIT(EXCEPT) | EFFECT_BIT(REVEAL))

/* What one rule says of whatever its pattern matches. */
struct claim {
	uint16_t rule;
	uint8_t effect;
	uint8_t label;
	bool exact; /* it does not cover what lies beneath */
};

/* The rules that hold for a target. Its bytes can serve as a key. */
struct standing {
	uint32_t effects; /* a bit for each that holds */
	uint32_t labels;
	uint16_t rules[EFFECT_COUNT]; /* for each effect, a rule or zero */
	uint16_t start;		      /* enum start */
	uint32_t pad;
};

/* Of two claims with one effect, the later rule's is kept. */
void standing_claim(struct standing *standing, struct claim claim);

/* Lays the claims made at a deeper path over those inherited. */
void standing_deepen(struct standing *standing, const struct standing *deeper);

/* The effects that could still change a ruling here or beneath, of those `present` in the policy. */
uint32_t standing_open_effects(const struct standing *standing, uint32_t present);

/* Forgets the rules that stronger ones have overruled for good, so that more standings are equal. */
void standing_settle(struct standing *standing, uint32_t present);

/* All but the shape and RULING_GUARDS_BELOW. `exec_listed` says that the policy has an exec.allow. */
struct ruling standing_ruling(const struct standing *standing, bool exec_listed);
