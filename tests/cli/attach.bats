#!/usr/bin/env bats
# What attach, detach, reload and oci-hook refuse before they look for a daemon.

bats_require_minimum_version 1.5.0

@test "attach needs a policy and exactly one target" {
	run -2 cordon attach --policy base
	[[ $output == *'one of --cgroup, --pid and --unit'* ]]
	run -2 cordon attach --policy base --cgroup a --unit b
	run -2 cordon attach --cgroup a
	[[ $output == *--policy* ]]
	run -2 cordon attach --policy base --pid 12x
	[[ $output == *'"12x" is not'* ]]
}

@test "detach and reload need a sandbox, and reload a policy" {
	run -2 cordon detach
	run -2 cordon reload --policy base
	[[ $output == *'which sandbox'* ]]
	run -2 cordon reload name
	[[ $output == *--policy* ]]
}

@test "the hook names what is wrong with a container's state" {
	run -1 cordon oci-hook --policy base <<<'{"id": "c"'
	[[ $output == *createRuntime* ]]
	local state="\"id\": \"c\", \"pid\": 2147483647, \"bundle\": \"$BATS_TEST_TMPDIR\""
	run -1 cordon oci-hook --policy base <<<"{$state}"
	[[ $output == *config.json* ]]

	echo '{"root": {"path": "none"}, "annotations": {"cordon.policy": "../../tmp/x"}}' >"$BATS_TEST_TMPDIR/config.json"
	run -1 cordon oci-hook --policy base <<<"{$state, \"status\": \"running\"}"
	[[ $output == *'is running'* ]]
	run -1 cordon oci-hook <<<"{$state}"
	[[ $output == *'"../../tmp/x" is neither'* ]]
}
