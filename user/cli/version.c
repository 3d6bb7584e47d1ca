/* cordon version */
#include "cli/verb.h"

#include <stdio.h>

static int version_main(int argc, char **argv)
{
	puts("cordon " CORDON_VERSION);
	return 0;
}

VERB(version, "version", "Prints the version", 99, version_main);
