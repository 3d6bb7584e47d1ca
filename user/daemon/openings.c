/* The addresses that DNS answers have opened for one sandbox under one policy. */
#include "daemon/openings.h"

#include "base/cleanup.h"

#include <string.h>
#include <sys/param.h>

int openings_new(const struct sandbox *sandbox, const struct rulebook *rulebook, const struct table *table,
		 struct error *err, struct openings **ret_openings)
{
	auto_free struct openings *openings = malloc(sizeof(*openings));
	if (!openings)
		return error_set(err, -ENOMEM, "cannot keep the policy's host names");

	*openings = (struct openings){ sandbox, table, table->header.id };
	int r = names_new(json_get(rulebook->policy, "names"), err, &openings->names);
	if (r == 0)
		*ret_openings = take_ptr(&openings);
	return r;
}

static void opening_free(struct opening *opening)
{
	free(opening->name);
	free(opening->ports);
}

void openings_free(struct openings *openings)
{
	if (!openings)
		return;
	array_each (opening, &openings->list)
		opening_free(opening);
	free(openings->list.items);
	names_free(openings->names);
	free(openings);
}

static bool is_at(const struct opening *opening, const uint8_t address[16])
{
	return memcmp(opening->address, address, sizeof(opening->address)) == 0;
}

/* Its entry for the port, or else for any port, which comes last. */
static const struct name_port *opening_port(const struct opening *opening, uint16_t port)
{
	for (uint32_t i = 0; i < opening->port_count; i++)
		if (opening->ports[i].port == port || !opening->ports[i].port)
			return &opening->ports[i];
	return NULL;
}

/* The kernel cannot tell which name a connection means, so on a shared address any name's allow stands. */
static int strength(struct decision decision)
{
	static const int strengths[] = {
		[OUTCOME_QUIET] = 1, [OUTCOME_DENY] = 2, [OUTCOME_TRIP] = 3, [OUTCOME_ALLOW] = 4
	};

	return strengths[decision.outcome];
}

/* Makes the kernel's entry for one port of an address what all of that address's names add up to. */
static int port_write(const struct openings *openings, const uint8_t address[16], uint16_t port)
{
	const struct kernel *kernel = &openings->sandbox->daemon->kernel;
	struct opened_key key = { openings->sandbox->slot->serial, openings->table_id, { .port = port } };
	struct opened entry = { .decision.outcome = OUTCOME_QUIET };
	bool wanted = false;

	memcpy(key.peer.address, address, sizeof(key.peer.address));
	array_each (opening, &openings->list) {
		const struct name_port *own = is_at(opening, address) ? opening_port(opening, port) : NULL;

		if (!own)
			continue;
		wanted |= own->port == port;
		if (strength(own->decision) >= strength(entry.decision))
			entry.decision = own->decision;
		if (own->decision.outcome == OUTCOME_ALLOW)
			entry.labels |= own->labels;
	}
	if (wanted)
		return kernel_map_put(kernel, MAP_OPENED, &key, &entry);
	kernel_map_delete(kernel, MAP_OPENED, &key);
	return 0;
}

/* Writes the ports that a change to `changed` bears on. "Any port" goes last, after the exceptions to it. */
static int address_write(const struct openings *openings, const struct opening *changed)
{
	uint8_t done[(UINT16_MAX + 1) / NBBY] = { 0 };
	bool any = opening_port(changed, 0);
	int r = 0;

	for (uint32_t i = 0; i <= (any ? openings->list.count : 0); i++) {
		const struct opening *opening = i ? &openings->list.items[i - 1] : changed;

		for (uint32_t at = 0; is_at(opening, changed->address) && at < opening->port_count; at++) {
			uint16_t port = opening->ports[at].port;

			if (port && isclr(done, port))
				r = port_write(openings, changed->address, port) ?: r;
			setbit(done, port);
		}
	}
	return r == 0 && any ? port_write(openings, changed->address, 0) : r;
}

static size_t opening_weight(const struct opening *opening)
{
	return MAX(opening->port_count, 1);
}

static struct opening list_take(struct openings *openings, struct opening *place)
{
	struct opening taken = *place;

	memmove(place, place + 1, (openings->list.items + --openings->list.count - place) * sizeof(*place));
	return taken;
}

static struct opening *list_renew(struct openings *openings, struct opening *place)
{
	struct opening taken = list_take(openings, place);
	struct opening *last = &openings->list.items[openings->list.count++];

	*last = taken;
	return last;
}

static void opening_close(struct openings *openings, struct opening *place)
{
	struct opening gone = list_take(openings, place);

	openings->weight -= opening_weight(&gone);
	address_write(openings, &gone);
	opening_free(&gone);
}

bool openings_evict(struct openings *openings)
{
	if (!openings->list.count)
		return false;
	opening_close(openings, openings->list.items);
	return true;
}

static bool has_address_rule(const struct openings *openings, const uint8_t address[16], uint16_t port)
{
	struct ruling ruling = { 0 };
	struct peer peer = { .port = port };

	memcpy(peer.address, address, sizeof(peer.address));
	return table_rule_peer(&openings->sandbox->daemon->tables, openings->table, &peer, &ruling) == 0 &&
	       ruling.access[ACCESS_READ].outcome == OUTCOME_ALLOW;
}

/* Adds to the list alone. */
static struct opening *opening_make(struct openings *openings, const char *name, const uint8_t address[16],
				    bool local)
{
	struct name_port ports[NAME_PORTS_MAX];
	struct opening opening = { .local = local };
	size_t count = names_ports(openings->names, name, ports, NAME_PORTS_MAX);

	for (size_t i = 0; i < count; i++)
		if (!local || ports[i].decision.outcome != OUTCOME_ALLOW ||
		    has_address_rule(openings, address, ports[i].port))
			ports[opening.port_count++] = ports[i];

	memcpy(opening.address, address, sizeof(opening.address));
	opening.name = strdup(name);
	opening.ports = calloc(opening_weight(&opening), sizeof(*ports));
	if (!opening.name || !opening.ports || !array_push(&openings->list, opening)) {
		opening_free(&opening);
		return NULL;
	}
	memcpy(opening.ports, ports, opening.port_count * sizeof(*ports));
	openings->weight += opening_weight(&opening);
	return &openings->list.items[openings->list.count - 1];
}

size_t openings_room(const struct openings *openings, const char *name)
{
	struct name_port ports[NAME_PORTS_MAX];
	size_t count = names_ports(openings->names, name, ports, NAME_PORTS_MAX);

	return OPENINGS_WEIGHT_MAX / MAX(count, 1);
}

int openings_add(struct openings *openings, const char *name, const uint8_t address[16], bool local)
{
	array_each (opening, &openings->list) {
		if (!is_at(opening, address) || strcmp(opening->name, name) != 0)
			continue;
		if (opening->local == local) {
			list_renew(openings, opening);
			return 0;
		}
		opening_close(openings, opening);
		break;
	}

	struct opening *opening = opening_make(openings, name, address, local);
	if (!opening)
		return -ENOMEM;

	int r = address_write(openings, opening);
	if (r < 0)
		opening_close(openings, opening);
	while (openings->weight > OPENINGS_WEIGHT_MAX)
		openings_evict(openings);
	return r < 0 ? r : 1;
}

int openings_inherit(struct openings *openings, const struct openings *from)
{
	array_each (opening, &from->list) {
		if (!opening_make(openings, opening->name, opening->address, opening->local))
			return -ENOMEM;
		while (openings->weight > OPENINGS_WEIGHT_MAX) {
			struct opening gone = list_take(openings, openings->list.items);

			openings->weight -= opening_weight(&gone);
			opening_free(&gone);
		}
	}
	return 0;
}

/* Writes every port that `ports_of` has, as `openings` would have it. */
static int ports_write(const struct openings *openings, const struct openings *ports_of)
{
	int r = 0;

	array_each (opening, &ports_of->list)
		for (uint32_t i = 0; i < opening->port_count; i++)
			r = port_write(openings, opening->address, opening->ports[i].port) ?: r;
	return r;
}

int openings_write(struct openings *openings)
{
	return ports_write(openings, openings);
}

void openings_withdraw(struct openings *openings)
{
	struct openings none = { .sandbox = openings->sandbox, .table_id = openings->table_id };

	ports_write(&none, openings);
}

const struct opening *openings_use(struct openings *openings, const struct peer *peer)
{
	struct opening *best = NULL;
	int best_strength = 0;

	array_each (opening, &openings->list) {
		if (!is_at(opening, peer->address))
			continue;

		const struct name_port *own = opening_port(opening, peer->port);
		int own_strength = own ? strength(own->decision) : 0;
		if (own_strength >= best_strength) {
			best = opening;
			best_strength = own_strength;
		}
	}
	return best ? list_renew(openings, best) : NULL;
}

bool openings_account_for(const struct openings *openings, const struct opened_key *key)
{
	array_each (opening, &openings->list) {
		const struct name_port *own =
			is_at(opening, key->peer.address) ? opening_port(opening, key->peer.port) : NULL;

		if (own && own->port == key->peer.port)
			return key->table_id == openings->table_id;
	}
	return false;
}
