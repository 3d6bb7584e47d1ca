/* Says how a policy would have to change to allow what it refused. */
#include "policy/fix.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "policy/presets.h"

#include <ctype.h>
#include <string.h>

static bool is_among(const char *word, const char *words)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at++)
		if (at > words && at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static bool is_preset(const char *source)
{
	char name[32];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(source, ":"), source);
	return preset_text(name) != NULL;
}

/* The list in which the target would be allowed, or NULL. */
static const char *allow_key(const char *op, const char *target)
{
	if (strcmp(op, "read") == 0)
		return "files.read";
	if (is_among(op,
		     " write create mkdir symlink link rename unlink rmdir truncate chmod chown times xattr "
		     "mknod ioctl "))
		return "files.write";
	if (strcmp(op, "exec") == 0)
		return "exec.allow";
	if (strcmp(op, "accept") == 0)
		return "network.listen";
	if (is_among(op, " connect send resolve "))
		return *target == '/' || *target == '@' ? "network.unix" : "network.allow";
	return NULL;
}

/* The same list in sandbox-runtime's settings, or NULL. */
static const char *srt_key(const char *key)
{
	static const char *const keys[][2] = { { "files.read", "filesystem.allowRead" },
					       { "files.write", "filesystem.allowWrite" },
					       { "network.allow", "network.allowedDomains" },
					       { "network.unix", "network.allowUnixSockets" } };

	for (size_t i = 0; key && i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i][0]) == 0)
			return keys[i][1];
	return NULL;
}

/* The target goes in as a JSON string that matches itself alone. */
static void addition_add(struct buffer *out, const char *target, const char *key)
{
	auto_buffer struct buffer pattern = { 0 };
	bool path = *target == '/' || *target == '@';

	for (; *target; target++) {
		if (path && strchr("*?[", *target))
			buffer_add_format(&pattern, "[%c]", *target);
		else if (path && *target == '\\')
			buffer_add_text(&pattern, "\\\\");
		else
			buffer_add_byte(&pattern, *target);
	}
	buffer_add_text(out, "add ");
	text_add_json(out, buffer_text(&pattern));
	buffer_add_format(out, " to %s", key);
}

static void removal_add(struct buffer *out, const char *key, const char *pattern, const char *source)
{
	buffer_add_text(out, "remove ");
	text_add_json(out, pattern);
	buffer_add_format(out, " from %s", key);
	if (*source) {
		buffer_add_text(out, " at ");
		text_add_visible(out, source);
	}
}

void policy_fix(struct buffer *out, const cJSON *resolved, const char *op, const char *target,
		const char *rule_key, const char *rule_pattern, const char *rule_source)
{
	const char *source = rule_source ? rule_source : "";
	const char *key = allow_key(op, target);

	if (json_get_flag(resolved, "srt"))
		key = srt_key(key);
	/* Another process has another number next time. */
	if (text_starts_with(target, "/proc/") && isdigit((unsigned char)target[strlen("/proc/")]))
		target = "/proc";

	if (is_among(rule_key, " default files.quiet network.quiet ")) {
		if (key && *target)
			addition_add(out, target, key);
		else if (strcmp(op, "request") == 0)
			addition_add(out, target, "the api's allow");
	} else if (is_among(rule_key, " files.deny files.read_only ") && is_preset(source)) {
		addition_add(out, target, "files.except");
	} else if (rule_pattern &&
		   (text_starts_with(rule_key, "tripwires.") || strcasestr(rule_key, ".den") ||
		    strcmp(rule_key, "credentials.files") == 0 || strcmp(rule_key, "files.read_only") == 0)) {
		removal_add(out, rule_key, rule_pattern, source);
	}
}
