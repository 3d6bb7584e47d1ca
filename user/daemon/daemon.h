/* The daemon's state, and the services that plug into it. Everything but the killer runs on one event loop.
 */
#pragma once

#include "audit/log.h"
#include "kernel/tables.h"

struct client;
struct control;
struct drain;
struct event_base;
struct killer;
struct message;
struct rulebook;
struct sandbox;

struct daemon {
	struct event_base *base;
	cJSON *config; /* CONFIG_FILE, or an empty object */
	struct kernel kernel;
	struct tables tables;
	struct audit_log *log;
	struct control *control;
	struct drain *drain;
	struct killer *killer;
	TAILQ_HEAD(, sandbox) sandboxes; /* oldest first */
	struct sandbox *by_slot[SLOTS_MAX];
	LIST_HEAD(, rulebook) rulebooks;
	size_t sandbox_count;
	size_t ticks;
	uint32_t next_slot;
	int nest_fd;  /* the cgroup that holds those of `run` */
	int store_fd; /* SANDBOXES_DIR */
	bool unload;  /* remove the pins on the way out */
};

/*
 * A part of the daemon that follows sandboxes through their lives. Every member but `name` may be NULL.
 * Services are called in no set order.
 */
struct service {
	const char *name;
	const char *config_key; /* its member of the configuration, which it checks in `start` */
	/* Before any sandbox is adopted. */
	int (*start)(struct daemon *daemon, struct error *err);
	/* Called even if `start` failed or never ran. Sandboxes go on without the daemon. */
	void (*stop)(struct daemon *daemon);
	/*
	 * For a new sandbox, before anything runs in it; a failure refuses the sandbox. Members added to the
	 * object `env` in `reply` go into its environment. Both are NULL for a sandbox that is being adopted,
	 * where a failure is only logged.
	 */
	int (*begin)(struct sandbox *sandbox, const struct message *request, cJSON *reply, struct error *err);
	/* Just before a reload takes effect; a failure refuses it. */
	int (*reload)(struct sandbox *sandbox, const struct rulebook *rulebook, const struct table *table,
		      struct error *err);
	/* Just after it has taken effect. */
	void (*reloaded)(struct sandbox *sandbox);
	/*
	 * Frees what it keeps for the sandbox, even if `begin` failed or never ran. `ended` is false when the
	 * daemon is stopping and the sandbox lives on.
	 */
	void (*release)(struct sandbox *sandbox, bool ended);
	/* About once a second. */
	void (*tick)(struct daemon *daemon);
	/* May add to an event before it is recorded. `peer` is its address, or NULL. */
	void (*event)(struct sandbox *sandbox, const struct peer *peer, struct audit_event *event);
	/* Hears each `end` record, and each `lost`. */
	void (*note)(struct sandbox *sandbox, const char *type, const cJSON *fields);
};

#define SERVICE(id, ...)                                                                                     \
	static const struct service service_##id = { .name = #id, __VA_ARGS__ };                             \
	static const struct service *const service_row_##id __attribute__((used, section("services"))) =     \
		&service_##id

extern const struct service *const services_begin[] __asm__("__start_services");
extern const struct service *const services_end[] __asm__("__stop_services");

#define service_each(row)                                                                                    \
	for (const struct service *const *row = services_begin; (row) < services_end; (row)++)

/* Runs until told to stop. Calls `ready` once it answers requests. */
int daemon_run(void (*ready)(void), struct error *err);

/* Removes the pins, the cgroup and the sockets of a daemon that is not running. Fails while a sandbox is. */
int daemon_unload(struct error *err);

/* Reads CONFIG_FILE, and refuses a key that nothing takes. */
int config_read(struct error *err, cJSON **ret_config);
