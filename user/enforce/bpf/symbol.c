/* Asks through a small BPF program, since the kernel takes 300 million instructions to print /proc/kallsyms.
 */
#include "enforce/bpf/symbol.h"

#include "base/cleanup.h"

#include <bpf/bpf.h>
#include <stdio.h>

#define NAME_BYTES 16

/* clang-format off */
#define MOVE(to, from) { BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_##to, BPF_REG_##from }
#define WITH(op, to, value) { BPF_ALU64 | BPF_##op | BPF_K, BPF_REG_##to, .imm = (value) }
#define LOAD(to, base, at) { BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_##to, BPF_REG_##base, at }
#define STORE(base, at, from) { BPF_STX | BPF_MEM | BPF_DW, BPF_REG_##base, BPF_REG_##from, at }

/* The helper wants the name and the place for its address on the stack. The address then replaces the name. */
static const struct bpf_insn ask[] = {
	MOVE(6, 1),
	LOAD(2, 6, 0), STORE(10, -16, 2), LOAD(2, 6, 8), STORE(10, -8, 2),
	MOVE(1, 10), WITH(ADD, 1, -16), WITH(MOV, 2, NAME_BYTES), WITH(MOV, 3, 0),
	STORE(10, -24, 3), MOVE(4, 10), WITH(ADD, 4, -24),
	{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_kallsyms_lookup_name },
	LOAD(2, 10, -24), STORE(6, 0, 2),
	{ BPF_JMP | BPF_EXIT },
};
/* clang-format on */

uint64_t symbol_address(const char *name)
{
	union {
		char name[NAME_BYTES];
		uint64_t address;
	} question = { "" };
	const struct bpf_prog_load_opts options = { .sz = sizeof(options), .prog_flags = BPF_F_SLEEPABLE };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &question, .ctx_size_in = sizeof(question));

	snprintf(question.name, sizeof(question.name), "%s", name);

	auto_close int program =
		bpf_prog_load(BPF_PROG_TYPE_SYSCALL, NULL, "Dual MIT/GPL", ask, ARRAY_SIZE(ask), &options);
	return program < 0 || bpf_prog_test_run_opts(program, &run) < 0 || run.retval ? 0 : question.address;
}
