/* Judges one DNS query. */
#include "policy/inquiry.h"

#include "base/text.h"

#include <arpa/nameser.h>
#include <stdio.h>
#include <string.h>

#define TYPE_SVCB 64
#define TYPE_HTTPS 65
#define BLANKS " \t\r\n"
/* More than any client searches. */
#define DOMAINS_MAX 32

/* Copies the next word of a list, without a last dot. False at the end. */
static bool word_next(const char **list, char word[HOST_NAME_SIZE])
{
	const char *start = *list + strspn(*list, BLANKS);
	size_t length = strcspn(start, BLANKS);

	*list = start + length;
	snprintf(word, HOST_NAME_SIZE, "%.*s", (int)(length - (length && start[length - 1] == '.')), start);
	return length > 0;
}

static bool is_listed(const char *list, const char *name)
{
	for (char word[HOST_NAME_SIZE]; word_next(&list, word);)
		if (strcasecmp(word, name) == 0)
			return true;
	return false;
}

void search_domains_add(struct buffer *out, const char *resolv_conf)
{
	size_t count = 0;

	for (const char *line = resolv_conf, *end; *line; line = end + (*end != 0)) {
		const char *rest = line + strcspn(line, BLANKS);

		end = strchrnul(line, '\n');
		if (rest - line != 6 ||
		    !(text_starts_with(line, "search") || text_starts_with(line, "domain")))
			continue;
		for (char word[HOST_NAME_SIZE];
		     count < DOMAINS_MAX && word_next(&rest, word) && rest <= end && !strchr("#;", *word);
		     count++)
			buffer_add_format(out, " %s", word);
	}
}

/* Anything else could read as one name here and as another at a server. */
static bool is_plain(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.");

	return length && !name[length] && length < HOST_NAME_SIZE && *name != '.';
}

/* Gives what stands before "." and `domain`, if the name ends so. */
static bool stem_take(const char *name, const char *domain, char stem[HOST_NAME_SIZE])
{
	ptrdiff_t length = (ptrdiff_t)strlen(name) - (ptrdiff_t)strlen(domain) - 1;

	if (length < 1 || name[length] != '.' || strcasecmp(name + length + 1, domain) != 0)
		return false;
	snprintf(stem, HOST_NAME_SIZE, "%.*s", (int)length, name);
	return true;
}

static bool survives_labels(const struct names *names, const char *name, uint32_t labels)
{
	struct name_port ports[NAME_PORTS_MAX];
	size_t count = names_ports(names, name, ports, NAME_PORTS_MAX);

	for (size_t i = 0; i < count; i++)
		if (ports[i].decision.outcome == OUTCOME_ALLOW && !(labels & ~ports[i].labels))
			return true;
	return false;
}

static struct decision name_decide(const struct names *names, const char *name, uint32_t labels)
{
	struct decision decision = names_judge(names, name);

	if (decision.outcome == OUTCOME_ALLOW && labels && !survives_labels(names, name, labels))
		return (struct decision){ RULE_SENSITIVE, OUTCOME_DENY };
	return decision;
}

static bool is_harmless(const struct names *names, const char *name, uint32_t labels)
{
	enum outcome outcome = name_decide(names, name, labels).outcome;

	return outcome == OUTCOME_ALLOW || outcome == OUTCOME_QUIET;
}

/* Under "*.corp.example" every name has an allowed expansion, so a wildcard there excuses only one label. */
static bool expands_harmlessly(const struct names *names, const char *typed, const char *domain,
			       uint32_t labels)
{
	char whole[2 * HOST_NAME_SIZE];

	snprintf(whole, sizeof(whole), "*.%s", domain);
	if (strchr(typed, '.') && is_harmless(names, whole, labels))
		return false;
	snprintf(whole, sizeof(whole), "%s.%s", typed, domain);
	return is_harmless(names, whole, labels);
}

/* Whether a program that asks for `typed` does no wrong. It may try every search domain on the way. */
static bool is_innocent(const struct names *names, const char *typed, uint32_t labels,
			const struct habits *habits)
{
	const char *domains = habits->domains;
	char domain[HOST_NAME_SIZE];

	if (is_harmless(names, typed, labels) || is_listed(habits->own_names, typed) ||
	    strcmp(typed, "localhost") == 0 || stem_take(typed, "localhost", domain))
		return true;
	while (word_next(&domains, domain))
		if (expands_harmlessly(names, typed, domain, labels))
			return true;
	return false;
}

/* Whether a refused name is only a step in a client's search for another. */
static bool is_by_product(const struct names *names, const struct inquiry *inquiry, bool explicit,
			  const struct habits *habits)
{
	const char *domains = habits->domains;
	char domain[HOST_NAME_SIZE];
	char stem[HOST_NAME_SIZE];

	if (!explicit && is_innocent(names, inquiry->name, inquiry->labels, habits))
		return true;
	while (word_next(&domains, domain)) {
		if (!stem_take(inquiry->name, domain, stem))
			continue;
		/* "db.corp.example" that a rule denies is meant, though "*" allows "db". */
		if (explicit && !strchr(stem, '.'))
			continue;
		if (is_listed(habits->refused, stem) || is_innocent(names, stem, inquiry->labels, habits))
			return true;
	}
	return false;
}

/* A rule for "db" covers what the host's own search domains make of it. */
static void short_name_find(const struct names *names, const struct inquiry *inquiry, const char *domains,
			    struct finding *finding)
{
	char stem[HOST_NAME_SIZE];

	for (char domain[HOST_NAME_SIZE]; word_next(&domains, domain);) {
		if (!stem_take(inquiry->name, domain, stem) || strchr(stem, '.'))
			continue;
		finding->decision = name_decide(names, stem, inquiry->labels);
		memcpy(finding->name, stem, sizeof(stem));
		return;
	}
}

struct finding inquiry_judge(const struct names *names, const struct inquiry *inquiry,
			     const struct habits *habits)
{
	struct finding finding = { name_decide(names, inquiry->name, inquiry->labels) };
	struct decision *decision = &finding.decision;
	uint16_t type = inquiry->type;
	bool plain = is_plain(inquiry->name);

	if (plain)
		snprintf(finding.name, sizeof(finding.name), "%s", inquiry->name);
	if (plain && habits && decision->rule == RULE_DEFAULT)
		short_name_find(names, inquiry, habits->host_domains, &finding);
	finding.forwardable = plain && (type == ns_t_a || type == ns_t_aaaa);
	finding.exists = plain && decision->outcome == OUTCOME_ALLOW;

	if (decision->outcome == OUTCOME_ALLOW && !finding.forwardable)
		*decision = (struct decision){ RULE_GUARD, plain ? OUTCOME_QUIET : OUTCOME_DENY };
	if (decision->outcome != OUTCOME_DENY)
		return finding;
	/* Clients send these beside a query for addresses, or to put a name to one. */
	if (type == ns_t_ptr || type == TYPE_HTTPS || type == TYPE_SVCB || strcmp(inquiry->name, ".") == 0 ||
	    (plain && habits && is_by_product(names, inquiry, decision->flags & DECISION_EXPLICIT, habits)))
		decision->outcome = OUTCOME_QUIET;
	return finding;
}
