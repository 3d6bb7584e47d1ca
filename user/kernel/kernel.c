/* The daemon's handle on the pinned programs and maps. */
#include "kernel/kernel.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "kernel/load.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define SLOTS_BYTES (SLOTS_MAX * sizeof(struct slot))
#define ALARMS_BYTES (SLOTS_MAX * sizeof(uint64_t))

static const char *const map_names[MAP_COUNT] = {
	[MAP_CGROUPS] = "cgroups", [MAP_SLOTS] = "slots",   [MAP_LEDGER] = "ledger",
	[MAP_ALARMS] = "alarms",   [MAP_GUARDS] = "guards", [MAP_MEMBERS] = "members",
	[MAP_TAGS] = "tags",	   [MAP_OPENED] = "opened", [MAP_ASKERS] = "askers",
	[MAP_GROWTHS] = "growths", [MAP_SLABS] = "slabs",   [MAP_EVENTS] = "events",
	[MAP_BELL] = "bell",
};

/* What frees comes before what charges, so nothing is charged that cannot be given back. */
static const char *const demanded_programs[] = {
	"demand_refund", "demand_close", "demand_name", "demand_fallocate", "demand_write",
};

static const struct {
	const char *name;
	enum bpf_attach_type type;
} cgroup_programs[] = {
	{ "cordon_egress", BPF_CGROUP_INET_EGRESS },	 { "cordon_ingress", BPF_CGROUP_INET_INGRESS },
	{ "cordon_receive4", BPF_CGROUP_UDP4_RECVMSG },	 { "cordon_receive6", BPF_CGROUP_UDP6_RECVMSG },
	{ "cordon_connect4", BPF_CGROUP_INET4_CONNECT }, { "cordon_connect6", BPF_CGROUP_INET6_CONNECT },
	{ "cordon_send4", BPF_CGROUP_UDP4_SENDMSG },	 { "cordon_send6", BPF_CGROUP_UDP6_SENDMSG },
};

static int pin_open(const char *folder, const char *name, unsigned int flags)
{
	LIBBPF_OPTS(bpf_obj_get_opts, options, .file_flags = flags);
	char path[PIN_PATH_BYTES];

	snprintf(path, sizeof(path), PIN_DIR "/%s/%s", folder, name);
	return bpf_obj_get_opts(path, &options);
}

static void *map_share(int fd, size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, bytes, MADV_DONTFORK);
	return memory;
}

static int pins_open(struct kernel *kernel, struct error *err)
{
	for (int i = 0; i < MAP_COUNT; i++) {
		kernel->maps[i] = pin_open(PIN_MAPS, map_names[i], 0);
		if (kernel->maps[i] < 0)
			return error_set(err, -errno, "cannot open the pinned map %s", map_names[i]);
	}
	kernel->alarms_reader_fd = pin_open(PIN_MAPS, "alarms", BPF_F_RDONLY);
	kernel->gate_fds[0] = pin_open(load_build(), "gate_datagram", 0);
	kernel->gate_fds[1] = pin_open(load_build(), "gate_stream", 0);
	kernel->slots = map_share(kernel->maps[MAP_SLOTS], SLOTS_BYTES);
	kernel->ledger = map_share(kernel->maps[MAP_LEDGER], sizeof(struct ledger));
	kernel->alarms = map_share(kernel->maps[MAP_ALARMS], ALARMS_BYTES);
	if (kernel->alarms_reader_fd < 0 || kernel->gate_fds[0] < 0 || kernel->gate_fds[1] < 0 ||
	    !kernel->slots || !kernel->ledger || !kernel->alarms)
		return error_set(err, -errno, "cannot open the pins in " PIN_DIR);
	kernel->ledger->abi_version = ABI_VERSION;
	return 0;
}

int kernel_open(bool in_use, struct error *err, struct kernel *ret_kernel)
{
	struct kernel kernel = { .alarms_reader_fd = -1, .gate_fds = { -1, -1 } };

	if (in_use && load_has_other_abi())
		return error_say(
			err, -EBUSY,
			"sandboxes are running under a version of cordon whose maps this one cannot take "
			"over: end them with that version, which still enforces, then start this one");

	memset(kernel.maps, -1, sizeof(kernel.maps));
	int r = load_programs(err);
	if (r == 0)
		r = pins_open(&kernel, err);
	if (r < 0) {
		kernel_close(&kernel);
		if (!in_use)
			kernel_unload();
		return r;
	}
	*ret_kernel = kernel;
	return 0;
}

void kernel_close(struct kernel *kernel)
{
	if (kernel->slots)
		munmap(kernel->slots, SLOTS_BYTES);
	if (kernel->ledger)
		munmap(kernel->ledger, sizeof(struct ledger));
	if (kernel->alarms)
		munmap(kernel->alarms, ALARMS_BYTES);
	for (int i = 0; i < MAP_COUNT; i++)
		close_fd(&kernel->maps[i]);
	close_fd(&kernel->alarms_reader_fd);
	close_fd(&kernel->gate_fds[0]);
	close_fd(&kernel->gate_fds[1]);
}

void kernel_retire_others(void)
{
	load_remove(false);
}

bool kernel_alarm_rings(int alarms_fd, uint32_t slot_index, uint32_t serial)
{
	uint64_t alarm = 0;

	return bpf_map_lookup_elem(alarms_fd, &slot_index, &alarm) == 0 && alarm == serial;
}

void kernel_unload(void)
{
	load_remove(true);
}

int kernel_map_get(const struct kernel *kernel, enum kernel_map map, const void *key, void *ret_value)
{
	return bpf_map_lookup_elem(kernel->maps[map], key, ret_value);
}

int kernel_map_put(const struct kernel *kernel, enum kernel_map map, const void *key, const void *value)
{
	return bpf_map_update_elem(kernel->maps[map], key, value, BPF_ANY);
}

int kernel_map_add(const struct kernel *kernel, enum kernel_map map, const void *key, const void *value)
{
	return bpf_map_update_elem(kernel->maps[map], key, value, BPF_NOEXIST);
}

int kernel_map_delete(const struct kernel *kernel, enum kernel_map map, const void *key)
{
	return bpf_map_delete_elem(kernel->maps[map], key);
}

void kernel_map_sweep(const struct kernel *kernel, enum kernel_map map,
		      bool (*doomed)(const void *key, const void *value, void *context), void *context)
{
	uint64_t key[8];
	uint64_t next[8];
	uint64_t value[8];

	/* The next key is fetched before this one goes, or the kernel would start again from the first. */
	bool more = bpf_map_get_next_key(kernel->maps[map], NULL, next) == 0;
	while (more) {
		memcpy(key, next, sizeof(key));
		more = bpf_map_get_next_key(kernel->maps[map], key, next) == 0;
		if (kernel_map_get(kernel, map, key, value) == 0 && doomed(key, value, context))
			kernel_map_delete(kernel, map, key);
	}
}

static int guard_put(const struct kernel *kernel, int identify_fd, const char *path, enum guard guard)
{
	auto_close int fd = open(path[0] ? path : "/", O_PATH | O_CLOEXEC);
	struct identify_call call = { .fd = fd };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &call, .ctx_size_in = sizeof(call));
	uint32_t value = 0;

	if (fd < 0 || bpf_prog_test_run_opts(identify_fd, &run) < 0)
		return -errno;
	if (run.retval)
		return -EBADF;
	if (kernel_map_get(kernel, MAP_GUARDS, &call.id, &value) == 0 && value >= guard)
		return 0;
	return kernel_map_put(kernel, MAP_GUARDS, &call.id, &(uint32_t){ guard });
}

int kernel_guard(const struct kernel *kernel, const char *path, enum guard guard, struct error *err)
{
	auto_close int identify_fd = pin_open(load_build(), "identify", 0);
	auto_free char *real = identify_fd < 0 ? NULL : realpath(path, NULL);
	if (!real)
		return error_set(err, -errno, "cannot guard %s", path);

	int r = guard_put(kernel, identify_fd, real, guard);
	for (char *slash; r == 0 && (slash = strrchr(real, '/'));) {
		*slash = '\0';
		r = guard_put(kernel, identify_fd, real, GUARD_FIXED);
	}
	return r < 0 ? error_set(err, r, "cannot guard %s", path) : 0;
}

int kernel_demand(struct kernel *kernel, bool wanted, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(demanded_programs); i++) {
		int r = wanted && !kernel->demanded ? load_attach(demanded_programs[i], err) : 0;

		if (r < 0)
			return r;
		if (!wanted)
			load_detach(demanded_programs[i]);
	}
	kernel->demanded = wanted;
	return 0;
}

/* The program of cordon's that is attached to this very cgroup, or -1. */
static int cgroup_program_find(int cgroup_fd, enum bpf_attach_type type)
{
	__u32 ids[64];
	__u32 count = ARRAY_SIZE(ids);

	if (bpf_prog_query(cgroup_fd, type, 0, NULL, ids, &count) < 0)
		return -1;
	for (__u32 i = 0; i < count; i++) {
		auto_close int fd = bpf_prog_get_fd_by_id(ids[i]);
		struct bpf_prog_info info = { 0 };

		if (fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &(__u32){ sizeof(info) }) == 0 &&
		    text_starts_with(info.name, "cordon_"))
			return take_fd(&fd);
	}
	return -1;
}

int kernel_cgroup_attach(int cgroup_fd, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(cgroup_programs); i++) {
		auto_close int old = cgroup_program_find(cgroup_fd, cgroup_programs[i].type);
		auto_close int program = pin_open(load_build(), cgroup_programs[i].name, 0);
		LIBBPF_OPTS(bpf_prog_attach_opts, options,
			    .flags = BPF_F_ALLOW_MULTI | (old >= 0 ? BPF_F_REPLACE : 0),
			    .replace_prog_fd = old >= 0 ? old : 0);

		if (program < 0 ||
		    bpf_prog_attach_opts(program, cgroup_fd, cgroup_programs[i].type, &options) < 0)
			return error_set(err, -errno, "cannot attach the BPF program %s to a cgroup",
					 cgroup_programs[i].name);
	}
	return 0;
}

void kernel_cgroup_detach(int cgroup_fd)
{
	for (size_t i = 0; i < ARRAY_SIZE(cgroup_programs); i++) {
		auto_close int old = cgroup_program_find(cgroup_fd, cgroup_programs[i].type);

		if (old >= 0)
			bpf_prog_detach2(old, cgroup_fd, cgroup_programs[i].type);
	}
}

int kernel_service_claim(const struct kernel *kernel, int socket_fd, uint32_t serial, struct error *err)
{
	struct tag tag = { .serial = serial, .flags = TAG_SERVICE };
	int type = 0;

	if (getsockopt(socket_fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) < 0 ||
	    (serial && setsockopt(socket_fd, SOL_SOCKET, SO_ATTACH_BPF,
				  &kernel->gate_fds[type == SOCK_STREAM], sizeof(int)) < 0) ||
	    kernel_map_put(kernel, MAP_TAGS, &socket_fd, &tag) < 0)
		return error_set(err, -errno, "cannot reserve a socket for cordon");
	return 0;
}
