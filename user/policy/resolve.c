/* Turns each path rule into the names that the kernel will see. */
#include "base/cleanup.h"
#include "base/layout.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/mounts.h"
#include "policy/places.h"

#include <string.h>

#define PATH_BYTES_MAX (8U << 20)

#define each_text(text, list)                                                                                \
	for (const char *text = (list)->data; (text) && (text) < (list)->data + (list)->length;              \
	     (text) += strlen(text) + 1)

struct resolver {
	struct policy *policy;
	struct error *err;
	struct walker walker;
	struct places places;
	struct mounts mounts;
	bool mounts_read;
	size_t path_bytes;
	/* Scratch, kept from rule to rule. */
	struct buffer starts;
	struct buffer literal;
	struct buffer aliases;
	struct walk walk;
};

static void path_push(struct resolver *r, struct rule_path path)
{
	r->path_bytes += strlen(path.literal) + strlen(path.tail) + sizeof(path);
	if (r->path_bytes > PATH_BYTES_MAX)
		return;
	path.literal = policy_keep(r->policy, path.literal);
	r->policy->out_of_memory |= !array_push(&r->policy->paths, path);
}

static int aliases_push(struct resolver *r, struct rule_path path)
{
	const struct policy_host *host = r->walker.host;

	if (!r->mounts_read) {
		r->mounts_read = true;

		int code = host->read_mounts(host, &r->mounts.text);
		if (code < 0 || (code = mounts_parse(&r->mounts)) < 0)
			return error_set(r->err, code, "cannot read the list of mounts");
	}
	buffer_clear(&r->aliases);
	mounts_add_aliases(&r->mounts, path.literal, !*path.tail, &r->aliases);
	r->policy->out_of_memory |= r->aliases.failed;
	each_text (alias, &r->aliases)
		path_push(r, (struct rule_path){ alias, path.tail, path.claim });
	return 0;
}

/* Adds where the last walk ended and, for a rule that refuses, every other name of that place. */
static int walk_push(struct resolver *r, const char *tail, struct claim claim)
{
	struct rule_path path = { buffer_text(&r->walk.path), tail, claim, r->walk.file, true };

	path_push(r, path);
	if (!(EFFECTS_REFUSING >> claim.effect & 1) && claim.effect != EFFECT_EXCEPT)
		return 0;
	each_text (detour, &r->walk.detours)
		path_push(r, (struct rule_path){ detour, tail, claim });
	return *path.literal && claim.effect != EFFECT_EXCEPT ? aliases_push(r, path) : 0;
}

/* The pattern from its start, without "." or doubled and last slashes. */
static const char *pattern_show(struct resolver *r, const char *start, const char *rest)
{
	struct buffer *shown = &r->aliases;

	buffer_clear(shown);
	buffer_add_text(shown, start);
	while (*(rest += strspn(rest, "/"))) {
		size_t length = strcspn(rest, "/");

		if (length > 1 || *rest != '.') {
			if (shown->length || !text_starts_with(rest, "**/"))
				buffer_add_byte(shown, '/');
			buffer_add(shown, rest, length);
		}
		rest += length;
	}
	return shown->length ? policy_keep(r->policy, shown->data) : "/";
}

/* Walks to the part of `rest` that has no wildcard, and gives the part that has. */
static int literal_walk(struct resolver *r, const char *start, const char *rest, const char **ret_tail)
{
	buffer_clear(&r->literal);
	buffer_add_text(&r->literal, start);
	buffer_add_byte(&r->literal, '/');
	*ret_tail = glob_split(rest, &r->literal);
	return r->literal.failed ? -ENOMEM : walker_resolve(&r->walker, r->literal.data, &r->walk);
}

/* Presets name many things that a given machine lacks, and each would cost every start some time. */
static bool is_idle(const struct resolver *r, const struct rule *rule)
{
	return rule->preset && rule->effect == EFFECT_READ && r->walk.file.type == HOST_MISSING &&
	       (*rule->text == '/' || *rule->text == '~') && !text_starts_with(rule->text, "/proc/");
}

/* Nothing is beneath a file, and saying so of the presets' many files halves the table. */
static bool is_exact(const struct resolver *r, const struct rule *rule, const char *tail)
{
	if (!rule->preset || EFFECTS_REFUSING >> rule->effect & 1)
		return false;
	return rule->effect == EFFECT_PRESET_EXCEPT ||
	       (!*tail && (r->walk.file.type == HOST_FILE || r->walk.file.type == HOST_SPECIAL));
}

static int path_resolve(struct resolver *r, struct rule *rule, struct claim claim)
{
	const char *rest = NULL;
	const char *tail = NULL;

	buffer_clear(&r->starts);

	int code = places_expand(&r->places, rule->text, &r->starts, &rest);
	if (code < 0 || r->starts.failed)
		return code < 0 ? code : error_set(r->err, -ENOMEM, "cannot resolve %s", rule->text);
	if (r->starts.length == strlen(buffer_text(&r->starts)) + 1)
		rule->shown = pattern_show(r, r->starts.data, rest);

	each_text (start, &r->starts) {
		code = literal_walk(r, start, rest, &tail);
		/* A sandbox can make a loop, and must not stop the next from starting. Its own names are
		 * kept. */
		if (code == -ELOOP && rule->preset) {
			if (EFFECTS_REFUSING >> claim.effect & 1 && r->walk.detours.length)
				path_push(r, (struct rule_path){ r->walk.detours.data, tail, claim });
			continue;
		}
		if (code < 0)
			return rule_fail(r->err, rule, "it cannot be resolved: %s", strerror(-code));

		if (is_idle(r, rule))
			continue;
		claim.exact = is_exact(r, rule, tail);
		code = walk_push(r, tail, claim);
		if (code < 0)
			return code;
	}
	return 0;
}

/* Returns how many of the folders of PATH have the program, or a negative errno. */
static int program_search(struct resolver *r, const struct rule *rule, struct claim claim)
{
	const char *set = policy_search_path(r->policy, r->walker.host);
	bool refusing = EFFECTS_REFUSING >> claim.effect & 1;
	auto_free char *folders = NULL;
	const char *tail = NULL;
	int found = 0;

	/* A program that is refused is refused in the usual folders too, whatever PATH says today. */
	if (asprintf(&folders, "%s:%s", set, refusing ? DEFAULT_SEARCH_PATH : "") < 0) {
		folders = NULL;
		return error_set(r->err, -ENOMEM, "cannot search PATH");
	}
	for (char *rest = folders; rest;) {
		const char *folder = strsep(&rest, ":");

		if (*folder != '/' || literal_walk(r, folder, rule->text, &tail) < 0 ||
		    r->walk.file.type != (*tail ? HOST_FOLDER : HOST_FILE))
			continue;

		int code = walk_push(r, tail, claim);
		if (code < 0)
			return code;
		found++;
	}
	return found;
}

static int program_resolve(struct resolver *r, const struct rule *rule, struct claim claim)
{
	claim.exact = true;

	int found = program_search(r, rule, claim);
	if (found != 0)
		return found < 0 ? found : 0;

	if (claim.effect == EFFECT_EXEC) {
		policy_warn(r->policy, rule, "it is not in PATH, so this allows nothing");
		return 0;
	}
	policy_warn(r->policy, rule, "it is not in PATH, so this matches any program of that name");
	path_push(r, (struct rule_path){ "", policy_keep_format(r->policy, "**/%s", rule->text), claim });
	return 0;
}

static bool is_bare_name(const char *text)
{
	return !strchr(text, '/') && *text != '~' && *text != '$' && strcmp(text, ".") != 0 &&
	       strcmp(text, "..") != 0;
}

static int rule_resolve(struct resolver *r, struct rule *rule)
{
	struct claim claim = rule_claim(r->policy, rule);
	int code = 0;

	if (rule->syntax == SYNTAX_PROGRAM && is_bare_name(rule->text))
		code = program_resolve(r, rule, claim);
	else if (rule->syntax == SYNTAX_PATH || rule->syntax == SYNTAX_PROGRAM ||
		 (rule->syntax == SYNTAX_SOCKET && *rule->text != '@'))
		code = path_resolve(r, rule, claim);
	if (code == 0 && r->path_bytes > PATH_BYTES_MAX)
		return rule_fail(r->err, rule, "the policy's paths come to more than 8 MiB");
	return code;
}

static int own_paths_resolve(struct resolver *r)
{
	static const char *const system_folders[] = { "/usr",  "/bin", "/sbin",	 "/etc",
						      "/proc", "/lib", "/lib32", "/lib64",
						      "/sys",  "/dev", "/opt",	 PRIVATE_TMP };
	const struct claim system = { RULE_BUILTIN, EFFECT_SYSTEM };

	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++)
		path_push(r, (struct rule_path){ system_folders[i], "", system });

	int code = walker_resolve(&r->walker, STATE_DIR, &r->walk);
	if (code < 0)
		return error_set(r->err, code, "cannot resolve " STATE_DIR);
	return walk_push(r, "", (struct claim){ RULE_GUARD, EFFECT_GUARD });
}

/* A value that starts with "~/" or "${cache}" is a path. */
static int env_resolve(struct resolver *r)
{
	cJSON *member;

	cJSON_ArrayForEach (member, json_get(r->policy->env, "set")) {
		const char *rest = NULL;

		if (!text_starts_with(member->valuestring, "~/") &&
		    !path_within(member->valuestring, "${cache}"))
			continue;
		buffer_clear(&r->starts);

		int code = places_expand(&r->places, member->valuestring, &r->starts, &rest);
		if (code < 0)
			return code;

		const char *value = policy_keep_format(r->policy, "%s%s", buffer_text(&r->starts), rest);
		r->policy->out_of_memory |= r->starts.failed || !cJSON_SetValuestring(member, value);
	}
	return 0;
}

int policy_resolve(struct policy *policy, const struct policy_host *host, struct error *err)
{
	struct resolver r = { policy, err, .walker = { host }, .places = { policy, &r.walker, err } };
	int code = own_paths_resolve(&r);

	code = code < 0 ? code : env_resolve(&r);
	for (uint32_t i = 0; code == 0 && i < policy->rules.count; i++)
		code = rule_resolve(&r, &policy->rules.items[i]);

	walker_free(&r.walker);
	repository_free(&r.places.repository);
	mounts_free(&r.mounts);
	buffer_free(&r.starts);
	buffer_free(&r.literal);
	buffer_free(&r.aliases);
	walk_free(&r.walk);
	return code;
}
