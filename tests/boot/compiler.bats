#!/usr/bin/env bats
# Other distributions build with a newer clang, whose code the verifier may refuse, or prune differently.

enforces_on() {
	cd "$BATS_TEST_DIRNAME/../.." || return
	run tests/guest -k "$1" "install '$BUILD/tests/next/cordon' /usr/local/bin/ &&
		tests/lib/bats-lite tests/vm/{cache,changes,guards,limits,paths,sensitive,sockets,switch}.bats"
	[[ $status == 0 && $output == *$'\nok 1 '* && $output != *$'\nnot ok '* ]]
}

@test "the newest clang's build enforces on 6.1" {
	enforces_on 6.1
}

@test "the newest clang's build enforces on 6.12" {
	enforces_on 6.12
}
