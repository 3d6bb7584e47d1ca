/* Rules about hosts. */
#include "policy/hosts.h"

#include "policy/endpoint.h"
#include "policy/names.h"
#include "policy/walk.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define HOSTS_BYTES_MAX (64U << 20)

struct named_claim {
	struct claim claim;
	uint16_t port;
	uint32_t next; /* for the same name, plus one */
};

struct named {
	struct graph *graph;
	struct intern names;
	ARRAY(uint32_t) firsts; /* for each name, a claim plus one */
	ARRAY(struct named_claim) claims;
};

static bool named_add(struct named *named, const struct endpoint *endpoint, struct claim claim)
{
	int number = intern_add(&named->names, endpoint->name, strlen(endpoint->name));

	if (number < 0 || ((uint32_t)number == named->firsts.count && !array_push(&named->firsts, 0)) ||
	    !array_push(&named->claims,
			(struct named_claim){ claim, endpoint->port, named->firsts.items[number] }))
		return false;
	named->firsts.items[number] = named->claims.count;
	return true;
}

static void pattern_claim(struct named *named, const char *pattern, struct endpoint *endpoint)
{
	int number = intern_find(&named->names, pattern, strlen(pattern));

	for (uint32_t at = number < 0 ? 0 : named->firsts.items[number]; at && !named->graph->error;) {
		const struct named_claim *entry = &named->claims.items[at - 1];

		endpoint->port = entry->port;
		endpoint_claim(named->graph, ROOT_CONNECT, endpoint, entry->claim);
		at = entry->next;
	}
}

static void name_claim(void *context, char *name, const uint8_t address[16])
{
	struct endpoint endpoint = { ENDPOINT_ADDRESS, .prefix_bits = 128 };
	struct named *named = context;

	memcpy(endpoint.address, address, sizeof(endpoint.address));
	pattern_claim(named, name, &endpoint);
	for (char *dot = strchr(name + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
		dot[-1] = '*';
		pattern_claim(named, dot - 1, &endpoint);
	}
	/* Whoever writes "*" means the internet, not this machine's own services. */
	if (!address_is_loopback(address))
		pattern_claim(named, "*", &endpoint);
}

static void line_visit(char *line, hosts_visitor visit, void *context)
{
	char *position = NULL;
	char *word = strtok_r(strsep(&line, "#"), " \t\r", &position);
	uint8_t address[16];

	/* Block lists give names the address 0.0.0.0. */
	if (!word || !address_parse(word, address) || address_is_unspecified(address))
		return;
	while ((word = strtok_r(NULL, " \t\r", &position))) {
		for (char *at = word; *at; at++)
			*at = (char)(*at == '.' && !at[1] && at > word ? 0 : tolower((unsigned char)*at));
		visit(context, word, address);
	}
}

int hosts_file_visit(const struct policy_host *host, hosts_visitor visit, void *context, struct error *err)
{
	auto_walker struct walker walker = { host };
	auto_walk struct walk walk = { 0 };
	auto_buffer struct buffer text = { 0 };

	buffer_add_text(&text, "127.0.0.1 localhost\n::1 localhost\n");

	int r = walker_resolve(&walker, "/etc/hosts", &walk);
	if (r == 0 && walk.file.type == HOST_FILE)
		r = host->read(host, walk.path.data, HOSTS_BYTES_MAX, &text);
	if (r < 0 || text.failed)
		return error_set(err, r < 0 ? r : -ENOMEM, "cannot read /etc/hosts");
	for (char *rest = text.data; rest;)
		line_visit(strsep(&rest, "\n"), visit, context);
	return 0;
}

static void rule_compile(struct policy *policy, struct named *named, const struct rule *rule)
{
	struct claim claim = rule_claim(policy, rule);
	struct endpoint endpoint = { 0 };

	if (rule->syntax == SYNTAX_LISTEN) {
		endpoint_parse_listen(rule->text, &endpoint);
		endpoint_claim(named->graph, ROOT_LISTEN, &endpoint, claim);
		return;
	}

	endpoint_parse(rule->text, &endpoint);
	if (endpoint.kind == ENDPOINT_NAME) {
		policy->out_of_memory |=
			!named_add(named, &endpoint, claim) ||
			!cJSON_AddItemToArray(policy->names, name_rule_new(&endpoint, claim));
		return;
	}
	if (endpoint.prefix_bits == 128)
		address_as_dialled(endpoint.address);
	endpoint_claim(named->graph, ROOT_CONNECT, &endpoint, claim);
}

int hosts_compile(struct policy *policy, const struct policy_host *host, struct graph *graph,
		  struct error *err)
{
	struct named named = { graph };

	array_each (rule, &policy->rules)
		if (rule->syntax == SYNTAX_HOST || rule->syntax == SYNTAX_LISTEN)
			rule_compile(policy, &named, rule);

	int r = named.claims.count && !policy->out_of_memory ? hosts_file_visit(host, name_claim, &named, err)
							     : 0;
	intern_free(&named.names);
	free(named.firsts.items);
	free(named.claims.items);
	return r;
}
