#!/usr/bin/env bats
# The guest is what the other tests take it for.

@test "the kernel has the BPF LSM on, and its types" {
	[[ $(</sys/kernel/security/lsm) == *bpf* && -s /sys/kernel/btf/vmlinux ]]
}

@test "the guest has no network card" {
	local cards=(/sys/class/net/*/device)
	[[ ! -e ${cards[0]} ]]
}
