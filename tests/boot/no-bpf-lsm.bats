#!/usr/bin/env bats
# A host that boots as Ubuntu does, without bpf among its security modules. Hooks attach there and never run.
# guest: -k 6.12 -a lsm=landlock,lockdown,yama,apparmor

load ../lib/sandbox

setup_file() { :; }

@test "the command does not start, and the message gives the boot argument" {
	run -125 confined --write . -- probe 'create started'
	[[ $output == *"lsm=$(</sys/kernel/security/lsm),bpf "* && ! -e started ]]
	no_sandbox_is_left
}

@test "doctor fails, and gives the boot argument" {
	run -1 cordon doctor
	[[ $output == *"lsm=$(</sys/kernel/security/lsm),bpf "* ]]
}
