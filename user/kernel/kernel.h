/* The daemon's handle on the pinned programs and maps. */
#pragma once

#include "base/error.h"
#include "bpf/abi.h"

#include <stdbool.h>
#include <stdint.h>

enum kernel_map {
	MAP_CGROUPS,
	MAP_SLOTS,
	MAP_LEDGER,
	MAP_ALARMS,
	MAP_GUARDS,
	MAP_MEMBERS,
	MAP_TAGS,
	MAP_OPENED,
	MAP_ASKERS,
	MAP_GROWTHS,
	MAP_SLABS,
	MAP_EVENTS,
	MAP_BELL,
	MAP_COUNT,
};

struct kernel {
	int maps[MAP_COUNT];
	/* Shared with the running programs. */
	struct slot *slots;
	struct ledger *ledger;
	uint64_t *alarms;
	int alarms_reader_fd; /* open only to read */
	int gate_fds[2];
	bool demanded;
};

/*
 * Loads the programs if need be, and opens the pins. Another build's programs stay attached beside this
 * one's until kernel_retire_others. `in_use` says that sandboxes are running, whose maps must be kept.
 */
int kernel_open(bool in_use, struct error *err, struct kernel *ret_kernel);
void kernel_close(struct kernel *kernel);
void kernel_retire_others(void);

/* For a launcher that was given `alarms_reader_fd`: true if its sandbox has tripped. It needs no privilege.
 */
bool kernel_alarm_rings(int alarms_fd, uint32_t slot_index, uint32_t serial);

/* Removes every pin, which ends all enforcement. */
void kernel_unload(void);

int kernel_map_get(const struct kernel *kernel, enum kernel_map map, const void *key, void *ret_value);
int kernel_map_put(const struct kernel *kernel, enum kernel_map map, const void *key, const void *value);
/* Fails with -EEXIST if the key is there. */
int kernel_map_add(const struct kernel *kernel, enum kernel_map map, const void *key, const void *value);
int kernel_map_delete(const struct kernel *kernel, enum kernel_map map, const void *key);

/* Deletes each entry of a hash map for which `doomed` is true. Keys and values are at most 64 bytes. */
void kernel_map_sweep(const struct kernel *kernel, enum kernel_map map,
		      bool (*doomed)(const void *key, const void *value, void *context), void *context);

/* Puts a file or folder beyond every sandbox's reach, and fixes the folders above it in place. */
int kernel_guard(const struct kernel *kernel, const char *path, enum guard guard, struct error *err);

/* Attaches or detaches the hooks on reads and writes, which only the disk limits and `sensitive` need. */
int kernel_demand(struct kernel *kernel, bool wanted, struct error *err);

/* Gives a cgroup and all beneath it the packet programs, in place of any older ones of cordon's. */
int kernel_cgroup_attach(int cgroup_fd, struct error *err);
void kernel_cgroup_detach(int cgroup_fd);

/*
 * Makes a loopback TCP or UDP socket a service of the sandbox with this serial: that sandbox reaches it with
 * no rule, and no other sandbox or host process can. With serial 0, no sandbox can and the host can.
 */
int kernel_service_claim(const struct kernel *kernel, int socket_fd, uint32_t serial, struct error *err);
