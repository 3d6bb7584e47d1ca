/* Checks the `apis` key. A header's value may be a secret, so no message quotes one. */
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/endpoint.h"
#include "policy/reader.h"

#include <ctype.h>
#include <string.h>

#define APIS_MAX 32
#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

static bool is_printable(const char *text)
{
	while (isgraph((unsigned char)*text))
		text++;
	return !*text;
}

static const char *url_fault(const char *url)
{
	bool secure = text_starts_with(url, "https://");
	struct endpoint endpoint;
	char origin[320];

	if (!secure && !text_starts_with(url, "http://"))
		return "it must start with https://";
	if (!is_printable(url) || strpbrk(url, "?#"))
		return "it cannot have a space, a query or a fragment";

	const char *host = strchr(url, ':') + strlen("://");
	snprintf(origin, sizeof(origin), "%.*s", (int)(host + strcspn(host, "/") - url), url);

	const char *fault = endpoint_parse(origin, &endpoint);
	if (fault)
		return fault;
	if (strchr(origin, '*'))
		return "it must name one host and port";

	bool local = endpoint.kind == ENDPOINT_NAME ? strcmp(endpoint.name, "localhost") == 0
						    : address_is_loopback(endpoint.address);
	return secure || local ? NULL
			       : "http:// would send its headers in the clear, so it is only for loopback";
}

static int read_url(struct reader *reader, const struct key *key, const cJSON *value)
{
	const char *fault = cJSON_IsString(value) ? url_fault(value->valuestring) : "it must be a string";

	return fault ? reader_fail(reader, value, "%s: %s", key_path(reader, key), fault) : 0;
}

static int read_variable(struct reader *reader, const struct key *key, const cJSON *value)
{
	const char *name = cJSON_GetStringValue(value);

	return reader_expect(reader, key, value, name && env_name_valid(name, strlen(name)),
			     "a variable's name, as in \"LLM_BASE_URL\"");
}

static int read_requests(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = reader_expect_texts(reader, key, value);

	for (const cJSON *item = value->child; r == 0 && item; item = item->next) {
		const char *text = item->valuestring;
		size_t method = *text == '*' ? 1 : strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

		r = reader_expect(reader, key, item,
				  method && text_starts_with(text + method, " /") &&
					  is_printable(text + method + 1) && !strpbrk(text, "?#"),
				  "a list of methods and paths with no query, as in [\"POST /v1/chat/*\"]");
	}
	return r;
}

static const char *header_value_fault(const char *text)
{
	for (const char *at = text; *at; at++)
		if (iscntrl((unsigned char)*at) && *at != '\t')
			return "it has a control character";
	while ((text = strstr(text, "${"))) {
		size_t length = strcspn(text += 2, "}");
		bool file = text_starts_with(text, "file:") && length > strlen("file:");

		if (!text[length] || !(file || env_name_valid(text, length)))
			return "a secret is written ${NAME} or ${file:PATH}";
		text += length;
	}
	return NULL;
}

static int read_headers(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = reader_expect(reader, key, value, cJSON_IsObject(value),
			      "an object of headers and their values");

	for (const cJSON *header = value->child; r == 0 && header; header = header->next) {
		const char *name = header->string;
		const char *fault = cJSON_IsString(header) ? header_value_fault(header->valuestring)
							   : "it must be a string";

		if (!*name || name[strspn(name, WORD_BYTES "!#$%&'*+.^`|~")])
			return reader_fail(reader, header, "this is no header's name");
		if (cJSON_GetObjectItem(value, name) != header)
			fault = "it is repeated";
		if (fault)
			return reader_fail(reader, header, "the header %s: %s", name, fault);
	}
	return r;
}

static int read_rate(struct reader *reader, const struct key *key, const cJSON *value)
{
	double rate = cJSON_IsNumber(value) ? value->valuedouble : 0;

	return reader_expect(reader, key, value, rate >= 1 && rate <= INT32_MAX && rate == (uint32_t)rate,
			     "a whole number from 1 up");
}

static const struct key api_keys[] = {
	{ "apis.*.url", read_url },
	{ "apis.*.env", read_variable },
	{ "apis.*.allow", read_requests },
	{ "apis.*.headers", read_headers },
	{ "apis.*.requests_per_minute", read_rate },
	{ 0 },
};

static int api_check(struct reader *reader, const cJSON *api)
{
	static const struct key key = { "apis.*", .members = api_keys };
	const char *name = api->string;
	const cJSON *other;

	if (!*name || strlen(name) > 63 || name[strspn(name, WORD_BYTES)])
		return reader_fail(reader, api, "an api's name has 1 to 63 letters, digits, \"-\" and \"_\"");
	reader->entry = name;
	if (read_object(reader, &key, api) < 0)
		return -EINVAL;
	if (!json_get(api, "url") || !json_get(api, "env"))
		return reader_fail(reader, api, "apis.%s needs \"url\" and \"env\"", name);

	cJSON_ArrayForEach (other, reader->policy->apis)
		if (strcmp(other->string, name) != 0 &&
		    strcmp(json_get_text(other, "env", ""), json_get_text(api, "env", "")) == 0)
			return reader_fail(reader, api, "apis.%s has the same \"env\" as apis.%s", name,
					   other->string);
	return 0;
}

static int api_add(struct reader *reader, const cJSON *api)
{
	static const struct key key = { "apis.*.allow", .syntax = SYNTAX_NONE };
	struct policy *policy = reader->policy;
	const cJSON *allow = json_get(api, "allow");

	member_replace(policy, policy->apis, api);
	if (cJSON_GetArraySize(policy->apis) > APIS_MAX)
		return reader_fail(reader, api, "a policy may have at most %d apis", APIS_MAX);

	cJSON_DeleteItemFromObjectCaseSensitive(policy->api_rules, api->string);
	json_set_number(policy->api_rules, api->string, policy->rules.count + 1);
	return allow ? read_rules(reader, &key, allow) : 0;
}

int read_apis(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = reader_expect(reader, key, value, cJSON_IsObject(value), "an object with a key for each api");

	for (const cJSON *api = value->child; r == 0 && api; api = api->next) {
		r = api_check(reader, api);
		r = r < 0 ? r : api_add(reader, api);
	}
	return r;
}
