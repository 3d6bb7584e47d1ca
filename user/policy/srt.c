/* Reads sandbox-runtime's settings as a policy, with the meaning that they have there. */
#include "base/cleanup.h"
#include "base/text.h"
#include "policy/endpoint.h"
#include "policy/glob.h"
#include "policy/reader.h"

#include <string.h>

/* What sandbox-runtime keeps from being written, anywhere under the working folder. */
static const char *const always_read_only[] = {
	".gitconfig",	    ".gitmodules",    ".bashrc",    ".bash_profile", ".zshrc",
	".zprofile",	    ".profile",	      ".ripgreprc", ".mcp.json",     ".vscode",
	".claude/commands", ".claude/agents", ".git/hooks", ".idea",
};

static int rule_add(struct reader *reader, const cJSON *node, const char *path, enum syntax syntax,
		    enum effect effect, const char *text)
{
	return reader_add_rule(reader, &(struct key){ path, .syntax = syntax, .effect = effect }, node, text);
}

/* The pattern of an entry: a string, or {"path": ..., "literal": true}. NULL if it is neither. */
static const char *entry_pattern(struct reader *reader, const cJSON *entry)
{
	auto_buffer struct buffer pattern = { 0 };
	const char *path = json_get_text(entry, "path", NULL);
	int known = (path != NULL) + cJSON_IsBool(json_get(entry, "literal"));

	if (!path || cJSON_GetArraySize(entry) != known)
		return cJSON_GetStringValue(entry);
	if (!json_get_flag(entry, "literal"))
		return path;
	glob_add_escaped(&pattern, path);
	return policy_keep(reader->policy, buffer_text(&pattern));
}

static int read_paths(struct reader *reader, const struct key *key, const cJSON *value)
{
	static const char wanted[] = "a list of paths, each a string or {\"path\": ..., \"literal\": true}";
	int r = reader_expect(reader, key, value, cJSON_IsArray(value), wanted);

	for (const cJSON *entry = value->child; r == 0 && entry; entry = entry->next) {
		const char *text = entry_pattern(reader, entry);
		if (!text)
			return reader_expect(reader, key, entry, false, wanted);

		/* There, a relative pattern stays under the working folder. */
		if (text_starts_with(text, "**/"))
			text = policy_keep_format(reader->policy, "./%s", text);
		r = reader_add_rule(reader, key, entry, text);
		if (r == 0 && key->effect == EFFECT_WRITE)
			r = rule_add(reader, entry, key->path, SYNTAX_PATH, EFFECT_REVEAL, text);
	}
	return r;
}

static bool is_off(const cJSON *value)
{
	return cJSON_IsFalse(value) || cJSON_IsNull(value) ||
	       ((cJSON_IsArray(value) || cJSON_IsObject(value)) && !value->child &&
		strcmp(value->string, "tlsTerminate") != 0);
}

static int read_proxied(struct reader *reader, const struct key *key, const cJSON *value)
{
	if (is_off(value))
		return 0;
	return reader_fail(
		reader, value,
		"cordon cannot honour %s, which needs an intercepting proxy; a cordon policy's `apis` can "
		"limit requests and keep their secrets outside the sandbox",
		key->path);
}

/* A key that would switch some confinement off. */
static int read_loosening(struct reader *reader, const struct key *key, const cJSON *value)
{
	if (is_off(value) || (cJSON_IsString(value) && strcmp(value->valuestring, "deny") == 0))
		return 0;
	return reader_fail(reader, value,
			   "cordon cannot honour %s; take it out, and list what should be allowed",
			   key->path);
}

/* git takes settings from numbered variables. */
static int read_safe_folders(struct reader *reader, const struct key *key, const cJSON *value)
{
	struct policy *policy = reader->policy;
	cJSON *set = cJSON_GetObjectItem(policy->env, "set");
	int r = reader_expect_texts(reader, key, value);
	int count = 0;

	for (const cJSON *item = value->child; r == 0 && item; item = item->next, count++) {
		json_set_text(set, policy_keep_format(policy, "GIT_CONFIG_KEY_%d", count), "safe.directory");
		json_set_text(set, policy_keep_format(policy, "GIT_CONFIG_VALUE_%d", count),
			      item->valuestring);
	}
	if (count)
		json_set_text(set, "GIT_CONFIG_COUNT", policy_keep_format(policy, "%d", count));
	return r;
}

static int read_domains(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = read_rules(reader, key, value);

	for (const cJSON *item = value->child; r == 0 && item; item = item->next) {
		const char *text = item->valuestring;

		if (text[0] != '*' || (text[1] && text[1] != ':'))
			continue;
		if (key->effect == EFFECT_PEER)
			return reader_fail(reader, item, "a bare \"*\" is valid only in deniedDomains");
		/* There, "*" covers addresses as well as names. */
		r = reader_add_rule(reader, key, item,
				    policy_keep_format(reader->policy, "0.0.0.0/0%s", text + 1));
		r = r < 0 ? r
			  : reader_add_rule(reader, key, item,
					    policy_keep_format(reader->policy, "[::]/0%s", text + 1));
	}
	return r;
}

static int read_all_sockets(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = read_flag(reader, key, value);

	if (r < 0 || cJSON_IsFalse(value))
		return r;
	r = rule_add(reader, value, key->path, SYNTAX_SOCKET, EFFECT_PEER, "/");
	return r < 0 ? r : rule_add(reader, value, key->path, SYNTAX_SOCKET, EFFECT_PEER, "@*");
}

static int read_local_binding(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = read_flag(reader, key, value);

	return r < 0 || cJSON_IsFalse(value)
		       ? r
		       : rule_add(reader, value, key->path, SYNTAX_HOST, EFFECT_PEER, "localhost");
}

static int read_local_ports(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = reader_expect(reader, key, value, cJSON_IsArray(value), "a list of ports");

	for (const cJSON *item = value->child; r == 0 && item; item = item->next) {
		r = reader_expect(reader, key, item, cJSON_IsNumber(item), "a list of ports");
		r = r < 0 ? r
			  : rule_add(reader, item, key->path, SYNTAX_HOST, EFFECT_PEER,
				     policy_keep_format(reader->policy, "localhost:%g", item->valuedouble));
	}
	return r;
}

/* Only what is ignored for every command, and is a path or a host, can become a quiet rule. */
static int read_ignored(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = reader_expect(reader, key, value, cJSON_IsObject(value), "an object of commands and lists");

	for (const cJSON *list = value->child; r == 0 && list; list = list->next) {
		r = reader_expect_texts(reader, key, list);
		for (const cJSON *item = list->child; r == 0 && item; item = item->next) {
			const char *text = item->valuestring;
			bool everywhere = strcmp(list->string, "*") == 0;
			struct endpoint endpoint;

			if (everywhere && *text == '/' && !glob_fault(text))
				r = rule_add(reader, item, "files.quiet", SYNTAX_PATH, EFFECT_QUIET, text);
			else if (everywhere && !endpoint_parse(text, &endpoint))
				r = rule_add(reader, item, "network.quiet", SYNTAX_HOST, EFFECT_PEER_QUIET,
					     text);
			else
				policy_warn(reader->policy,
					    &(struct rule){ key->path, text, text,
							    document_place(reader->file, item) },
					    "it is still reported; only paths and hosts under \"*\" can be "
					    "quiet");
		}
	}
	return r;
}

static int credential_deny(struct reader *reader, const struct key *key, const cJSON *entry)
{
	const char *name = json_get_text(entry, key->syntax == SYNTAX_PATH ? "path" : "name", NULL);
	cJSON *env = reader->policy->env;

	if (strcmp(json_get_text(entry, "mode", ""), "deny") != 0)
		return reader_fail(
			reader, entry,
			"cordon honours %s only in \"deny\" mode; for \"mask\", a cordon policy's `apis` "
			"keeps a secret outside the sandbox",
			key->path);
	if (!name || (key->syntax != SYNTAX_PATH && !env_name_valid(name, strlen(name))))
		return reader_expect(reader, key, entry, false,
				     "a list whose entries each have a path or a name");
	if (key->syntax == SYNTAX_PATH)
		return reader_add_rule(reader, key, entry, name);

	cJSON *dropped = json_get(env, "drop") ? cJSON_GetObjectItem(env, "drop")
					       : cJSON_AddArrayToObject(env, "drop");
	reader->policy->out_of_memory |= !cJSON_AddItemToArray(dropped, cJSON_CreateString(name));
	return 0;
}

static int read_credentials(struct reader *reader, const struct key *key, const cJSON *value)
{
	int r = reader_expect(reader, key, value, cJSON_IsArray(value), "a list");

	for (const cJSON *entry = value->child; r == 0 && entry; entry = entry->next)
		r = credential_deny(reader, key, entry);
	return r;
}

static const struct key filesystem_keys[] = {
	{ "filesystem.denyRead", read_paths, NULL, SYNTAX_PATH, EFFECT_HIDE },
	{ "filesystem.allowRead", read_paths, NULL, SYNTAX_PATH, EFFECT_REVEAL },
	{ "filesystem.allowWrite", read_paths, NULL, SYNTAX_PATH, EFFECT_WRITE },
	{ "filesystem.denyWrite", read_paths, NULL, SYNTAX_PATH, EFFECT_READ_ONLY },
	{ "filesystem.allowGitConfig", read_flag },
	{ "filesystem.disabled", read_loosening },
	{ "filesystem.default", read_loosening },
	{ 0 },
};

static const struct key network_keys[] = {
	{ "network.allowedDomains", read_domains, NULL, SYNTAX_HOST, EFFECT_PEER },
	{ "network.deniedDomains", read_domains, NULL, SYNTAX_HOST, EFFECT_PEER_DENY },
	{ "network.deniedResolvedAddresses", read_rules, NULL, SYNTAX_HOST, EFFECT_PEER_DENY },
	{ "network.deniedDomainReasons", read_nothing },
	{ "network.strictAllowlist", read_flag },
	{ "network.allowUnixSockets", read_rules, NULL, SYNTAX_SOCKET, EFFECT_PEER },
	{ "network.allowAllUnixSockets", read_all_sockets },
	{ "network.allowLocalBinding", read_local_binding },
	{ "network.allowLocalPorts", read_local_ports },
	{ "network.allowMachLookup", read_nothing },
	{ "network.default", read_loosening },
	{ "network.allowPlaintextHeaderSet", read_proxied },
	{ "network.ambiguousRequestTarget", read_proxied },
	{ "network.tlsTerminate", read_proxied },
	{ "network.mitmProxy", read_proxied },
	{ "network.parentProxy", read_proxied },
	{ "network.httpProxyPort", read_proxied },
	{ "network.socksProxyPort", read_proxied },
	{ "network.allowRead", read_proxied },
	{ "network.allowWrite", read_proxied },
	{ "network.askRead", read_proxied },
	{ "network.askWrite", read_proxied },
	{ "network.denyRead", read_proxied },
	{ "network.denyWrite", read_proxied },
	{ "network.stripResponseHeaders", read_proxied },
	{ "network.refuseOpaqueTunnels", read_proxied },
	{ "network.requireHostMatch", read_proxied },
	{ 0 },
};

static const struct key credentials_keys[] = {
	{ "credentials.files", read_credentials, NULL, SYNTAX_PATH, EFFECT_DENY },
	{ "credentials.envVars", read_credentials },
	{ "credentials.allowPlaintextInject", read_proxied },
	{ "credentials.awsPairs", read_proxied },
	{ "credentials.sigv4", read_proxied },
	{ 0 },
};

static const struct key git_keys[] = { { "git.safeDirectories", read_safe_folders }, { 0 } };

static const struct key settings_keys[] = {
	{ "$schema", read_nothing },
	{ "filesystem", read_object, filesystem_keys },
	{ "network", read_object, network_keys },
	{ "credentials", read_object, credentials_keys },
	{ "ignoreViolations", read_ignored },
	{ "git", read_object, git_keys },
	{ "default", read_loosening },
	{ "allowNestedUserNamespaces", read_loosening },
	{ "ripgrep", read_nothing },
	{ "seccomp", read_nothing },
	{ "bwrapPath", read_nothing },
	{ "socatPath", read_nothing },
	{ "javaAgentJarPath", read_nothing },
	{ "mandatoryDenySearchDepth", read_nothing },
	{ "enableWeakerNestedSandbox", read_nothing },
	{ "enableWeakerNetworkIsolation", read_nothing },
	{ "allowPty", read_nothing },
	{ "allowAppleEvents", read_nothing },
	{ "allowMachLookup", read_nothing },
	{ "windows", read_nothing },
	{ 0 },
};

bool srt_detect(const cJSON *root)
{
	const cJSON *network = json_get(root, "network");

	return cJSON_IsObject(json_get(root, "filesystem")) || json_get(network, "allowedDomains") ||
	       json_get(network, "deniedDomains");
}

static int defaults_add(struct reader *reader, const cJSON *root)
{
	struct policy *policy = reader->policy;
	bool git_config = json_get_flag(json_get(root, "filesystem"), "allowGitConfig");
	int r = rule_add(reader, root, "filesystem (always readable)", SYNTAX_PATH, EFFECT_READ, "/");

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(always_read_only) + !git_config; i++) {
		const char *name = i < ARRAY_SIZE(always_read_only) ? always_read_only[i] : ".git/config";
		const char *key = "filesystem (always read-only)";

		/* The first also follows a symlink of that name. */
		r = rule_add(reader, root, key, SYNTAX_PATH, EFFECT_READ_ONLY, name);
		if (r == 0)
			r = rule_add(reader, root, key, SYNTAX_PATH, EFFECT_READ_ONLY,
				     policy_keep_format(policy, "./**/%s", name));
	}
	policy->out_of_memory |=
		!cJSON_AddItemToArray(cJSON_GetObjectItem(policy->env, "keep"), cJSON_CreateString("*")) ||
		!cJSON_AddStringToObject(cJSON_GetObjectItem(policy->env, "set"), "SANDBOX_RUNTIME", "1");
	return r;
}

int srt_read(struct reader *reader, const cJSON *root)
{
	static const struct key top = { "sandbox-runtime's settings", .members = settings_keys };
	int r = defaults_add(reader, root);

	return r < 0 ? r : read_object(reader, &top, root);
}
