/* Where a path pattern starts. */
#include "policy/places.h"

#include "base/text.h"

#include <errno.h>
#include <string.h>

#define CACHE_IN_HOME "/.cache/cordon"

enum word {
	WORD_HOME,
	WORD_CACHE,
	WORD_PARENTS,
	WORD_GIT_FILE,
	WORD_GIT_DIR,
	WORD_GIT_COMMON_DIR,
	WORD_GIT_HOOKS,
	WORD_POLICY,
	WORD_NONE
};

static const char *const words[] = { "~",	   "${cache}",		"${parents}",	"${git_file}",
				     "${git_dir}", "${git_common_dir}", "${git_hooks}", "${policy}" };

static enum word word_find(const char *pattern)
{
	enum word word = *pattern == '~' || *pattern == '$' ? WORD_HOME : WORD_NONE;

	while (word < WORD_NONE && !path_within(pattern, words[word]))
		word++;
	return word;
}

const char *place_word_fault(const char *pattern)
{
	if (word_find(pattern) != WORD_NONE)
		return NULL;
	if (*pattern == '~')
		return "~ is the sandbox user's home alone; write another's in full, or ./~ for a file of "
		       "that name";
	if (*pattern == '$')
		return "variables are not expanded; write ~ for the home folder, or ./$ for a file of that "
		       "name";
	return NULL;
}

static int home_add(struct places *places, const char *suffix, struct buffer *starts)
{
	struct policy *policy = places->policy;
	const struct policy_host *host = places->walker->host;

	if (!policy->home) {
		auto_buffer struct buffer home = { 0 };

		int r = host->find_home(host, policy->user, places->err, &home);
		if (r < 0)
			return r;
		if (*buffer_text(&home) != '/')
			return error_say(places->err, -EINVAL,
					 "the user's home, \"%s\", is not an absolute path",
					 buffer_text(&home));
		while (home.length && home.data[home.length - 1] == '/')
			home.data[--home.length] = '\0';
		policy->home = policy_keep(policy, home.data);
	}
	buffer_add_text(starts, policy->home);
	buffer_add(starts, suffix, strlen(suffix) + 1);
	return 0;
}

static int cache_add(struct places *places, struct buffer *starts)
{
	size_t start = starts->length;
	int r = home_add(places, CACHE_IN_HOME, starts);

	if (r == 0 && !starts->failed && !places->policy->folders->child)
		cJSON_AddItemToArray(places->policy->folders, cJSON_CreateString(starts->data + start));
	return r;
}

static void parents_add(const char *cwd, struct buffer *starts)
{
	for (const char *slash = cwd; slash && slash[1]; slash = strchr(slash + 1, '/')) {
		buffer_add(starts, cwd, slash - cwd);
		buffer_add_byte(starts, '\0');
	}
}

static int repository_add(struct places *places, const struct buffer *part, struct buffer *starts)
{
	if (!places->repository_sought) {
		places->repository_sought = true;

		int r = repository_find(places->walker, &places->repository);
		if (r < 0)
			return error_set(places->err, r,
					 "cannot look for a repository in the working folder");
	}
	buffer_add(starts, part->data, part->length);
	return 0;
}

int places_expand(struct places *places, const char *pattern, struct buffer *starts, const char **ret_rest)
{
	const char *cwd = places->walker->host->cwd;
	enum word word = word_find(pattern);

	*ret_rest = pattern + (word == WORD_NONE ? 0 : strlen(words[word]));
	switch (word) {
	case WORD_HOME:
		return home_add(places, "", starts);
	case WORD_CACHE:
		return cache_add(places, starts);
	case WORD_PARENTS:
		parents_add(cwd, starts);
		return 0;
	case WORD_GIT_FILE:
		return repository_add(places, &places->repository.file, starts);
	case WORD_GIT_DIR:
		return repository_add(places, &places->repository.dir, starts);
	case WORD_GIT_COMMON_DIR:
		return repository_add(places, &places->repository.common, starts);
	case WORD_GIT_HOOKS:
		return repository_add(places, &places->repository.hooks, starts);
	case WORD_POLICY:
		buffer_add(starts, places->policy->own_files.data, places->policy->own_files.length);
		return places->policy->own_files.failed
			       ? error_set(places->err, -ENOMEM, "cannot list the policy's files")
			       : 0;
	default:
		if (*pattern != '/' && !text_starts_with(pattern, "**/") && cwd[1])
			buffer_add_text(starts, cwd);
		buffer_add_byte(starts, '\0');
		return 0;
	}
}
