/* Rewrites the calls that stand for a cast or a read. */
#include "enforce/bpf/casts.h"

#include "bpf/cast.h"

#include <bpf/btf.h>
#include <linux/bpf.h>
#include <string.h>

#define CALL(kind, number) ((struct bpf_insn){ BPF_JMP | BPF_CALL, .src_reg = (kind), .imm = (number) })
#define MOVE(to, from) ((struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_X, to, from })

static bool is_call(const struct bpf_insn *word, int helper)
{
	return memcmp(word, &CALL(0, helper), sizeof(*word)) == 0;
}

/* The address is in r3, and the last instruction loads from the copy that the helper would have made. */
static void read_cast(struct bpf_insn read[4], int cast, int bytes_type)
{
	read[0] = MOVE(BPF_REG_1, BPF_REG_3);
	read[1].imm = bytes_type;
	read[2] = CALL(BPF_PSEUDO_KFUNC_CALL, cast);
	read[3].src_reg = BPF_REG_0;
	read[3].off = 0;
}

bool casts_link(struct bpf_insn *words, size_t count, const struct btf *kernel)
{
	int cast = btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC);
	/* Any type that is only bytes will do. */
	int bytes_type = cast > 0 ? btf__find_by_name_kind(kernel, "in6_addr", BTF_KIND_STRUCT) : 0;
	bool casts = bytes_type > 0;

	for (size_t i = 2; i + 1 < count; i++) {
		if (is_call(&words[i], CAST_HELPER))
			words[i] = casts ? CALL(BPF_PSEUDO_KFUNC_CALL, cast) : MOVE(BPF_REG_0, BPF_REG_1);
		else if (is_call(&words[i], READ_HELPER) && casts)
			read_cast(&words[i - 2], cast, bytes_type);
		else if (is_call(&words[i], READ_HELPER))
			words[i] = CALL(0, BPF_FUNC_probe_read_kernel);
	}
	return casts;
}
