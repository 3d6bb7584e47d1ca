#!/usr/bin/env bats
# Watching sandboxes: ps, tail, and what the record holds by default.

load ../lib/sandbox

# tail_start FILE OPTION...
tail_start() {
	cordon tail "${@:2}" >"$1" 2>"$1.err" 3>&- &
	await_text "$1.err" watching
}

@test "ps lists a sandbox with its usage and denials, until it ends" {
	plant secret
	launch_calls <<<$'EACCES read secret\nok children 2\nok await go'
	await_text "$OUT" 'ok children'
	cordon ps --json >ps.json
	is_true "length == 1 and (.[0] | .name == \"$NAME\" and .state == \"running\" and .mode == \"deny\" and
		.denials == 1 and .usage.processes == 3 and .usage.memory_bytes > 0)" ps.json
	run -0 cordon ps
	[[ ${lines[1]} == "$NAME "*running* ]]
	: >go
	ends_with 0
	run -0 cordon ps --json
	[[ $output == '[]' ]]
}

@test "tail shows events while the sandbox runs, and filters by sandbox and verdict" {
	plant allowed denied foreign
	tail_start all --json
	tail_start some --json --denied --sandbox "$NAME"
	NAME=$NAME-b calls <<<'EACCES read foreign'
	launch_calls --read allowed <<<$'ok read allowed\nEACCES read denied\nok pause'
	await_text all "$WORK/denied"
	await_text some "$WORK/denied"
	holds all "\"target\":\"$WORK/allowed\""
	holds all "$WORK/foreign"
	lacks some "\"target\":\"$WORK/allowed\""
	lacks some "$WORK/foreign"
}

@test "tail is aligned, coloured only on a terminal, and shows a hostile name as text" {
	local hostile=$'evil\e]0;title\a\nforged'
	plant allowed denied "$hostile"
	tail_start plain
	script -qfc 'cordon tail' coloured >/dev/null 3>&- &
	await_text coloured watching
	run -0 confined --read allowed -- probe "read $hostile" 'read allowed' 'read denied'
	await_text plain "$WORK/denied"
	await_text coloured "$WORK/denied"
	holds coloured $'\e['
	lacks coloured $'\e]0'
	lacks plain $'\e'
	lacks plain $'\nforged'
	run -0 grep -E "$WORK/(allowed|denied)" plain
	local allowed=${lines[0]%%"$WORK"*} denied=${lines[1]%%"$WORK"*}
	[[ $allowed == *allow* && $denied == *deny* && ${#allowed} == "${#denied}" ]]
}

@test "a stuck reader holds up neither the daemon nor another reader" {
	local deep
	printf -v deep 'folder-with-a-long-name-%02d/' {1..30}
	mkdir -p "$deep"
	plant wire
	tail_start stuck --json
	kill -STOP $!
	tail_start alive --denied
	policy '"files": {"write": ["."]}' '"tripwires": {"files": ["wire"]}'
	run -137 confined -- probe "populate $deep 400" 'read wire'
	await_text alive "$WORK/wire"
	recorded type=end reason=violation
}

@test "the record holds programs run, files changed and each file's first read" {
	plant input
	calls --write . <<-EOF
		ok read input
		ok read input
		ok create output
		ok rename output final
		ok exec /usr/bin/true
	EOF
	cordon audit export --format jsonl --sandbox "$NAME" >record
	run -0 jq -r --arg work "$WORK/" '"\(.op // .type) \(.target // "" | ltrimstr($work))"' record
	[[ ${lines[0]} == 'start ' && ${lines[-1]} == 'end ' && $output != *libc* ]]
	[[ $output == *'read input'*'create output'*'rename output'*'exec /usr/bin/true'* ]]
	[[ $output != *'read input'*'read input'* ]]
}

@test "audit: denials records nothing that was allowed" {
	plant allowed denied
	policy '"audit": "denials"'
	calls --read allowed <<<$'ok read allowed\nEACCES read denied'
	not_recorded verdict=allow
	recorded verdict=deny
}
