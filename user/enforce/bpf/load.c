/* Loads, attaches and pins the BPF programs. */
#include "enforce/bpf/load.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "enforce/bpf/casts.h"
#include "enforce/bpf/hooks.h"
#include "enforce/bpf/requirements.h"
#include "enforce/bpf/symbol.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <cordon.skel.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* Takes constants out of the daemon's resident memory. They are read from its file again if need be. */
static void pages_forget(const unsigned char *bytes, size_t length)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	size_t skipped = -(uintptr_t)bytes % page_bytes;

	madvise((void *)(bytes + skipped), (length - skipped) / page_bytes * page_bytes, MADV_DONTNEED);
}

const char *load_build(void)
{
	static char name[17];
	unsigned char hash[crypto_shorthash_BYTES];
	size_t length;

	if (!name[0]) {
		const unsigned char *object = cordon_bpf__elf_bytes(&length);

		crypto_shorthash(hash, object, length, (unsigned char[crypto_shorthash_KEYBYTES]){ 0 });
		sodium_bin2hex(name, sizeof(name), hash, sizeof(hash));
		pages_forget(object, length);
	}
	return name;
}

static const char *pin_path(char path[PIN_PATH_BYTES], const char *prefix, const char *name)
{
	snprintf(path, PIN_PATH_BYTES, PIN_DIR "/%s/%s%s", load_build(), prefix, name);
	return path;
}

int load_attach(const char *name, struct error *err)
{
	char path[PIN_PATH_BYTES];

	if (access(pin_path(path, "link-", name), F_OK) == 0)
		return 0;

	auto_close int program = bpf_obj_get(pin_path(path, "", name));
	auto_close int link = program < 0 ? -1 : bpf_raw_tracepoint_open(NULL, program);
	if (link < 0 || bpf_obj_pin(link, pin_path(path, "link-", name)) < 0)
		return error_set(err, -errno, "cannot attach the BPF program %s", name);
	return 0;
}

void load_detach(const char *name)
{
	char path[PIN_PATH_BYTES];

	unlink(pin_path(path, "link-", name));
}

static void tree_remove(int parent_fd, const char *name)
{
	if (unlinkat(parent_fd, name, 0) == 0)
		return;

	auto_closedir DIR *dir = fdopendir(openat(parent_fd, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (entry->d_name[0] != '.')
			tree_remove(dirfd(dir), entry->d_name);
	unlinkat(parent_fd, name, AT_REMOVEDIR);
}

void load_remove(bool all)
{
	if (all) {
		tree_remove(AT_FDCWD, PIN_DIR);
		return;
	}

	auto_closedir DIR *dir = opendir(PIN_DIR);
	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (entry->d_name[0] != '.' && strcmp(entry->d_name, PIN_MAPS) != 0 &&
		    strcmp(entry->d_name, load_build()) != 0)
			tree_remove(dirfd(dir), entry->d_name);
}

bool load_has_other_abi(void)
{
	auto_closedir DIR *dir = opendir(PIN_DIR);

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (text_starts_with(entry->d_name, "maps-") && strcmp(entry->d_name, PIN_MAPS) != 0)
			return true;
	return false;
}

static int libbpf_say(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

static int maps_share(struct bpf_object *object, struct error *err)
{
	char path[PIN_PATH_BYTES];
	struct bpf_map *map;

	bpf_object__for_each_map (map, object) {
		snprintf(path, sizeof(path), PIN_DIR "/" PIN_MAPS "/%s", bpf_map__name(map));
		if (!bpf_map__is_internal(map) && bpf_map__set_pin_path(map, path) < 0)
			return error_set(err, -errno, "cannot name the pin %s", path);
	}
	return 0;
}

static int programs_pin(struct bpf_object *object, struct error *err)
{
	char path[PIN_PATH_BYTES];
	struct bpf_program *program;

	bpf_object__for_each_program (program, object) {
		const char *name = bpf_program__name(program);

		if (!bpf_program__autoload(program))
			continue;
		/* A load that was cut short may have left one, and if it is attached it must stay so. */
		if (bpf_obj_pin(bpf_program__fd(program), pin_path(path, "", name)) < 0 && errno != EEXIST)
			return error_set(err, -errno, "cannot pin %s", path);

		int r = text_starts_with(name, "on_") ? load_attach(name, err) : 0;
		if (r < 0)
			return r;
	}
	return mkdir(pin_path(path, "", "ready"), 0700) < 0 ? error_set(err, -errno, "cannot make %s", path)
							    : 0;
}

/* It lasts until the process ends. */
static struct cordon_bpf *skeleton_open(const struct btf *kernel)
{
	auto_free struct cordon_bpf *skeleton = calloc(1, sizeof(*skeleton));
	if (!skeleton || cordon_bpf__create_skeleton(skeleton) < 0)
		return NULL;

	struct bpf_object_skeleton *parts = skeleton->skeleton;
	void *object = malloc(parts->data_sz);
	if (!object)
		return NULL;
	parts->data = memcpy(object, parts->data, parts->data_sz);

	bool casts = casts_link(object, parts->data_sz / sizeof(struct bpf_insn), kernel);
	if (bpf_object__open_skeleton(parts, NULL) < 0)
		return NULL;
	skeleton->rodata->kernel_casts = casts;
	return take_ptr(&skeleton);
}

int load_object_open(struct error *err, struct lacks *lacks, struct bpf_object **ret_object)
{
	libbpf_set_print(libbpf_say);
	struct btf *kernel = btf__load_vmlinux_btf();
	struct cordon_bpf *skeleton = kernel ? skeleton_open(kernel) : NULL;
	if (!skeleton)
		return error_set(err, -errno, "cannot read %s",
				 kernel ? "the BPF object" : "the kernel's BTF");

	int r = requirements_check(kernel, err) ?: features_probe(bpf_object__btf(skeleton->obj), kernel, err, lacks) ?: hooks_choose(skeleton->obj, kernel, err, lacks);
	btf__free(kernel);
	if (r < 0)
		return r;

	skeleton->rodata->rename_lock_address = symbol_address("rename_lock");
	skeleton->rodata->mount_lock_address = symbol_address("mount_lock");
	if (!skeleton->rodata->rename_lock_address || !skeleton->rodata->mount_lock_address)
		strcpy(lacks->missing[FEATURE_FOLDER_CACHE], "rename_lock in /proc/kallsyms");
	for (int i = 0; i < FEATURE_COUNT; i++)
		skeleton->rodata->features_lacking |= (lacks->missing[i][0] != '\0') << i;
	*ret_object = skeleton->obj;
	return 0;
}

static int lacks_pin(const struct lacks *lacks, struct error *err)
{
	char path[PIN_PATH_BYTES];

	for (int i = 0; i < FEATURE_COUNT; i++)
		if (lacks->missing[i][0] &&
		    symlink(lacks->missing[i], pin_path(path, "lacks-", feature_name(i))) < 0 &&
		    errno != EEXIST)
			return error_set(err, -errno, "cannot make %s", path);
	return 0;
}

int load_feature_check(enum feature feature, struct error *err)
{
	char path[PIN_PATH_BYTES];
	char missing[LACK_BYTES] = "";

	if (readlink(pin_path(path, "lacks-", feature_name(feature)), missing, sizeof(missing) - 1) < 0 &&
	    errno == ENOENT)
		return 0;
	return error_say(err, -ENOTSUP, "this kernel has no %s, so %s", missing, feature_loss(feature));
}

static int object_load(struct error *err)
{
	char path[PIN_PATH_BYTES];
	const char *folders[] = { PIN_DIR, PIN_DIR "/" PIN_MAPS, pin_path(path, "", "") };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (mkdir(folders[i], 0700) < 0 && errno != EEXIST)
			return error_set(err, -errno, "cannot make %s", folders[i]);

	struct lacks lacks = { 0 };
	struct bpf_object *object = NULL;
	int r = load_object_open(err, &lacks, &object) ?: maps_share(object, err);
	if (r == 0 && bpf_object__load(object) < 0)
		r = error_set(err, -errno,
			      "the kernel refused the BPF programs (its reasons are in the daemon's log)");
	return r ?: lacks_pin(&lacks, err) ?: programs_pin(object, err);
}

/* A child does the work, so that the megabytes of BTF that it takes go with it. */
int load_programs(struct error *err)
{
	char path[PIN_PATH_BYTES];
	int status = 0;

	if (access(pin_path(path, "", "ready"), F_OK) == 0)
		return 0;

	struct error *shared =
		mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return error_set(err, -errno, "cannot start the loader");
	error_say(shared, 0, "the loader did not finish");

	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close_range(STDERR_FILENO + 1, ~0U, 0);

		int r = object_load(shared);
		_exit(r == -ENOTSUP ? ENOTSUP : r < 0);
	}

	bool loaded = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
	if (!loaded)
		*err = *shared;
	munmap(shared, sizeof(*shared));
	if (loaded)
		return 0;
	return WIFEXITED(status) && WEXITSTATUS(status) == ENOTSUP ? -ENOTSUP : -EIO;
}
