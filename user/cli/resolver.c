/* cordon resolver, which only the daemon starts */
#include "resolver/resolver.h"
#include "cli/verb.h"
#include "daemon/worker.h"
#include "sys/privilege.h"

static int resolver_main(int argc, char **argv)
{
	struct error err;

	if (privileges_shed(&err) == 0 && resolver_run(WORKER_FD, &err) == 0)
		return 0;
	complain("%s", err.message);
	return EXIT_NO;
}

VERB(resolver, "resolver", NULL, 0, resolver_main);
