/* Fits the programs to the hooks that this kernel has. */
#pragma once

#include "base/error.h"

struct bpf_object;

/* Turns off the programs for hooks or layouts that are not here. Fails on a layout that none was written for.
 */
int hooks_choose(struct bpf_object *object, struct error *err);
