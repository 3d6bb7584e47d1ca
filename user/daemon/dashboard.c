/* The requests that only `cordon dashboard` makes. */
#include "daemon/control.h"
#include "daemon/drain.h"
#include "daemon/sandbox.h"
#include "policy/endpoint.h"
#include "sys/listener.h"

#include <errno.h>
#include <sys/stat.h>

/* Keeps every sandbox from the listener that comes with the request, whatever its policy allows. */
static int reserve_handle(struct client *client, struct message *request, struct error *err,
			  struct message *reply)
{
	const struct kernel *kernel = &client->daemon->kernel;
	int fd = request->fd_count == 1 ? request->fds[0] : -1;
	struct tag tag = { 0 };
	struct stat status;
	uint8_t address[16];
	uint16_t port;

	if (listener_place(fd, address, &port) < 0 || !address_is_loopback(address))
		return error_say(err, -EINVAL, "only a TCP listener on loopback can be reserved");
	/* A new tag would cut a sandbox's socket loose from its sandbox. */
	kernel_map_get(kernel, MAP_TAGS, &fd, &tag);
	if (fstat(fd, &status) < 0 || status.st_uid != client->peer.uid || tag.serial)
		return error_say(err, -EPERM, "only a listener of your own can be reserved");
	return kernel_service_claim(kernel, fd, 0, err);
}

REQUEST(reserve, false, reserve_handle);

/* The client reads the record itself. This brings it up to date, and notes who took it. */
static int export_handle(struct client *client, struct message *request, struct error *err,
			 struct message *reply)
{
	struct sandbox *sandbox = NULL;

	sandbox_find(client, request, err, &sandbox);
	drain_now(client->daemon);
	action_record(client, request, sandbox, "export");
	return 0;
}

REQUEST(export, true, export_handle);
