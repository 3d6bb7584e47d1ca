/* Fits the programs' reads of kernel memory to the running kernel, as bpf/cast.h describes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct bpf_insn;
struct btf;

/* `words` is the whole ELF object, whose instructions are aligned. Returns whether the kernel has casts. */
bool casts_link(struct bpf_insn *words, size_t count, const struct btf *kernel);
