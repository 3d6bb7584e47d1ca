#!/usr/bin/env bats
# The record under the real daemon. It gets a small disk of its own here, to fill and to freeze.
# shellcheck disable=SC2016 # jq's variables

load ../lib/sandbox

AUDIT=/var/lib/cordon/audit

setup_file() {
	! daemon_is_running || daemon_signal TERM
	truncate -s 48M /scratch/audit.img
	mkfs.ext4 -q -m 0 /scratch/audit.img
	mkdir -p "$AUDIT"
	modprobe loop
	mount -o loop /scratch/audit.img "$AUDIT"
	daemon_start
}

teardown() {
	[[ -z ${FROZEN:-} ]] || fsfreeze --unfreeze "$AUDIT"
	[[ ! -e $AUDIT/filler ]] || rm "$AUDIT/filler"
	sandbox_teardown
}

teardown_file() {
	! daemon_is_running || daemon_signal TERM
	umount --lazy "$AUDIT"
	rm /scratch/audit.img
}

# verifies [KEY=PATTERN...]
verifies() {
	local result
	result=$(cordon audit verify --key /var/lib/cordon/keys/audit.pub --json) || fail "$result" || return
	has_fields "$result" "$@"
}

is_in_record() {
	cordon audit export --since 10m | grep -qF "$1"
}

@test "a command's secrets, the environment and a file's contents stay out of the record" {
	echo secret-contents >input
	policy '"files": {"read": ["input"]}' '"env": {"keep": ["KEPT"], "set": {"SET": "secret-set"}}'
	KEPT=secret-kept run -0 confined -- sh -c 'read -r text <input; echo "$text $KEPT $SET"' \
		--token secret-token https://app:secret-password@example.com 'Authorization: Bearer secret-header'
	[[ $output == 'secret-contents secret-kept secret-set'* ]]
	recorded type=start
	[[ $RECORD == *'"--token","[redacted]","https://app:[redacted]@example.com","Authorization: [redacted]"'* ]]
	recorded op=read "target=$WORK/input"
	run -1 grep -r secret- "$AUDIT"
}

@test "a kill is signed at once, and its report names the data that was open" {
	plant customers wire
	policy '"files": {"read": ["customers"]}' '"tripwires": {"files": ["wire"]}' \
		'"sensitive": {"clients": {"files": ["customers"]}}'
	run -137 confined -- probe 'read customers' 'read wire'
	recorded type=end killed=true
	local seq=${RECORD#*:}
	is_signed() { [[ $(cordon audit verify --json) =~ \"signed_seq\":([0-9]+) ]] && ((BASH_REMATCH[1] > ${seq%%,*})); }
	eventually is_signed
	cordon report --sandbox "$NAME" --output report.html
	holds report.html 'opened data with these labels: <code>clients</code>'
	holds report.html "broke the rule <code>tripwires.files $WORK/wire"
	holds report.html 'The record verifies'
}

@test "after SIGKILL under load and a torn line, the record states the gap and verifies" {
	plant allowed denied
	policy '"files": {"read": ["allowed"], "quiet": ["denied"]}'
	launch_calls <<<'ok hammer 1 stop allowed denied'
	await_text "$OUT" hammering
	eventually record_has_denial
	daemon_signal KILL
	local segments=("$AUDIT"/*.jsonl)
	printf '{"seq":9' >>"${segments[-1]}"
	verifies torn=true gaps=0
	daemon_start
	: >stop
	ends_with 0
	holds "$OUT" ' 0 wrongly allowed, 0 wrongly denied'
	verifies torn=false gaps=1
	is_in_record '"reason":"crash"'
	recorded type=end reason=exit
}

record_has_denial() {
	record_read && record_has verdict=deny
}

@test "on a full disk enforcement goes on, and the kill is written when there is room" {
	local deep
	printf -v deep 'folder-with-a-rather-long-name-%02d/' {1..60}
	mkdir -p "$deep"
	plant secret wire
	policy '"files": {"write": ["."], "deny": ["secret"]}' '"tripwires": {"files": ["wire"]}'
	run ! dd if=/dev/zero of="$AUDIT/filler" bs=64k
	run -137 confined -- probe "populate $deep 900" 'EACCES read secret' 'read wire' 'create after'
	[[ $output == *'EACCES read secret'* && ! -e after ]]
	await_text /run/cordon/daemon.log 'No space left'
	rm "$AUDIT/filler"
	eventually is_in_record "\"target\":\"$WORK/wire\",\"verdict\":\"kill\""
	is_in_record '"reason":"disk"'
	verifies 'unwritten=[1-9]*'
}

@test "a violation and an operator both kill while the disk is frozen" {
	plant wire
	policy '"tripwires": {"files": ["wire"]}'
	fsfreeze --freeze "$AUDIT"
	FROZEN=1
	run -137 confined -- probe daemonize 'read wire' pause
	launch_calls <<<'ok pause'
	cordon kill "$NAME"
	ends_with 137
	eventually no_sandbox_is_left
	record_read
	run ! record_has type=end
	fsfreeze --unfreeze "$AUDIT"
	FROZEN=''
	eventually recorded type=end reason=operator
	recorded type=end reason=violation
	verifies
}

@test "a flood is folded and counted, and crowds out neither another sandbox nor its own kill" {
	local deep flood=$NAME-flood
	printf -v deep 'folder-with-a-rather-long-name-%02d/' {1..60}
	plant allowed "${deep}denied" wire own
	policy '"files": {"read": ["allowed"], "quiet": ["**/denied"]}' '"tripwires": {"files": ["wire"]}' '"audit": "denials"'
	NAME=$flood OUT=$OUT-flood launch -- probe 'await /' 'await go' "hammer 1 3000 allowed ${deep}denied" 'read wire'
	local flooder=$LAUNCHER
	await_text "$OUT-flood" 'await /'
	launch_calls <<<$'ok await go-on\nEACCES read own'

	# With nothing reading the ring, the flood is sure to use up its share.
	daemon_signal STOP
	: >go
	ends_with 137 "$flooder"
	: >go-on
	await_text "$OUT" 'EACCES read own'
	daemon_signal CONT
	ends_with 0

	recorded op=read "target=$WORK/own" verdict=deny
	recorded type=end lost=0
	NAME=$flood eventually recorded type=end reason=violation
	cordon audit export --sandbox "$flood" >flood.jsonl
	jq -se '(map(select(.type == "lost").count) | add) as $lost | map(select(.target // "" | endswith("/denied"))) as $kept
		| $lost > 0 and any($kept[]; .count > 1) and ($kept | map(.count // 1) | add) + $lost == 3000
		and any(.[]; .verdict == "kill" and (.target | endswith("/wire")))' flood.jsonl
}
