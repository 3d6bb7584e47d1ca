/* Finds which of the members in vmlinux.h this kernel lacks, and so which features. */
#include "enforce/bpf/features.h"

#include "base/cleanup.h"

#include <bpf/btf.h>
#include <string.h>

#define FEATURE_ROW(name, loss) { #name, loss },

static const struct {
	const char *name;
	const char *loss;
} features[] = { FEATURES(FEATURE_ROW) };

struct comparison {
	const struct btf *own;
	const struct btf *kernel;
};

const char *feature_name(enum feature feature)
{
	return features[feature].name;
}

const char *feature_loss(enum feature feature)
{
	return features[feature].loss;
}

static const struct btf_type *type_resolve(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	while (btf_is_mod(type) || btf_is_typedef(type))
		type = btf__type_by_id(btf, type->type);
	return type;
}

static bool member_fits(const struct comparison *c, const struct btf_member *ours,
			const struct btf_type *holder);

/* A named struct is compared in its own turn, and one without a name here. */
static bool type_fits(const struct comparison *c, const struct btf_type *ours, const struct btf_type *theirs)
{
	if (btf_is_int(ours))
		return (btf_is_int(theirs) || btf_is_any_enum(theirs)) && ours->size == theirs->size;
	if (!btf_is_composite(ours))
		return btf_kind(ours) == btf_kind(theirs);
	if (!btf_is_composite(theirs))
		return false;
	for (int i = 0; !ours->name_off && i < btf_vlen(ours); i++)
		if (!member_fits(c, &btf_members(ours)[i], theirs))
			return false;
	return true;
}

static bool member_fits(const struct comparison *c, const struct btf_member *ours,
			const struct btf_type *holder)
{
	const char *name = btf__name_by_offset(c->own, ours->name_off);

	for (int i = 0; btf_is_composite(holder) && i < btf_vlen(holder); i++) {
		const struct btf_member *theirs = &btf_members(holder)[i];
		const struct btf_type *type = type_resolve(c->kernel, theirs->type);

		if (!theirs->name_off && member_fits(c, ours, type))
			return true;
		if (strcmp(btf__name_by_offset(c->kernel, theirs->name_off), name) == 0)
			return type_fits(c, type_resolve(c->own, ours->type), type);
	}
	return false;
}

/* One of our structs, and the kernel's of that name, which is NULL if it has none. */
struct pair {
	const struct btf_type *ours;
	const struct btf_type *theirs;
	char name[LACK_BYTES / 2];
};

static struct pair pair_find(const struct comparison *c, __u32 id)
{
	struct pair pair = { btf__type_by_id(c->own, id) };
	const char *name = btf__name_by_offset(c->own, pair.ours->name_off);
	const char *shape = strstr(name, "___") ?: name + strlen(name);

	snprintf(pair.name, sizeof(pair.name), "%.*s", (int)(shape - name), name);

	int theirs = btf__find_by_name_kind(c->kernel, pair.name, BTF_KIND_STRUCT);
	pair.theirs = theirs > 0 ? btf__type_by_id(c->kernel, theirs) : NULL;
	return pair;
}

static bool kernel_has_member(const struct comparison *c, struct pair pair, int index)
{
	return pair.theirs && member_fits(c, &btf_members(pair.ours)[index], pair.theirs);
}

/* The mark on a member, or with index -1 on its struct, or NULL. */
static const char *mark_find(const struct btf *btf, __u32 id, int index)
{
	for (__u32 i = 1; i < btf__type_cnt(btf); i++) {
		const struct btf_type *tag = btf__type_by_id(btf, i);

		if (btf_is_decl_tag(tag) && tag->type == id && btf_decl_tag(tag)->component_idx == index)
			return btf__name_by_offset(btf, tag->name_off);
	}
	return NULL;
}

static bool kernel_has_stand_in(const struct comparison *c, const char *mark)
{
	for (__u32 i = 1; strchr(mark, ' ') && i < btf__type_cnt(c->own); i++) {
		const struct btf_type *tag = btf__type_by_id(c->own, i);

		if (btf_is_decl_tag(tag) && strcmp(btf__name_by_offset(c->own, tag->name_off), mark) == 0 &&
		    kernel_has_member(c, pair_find(c, tag->type), btf_decl_tag(tag)->component_idx))
			return true;
	}
	return false;
}

static int member_probe(const struct comparison *c, __u32 id, struct pair pair, int index, struct error *err,
			struct lacks *lacks)
{
	char label[LACK_BYTES];

	if (kernel_has_member(c, pair, index))
		return 0;

	const char *mark = mark_find(c->own, id, index);
	if (mark && kernel_has_stand_in(c, mark))
		return 0;
	snprintf(label, sizeof(label), "%s.%s", pair.name,
		 btf__name_by_offset(c->own, btf_members(pair.ours)[index].name_off));
	for (size_t i = 0; mark && i < ARRAY_SIZE(features); i++) {
		size_t length = strcspn(mark, " ");

		if (strncmp(features[i].name, mark, length) == 0 && !features[i].name[length]) {
			memcpy(lacks->missing[i], label, LACK_BYTES);
			return 0;
		}
	}
	return error_say(err, -ENOTSUP,
			 "this kernel has no %s of the type that cordon knows, and every sandbox needs it: "
			 "upgrade cordon",
			 label);
}

int features_probe(const struct btf *own, const struct btf *kernel, struct error *err, struct lacks *lacks)
{
	const struct comparison c = { own, kernel };
	int r = 0;

	for (__u32 id = 1; r == 0 && id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);

		if (!btf_is_struct(type) || !type->name_off || !mark_find(own, id, -1))
			continue;

		const struct pair pair = pair_find(&c, id);
		for (int i = 0; r == 0 && i < btf_vlen(type); i++)
			r = member_probe(&c, id, pair, i, err, lacks);
	}
	return r;
}
