/* Loads, attaches and pins the BPF programs. */
#include "kernel/load.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "kernel/hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <cordon.skel.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

const char *load_build(void)
{
	static char name[17];
	unsigned char hash[crypto_shorthash_BYTES];
	size_t length;

	if (!name[0]) {
		const unsigned char *object = cordon_bpf__elf_bytes(&length);

		crypto_shorthash(hash, object, length, (unsigned char[crypto_shorthash_KEYBYTES]){ 0 });
		sodium_bin2hex(name, sizeof(name), hash, sizeof(hash));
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

/* Without KALLSYMS_ALL, or under kptr_restrict=2, they stay 0 and the folder cache is not used. */
static void locks_locate(struct cordon_bpf *skeleton)
{
	auto_fclose FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[512];

	while (symbols && fgets(line, sizeof(line), symbols)) {
		const char *name = strrchr(line, ' ');

		if (name && strcmp(name, " rename_lock\n") == 0)
			skeleton->rodata->rename_lock_address = strtoull(line, NULL, 16);
		if (name && strcmp(name, " mount_lock\n") == 0)
			skeleton->rodata->mount_lock_address = strtoull(line, NULL, 16);
		if (skeleton->rodata->rename_lock_address && skeleton->rodata->mount_lock_address)
			return;
	}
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

static int object_load(struct error *err)
{
	char path[PIN_PATH_BYTES];
	const char *folders[] = { PIN_DIR, PIN_DIR "/" PIN_MAPS, pin_path(path, "", "") };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (mkdir(folders[i], 0700) < 0 && errno != EEXIST)
			return error_set(err, -errno, "cannot make %s", folders[i]);

	libbpf_set_print(libbpf_say);
	struct cordon_bpf *skeleton = cordon_bpf__open();
	if (!skeleton)
		return error_set(err, -errno, "cannot open the BPF object");
	locks_locate(skeleton);

	int r = hooks_choose(skeleton->obj, err);
	if (r == 0)
		r = maps_share(skeleton->obj, err);
	if (r == 0 && cordon_bpf__load(skeleton) < 0)
		r = error_set(err, -errno,
			      "the kernel refused the BPF programs (its reasons are in the daemon's log)");
	if (r == 0)
		r = programs_pin(skeleton->obj, err);
	cordon_bpf__destroy(skeleton);
	return r;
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
		_exit(object_load(shared) < 0);
	}

	bool loaded = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
	if (!loaded)
		*err = *shared;
	munmap(shared, sizeof(*shared));
	return loaded ? 0 : -EIO;
}
