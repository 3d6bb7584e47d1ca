#!/usr/bin/env bats
# The kernel remembers its place in the policy for each folder, the opens that passed, and the paths of the last
# event. A stale one would be a hole or a false record, so these change things while a sandbox uses them.

load ../lib/sandbox

# Reads open/a/b/file through its working folder, which stays the same dentry wherever that is moved.
holder_start() {
	plant open/a/b/file
	mkdir closed
	cd open/a/b || return
	policy '"files": {"read": ["'"$WORK"'/open"]}'
	launch_calls <<-EOF
		ok     read file
		ok     read file
		ok     await $WORK/moved
		EACCES read file
		ok     await $WORK/back
		ok     read file
	EOF
	cd "$WORK" || return
	await_text "$OUT" $'ok read file\nok read file'
}

holder_is_refused() {
	: >moved
	await_text "$OUT" 'EACCES read file'
}

@test "a folder that is renamed from outside takes the verdict of its new name" {
	holder_start
	mv open/a closed/a
	holder_is_refused
	mv closed/a open/a
	: >back
	ends_with 0
}

@test "a folder above a mount that is renamed from outside changes the verdicts beneath that mount" {
	mkdir -p open/a/b
	mount -t tmpfs none open/a/b
	holder_start
	mv open/a closed/a
	holder_is_refused
	mv closed/a open/a
	: >back
	ends_with 0
	umount open/a/b
}

@test "a mount that is moved from outside takes the verdict of its new place" {
	mkdir -p open/a
	mount -t tmpfs none open/a
	holder_start
	sandbox_find
	nsenter -t "${PIDS[0]}" -m mount --move "$WORK/open/a" "$WORK/closed"
	holder_is_refused
	nsenter -t "${PIDS[0]}" -m mount --move "$WORK/closed" "$WORK/open/a"
	: >back
	ends_with 0
	umount open/a
}

@test "a mount that is detached from outside has no path, and one put over a folder has that folder's" {
	mkdir -p open/a
	mount -t tmpfs none open/a
	plant open/a/file closed/file
	cd open/a
	policy '"files": {"read": ["'"$WORK"'/open"]}'
	launch_calls <<-EOF
		ok     read file
		EACCES read $WORK/closed/file
		ok     await $WORK/moved
		EACCES read file
		ok     read $WORK/open/a/file
		EACCES read $WORK/closed/file
	EOF
	cd "$WORK"
	await_text "$OUT" 'EACCES read'
	sandbox_find
	nsenter -t "${PIDS[0]}" -m sh -c "umount -l $WORK/open/a && mount --bind $WORK/closed $WORK/open/a"
	: >moved
	ends_with 0
	umount open/a
}

# The kernel frees a removed name only if it was in use, and only after a grace period. Each CPU then hands out
# what it freed last.
@test "a folder that is removed is not taken for the next one, which gets its memory" {
	mkdir open
	mkfifo asks answers
	policy '"files": {"read": ["open"], "deny": ["open/shut"]}'
	# shellcheck disable=SC2016 # the inner shell's
	confined -- sh -c 'while read -r name; do true 2>&- <"open/$name/file"; echo $?; done' <asks >answers 3>&- &
	taskset -c 0 python3 -IS - <<-'EOF'
		import os, time
		asks, answers = open("asks", "w", buffering=1), open("answers")
		for name, status in [("fair", "0"), ("shut", "2")] * 40:
		    os.mkdir(f"open/{name}")
		    held = [os.open(f"open/{name}/file", os.O_CREAT), os.open(f"open/{name}", os.O_RDONLY)]
		    print(name, file=asks)
		    assert answers.readline().strip() == status, f"{name} got the other's verdict"
		    os.unlink(f"open/{name}/file")
		    os.rmdir(f"open/{name}")
		    for fd in held:
		        os.close(fd)
		    time.sleep(0.06)
	EOF
	wait $!
	record_read
	run -0 jq -rs 'map(select(.op == "read" and (.target | endswith("/file"))) | "\(.verdict) \(.target)") | unique[]' <<<"${RECORDS[*]}"
	[[ $output == "allow $WORK/open/fair/file"$'\n'"deny $WORK/open/shut/file" ]]
}

@test "a read that has passed is judged afresh after a reload, and is recorded for each sandbox" {
	plant file
	policy '"files": {"read": ["."]}'
	NAME=$NAME-first calls <<<$'ok read file\nok read file\nok read file'
	launch_calls <<<$'ok read file\nok read file\nok read file\nok await go\nEACCES read file'
	await_text "$OUT" $'ok read file\nok read file\nok read file'
	policy '"files": {"read": ["."], "deny": ["file"]}'
	cordon reload "$NAME" --policy "$POLICY"
	: >go
	ends_with 0
	recorded op=read "target=$WORK/file" verdict=allow
}

@test "a read that has passed opens neither another name of the file, nor the file for writing" {
	plant file
	ln file secret
	policy '"files": {"read": ["."], "deny": ["secret"]}'
	calls <<-EOF
		ok     read file
		ok     read file
		ok     read file
		EACCES read secret
		EACCES read secret
		EACCES read secret
		EACCES write file
	EOF
}

@test "no repeat of a read goes unrecorded under audit: all, or where audit mode lets it pass" {
	local reads=$'ok read file\nok read file\nok read file\nok read file\nok read file' keys
	plant file
	for keys in '"audit": "all", "files": {"read": ["."]}' '"mode": "audit"'; do
		NAME+=x
		policy "$keys"
		calls <<<"$reads"
		record_read
		run -0 jq -s --arg file "$WORK/file" 'map(select(.target == $file) | .count // 1) | add' <<<"${RECORDS[*]}"
		((output == 5))
	done
}

# alterations RESULT FILE: each change that needs no match just after an open for writing.
alterations() {
	printf '%s\n' "$1 "{"chmod $2 0600","chown $2","times $2","truncate $2"}
}

@test "an open for writing lets through changes to that name alone, and no setuid mode" {
	plant file other
	ln file kept
	policy '"files": {"write": ["."], "read_only": ["kept", "other"]}'
	calls <<-EOF
		ok     read other
		ok     read other
		$(alterations EACCES other)
		ok     write file
		ok     write file
		$(alterations EACCES kept)
		EACCES chmod file 04755
		EACCES chmod file 02755
		$(alterations ok file)
	EOF
	[[ ! -u file && ! -g file && -s other ]]
}

# With no waiting in the sandbox, so that the change mostly falls in the burst of the open.
@test "a file that was just opened for writing takes the verdict of its new name, and of a new policy" {
	mkdir -p open/a kept
	mkfifo asks answers
	cd open/a
	policy '"files": {"write": ["'"$WORK"'/open"], "read": ["'"$WORK"'/kept"]}'
	confined -- python3 -IS -uc 'import os, sys
for line in sys.stdin:
    try: print(eval(line) and "" or "ok")
    except PermissionError: print("EACCES")' <"$WORK/asks" >"$WORK/answers" 3>&- &
	cd "$WORK"
	sed 's/"write"/"list"/' "$POLICY" >narrow.json
	python3 -IS - "$NAME" <<-'EOF'
		import os, subprocess, sys
		asks, answers = open("asks", "w", buffering=1), open("answers")
		def expect(result, *calls):
		    for call in calls:
		        print(call, file=asks)
		        assert answers.readline().strip() == result, call
		opens = ["open('file', 'w').close()"] * 2
		changes = ["os.chmod('file', 0o600)", "os.chown('file', -1, -1)", "os.utime('file', (1, 1))", "os.truncate('file', 0)"]
		for _ in range(3):
		    expect("ok", *opens, *changes)
		    os.rename("open/a", "kept/a")
		    expect("EACCES", *changes)
		    os.rename("kept/a", "open/a")
		expect("ok", *opens)
		subprocess.run(["cordon", "reload", sys.argv[1], "--policy", "narrow.json"], check=True)
		expect("EACCES", *changes)
	EOF
	wait $!
}

@test "under audit: all, each change after an open is recorded" {
	local op
	plant file
	policy '"audit": "all", "files": {"write": ["."]}'
	calls <<<$'ok write file\nok write file\n'"$(alterations ok file)"
	for op in chmod chown times truncate; do recorded op=$op "target=$WORK/file" verdict=allow; done
}

# made: the program, the rule and the path of each creation on the record, with the working folder as ".".
made() {
	record_read
	jq -r 'select(.op == "create") | "\(.exe) \(.rule) \(.target)"' <<<"${RECORDS[*]}" | sed "s|$WORK|.|g; s|^/[^ ]*/||"
}

@test "each of a run of events has its own path, rule and program" {
	local room long names expected
	room=$((255 - ${#WORK} - 4))
	long=$(printf "%0${room}d" 0)
	names=(a/{1,"$long",22,'"',é} b/{1,2} a/{3,4} a/{"$long"1,"$long"22,"${long:1}"}/{1,22} a/5)
	mkdir -p b a/{"$long"1,"$long"22,"${long:1}"}
	cp "$(command -v probe)" second
	policy '"files": {"write": ["a", "b"], "read": ["second"]}'
	# shellcheck disable=SC2016 # the inner shell's
	confined -- bash -c 'for name; do : >"$name"; done; exec ./second "create a/6"' bash "${names[@]}"
	expected=$(for name in "${names[@]}"; do echo "bash files.write ./${name%%/*} ./$name"; done)
	[[ $(made) == "$expected"$'\n./second files.write ./a ./a/6' ]] || fail "$(made)"
}

@test "the record follows a folder and a program when a folder above them is renamed between two events" {
	mkdir -p open/a/in old/bin
	cp "$(command -v probe)" old/bin
	cd open/a/in
	policy '"files": {"write": ["'"$WORK"'/open"], "read": ["'"$WORK"'"]}'
	launch -- taskset -c 0 "$WORK/old/bin/probe" 'create 1' 'create 2' "await $WORK/moved" 'create 3' "await $WORK/renamed" 'create 4'
	cd "$WORK"
	await_text "$OUT" 'ok create 2'
	mv open/a open/b
	: >moved
	await_text "$OUT" 'ok create 3'
	mv old new
	: >renamed
	ends_with 0
	[[ $(made) == "$(printf './%s/bin/probe files.write ./open ./open/%s\n' old a/in/1 old a/in/2 old b/in/3 new b/in/4)" ]] || fail "$(made)"
}
