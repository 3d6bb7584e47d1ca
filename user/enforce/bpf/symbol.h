/* Finds the address of one of the kernel's variables. */
#pragma once

#include <stdint.h>

/* The name has at most 15 bytes. The result is 0 without CONFIG_KALLSYMS_ALL, and under kptr_restrict=2. */
uint64_t symbol_address(const char *name);
