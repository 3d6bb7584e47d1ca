/* Judges host names. */
#include "policy/names.h"

#include "policy/endpoint.h"

#include <errno.h>
#include <string.h>

#define NAME_RULES_MAX 16384

/* In the order of enum effect, from EFFECT_PEER. */
static const char *const effect_names[] = {
	"allow", "deny", "quiet", "preset_quiet", "tripwire", "sensitive"
};

struct name_rule {
	char *name;
	size_t length;
	uint16_t port;
	struct claim claim;
};

struct names {
	ARRAY(struct name_rule) rules; /* by port */
};

cJSON *name_rule_new(const struct endpoint *endpoint, struct claim claim)
{
	cJSON *json = cJSON_CreateObject();

	json_set_text(json, "name", endpoint->name);
	json_set_number(json, "port", endpoint->port);
	json_set_text(json, "effect", effect_names[claim.effect - EFFECT_PEER]);
	json_set_number(json, "rule", claim.rule);
	if (claim.effect == EFFECT_PEER_LABEL)
		json_set_number(json, "label", claim.label);
	return json;
}

static int rule_add(struct names *names, const cJSON *json)
{
	const char *name = json_get_text(json, "name", "");
	uint64_t port = json_get_number(json, "port", UINT64_MAX);
	uint64_t number = json_get_number(json, "rule", 0);
	uint64_t label = json_get_number(json, "label", 0);
	int effect = EFFECT_PEER;

	while (effect < EFFECT_COUNT &&
	       strcmp(effect_names[effect - EFFECT_PEER], json_get_text(json, "effect", "")) != 0)
		effect++;
	if (!*name || strlen(name) >= HOST_NAME_SIZE || port > UINT16_MAX || !number ||
	    number >= RULE_BUILTIN || label >= LABELS_MAX || effect == EFFECT_COUNT ||
	    names->rules.count >= NAME_RULES_MAX)
		return -EINVAL;

	struct name_rule rule = { strdup(name), strlen(name), port, { number, effect, label } };
	if (rule.name && array_push(&names->rules, rule))
		return 0;
	free(rule.name);
	return -ENOMEM;
}

static int port_compare(const void *a, const void *b)
{
	return ((const struct name_rule *)a)->port - ((const struct name_rule *)b)->port;
}

int names_new(const cJSON *json, struct error *err, struct names **ret_names)
{
	struct names *names = calloc(1, sizeof(*names));
	int r = !names ? -ENOMEM : json && !cJSON_IsArray(json) ? -EINVAL : 0;

	for (const cJSON *item = json ? json->child : NULL; r == 0 && item; item = item->next)
		r = rule_add(names, item);
	if (r < 0) {
		names_free(names);
		return error_set(err, r, "cannot read the policy's host names");
	}
	if (names->rules.count)
		qsort(names->rules.items, names->rules.count, sizeof(struct name_rule), port_compare);
	*ret_names = names;
	return 0;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	array_each (rule, &names->rules)
		free(rule->name);
	free(names->rules.items);
	free(names);
}

static size_t name_length(const char *name)
{
	size_t length = strlen(name);

	return length - (length && name[length - 1] == '.');
}

static bool rule_covers(const struct name_rule *rule, const char *name, size_t length)
{
	size_t suffix = rule->length - 1;

	if (*rule->name == '*')
		return length > suffix && strncasecmp(name + length - suffix, rule->name + 1, suffix) == 0;
	return length == rule->length && strncasecmp(name, rule->name, length) == 0;
}

static struct name_port port_ruling(const struct standing *standing, uint16_t port)
{
	struct ruling ruling = standing_ruling(standing, false);

	return (struct name_port){ port, ruling.access[ACCESS_READ], ruling.labels };
}

struct decision names_judge(const struct names *names, const char *name)
{
	struct standing standing = { .start = START_CONNECT };
	size_t length = name_length(name);
	uint16_t port_trip = 0;

	array_each (rule, &names->rules) {
		if (!rule_covers(rule, name, length) ||
		    (rule->port && rule->claim.effect == EFFECT_PEER_DENY))
			continue;
		if (rule->port && rule->claim.effect == EFFECT_PEER_TRIP)
			port_trip = rule->claim.rule;
		else
			standing_claim(&standing, rule->claim);
	}
	if (!standing.rules[EFFECT_PEER] && !standing.rules[EFFECT_PEER_DENY] &&
	    !standing.rules[EFFECT_PEER_TRIP])
		standing.rules[EFFECT_PEER_TRIP] = port_trip;
	return port_ruling(&standing, 0).decision;
}

struct name_port names_judge_port(const struct names *names, const char *name, uint16_t port)
{
	struct standing standing = { .start = START_CONNECT };
	size_t length = name_length(name);

	array_each (rule, &names->rules)
		if ((!rule->port || rule->port == port) && rule_covers(rule, name, length))
			standing_claim(&standing, rule->claim);
	return port_ruling(&standing, port);
}

size_t names_ports(const struct names *names, const char *name, struct name_port *out, size_t max)
{
	struct name_port any = names_judge_port(names, name, 0);
	size_t length = name_length(name);
	uint16_t done = 0;
	size_t count = 0;

	array_each (rule, &names->rules) {
		if (rule->port == done || !rule_covers(rule, name, length))
			continue;
		if (count == max)
			return count;
		done = rule->port;
		out[count] = names_judge_port(names, name, done);
		count += out[count].decision.rule != RULE_DEFAULT;
	}
	if (any.decision.outcome == OUTCOME_ALLOW && count < max)
		out[count++] = any;
	return count;
}
