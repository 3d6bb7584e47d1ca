#!/usr/bin/env bats
# What is particular to an enforcer that makes calls for its sandbox. SWAPS=1000000 runs the races at full length.
load ../lib/portable

: "${SWAPS:=3000}"
BATS_TEST_TIMEOUT=$((300 + SWAPS / 500))

# The probe lies in no folder that `base` reads.
confined() {
	cordon run --name "$NAME" --policy "$POLICY" --read "$BUILD" "$@" </dev/null
}

setup_file() { cordon run --policy base -- true 3>&-; }

swap_prepare() {
	mkdir open shut
	echo public >open/file
	echo secret >shut/file
	touch -d 2001-01-01 shut/file
	BEFORE=$(stat -c '%a %s %Y %Z' shut/file)
	policy '"files": { "write": ["."], "deny": ["shut"], "quiet": ["shut"] }'
}

secret_is_untouched() {
	[[ $(stat -c '%a %s %Y %Z' shut/file) == "$BEFORE" ]]
}

@test "paths, errors, umask, /proc, FIFOs and terminals are as they are outside" {
	cp "$BATS_TEST_DIRNAME/semantics.py" .
	policy '"files": { "write": ["."] }'
	python3 semantics.py >"$OUT.bare"
	holds "$OUT.bare" $'\ndone'
	confined -- python3 semantics.py >"$OUT"
	diff "$OUT.bare" "$OUT"
}

# The supervisor remembers a few threads' processes for a moment, and these take turns faster than that.
@test "each read is recorded as that of its own process and parent" {
	policy '"files": { "write": ["."] }'
	confined -- python3 -IS -c 'import os, threading
def read_all(names):
    for name in names: open(name).close()
wait, start = os.pipe()
for _ in range(20):
    if os.fork() == 0:
        names = [f"by-{os.getpid()}-{os.getppid()}-{i}" for i in range(10)]
        for name in names: open(name, "w").close()
        os.close(start)
        os.read(wait, 1)
        reader = threading.Thread(target=read_all, args=[names[5:]])
        reader.start()
        read_all(names[:5])
        reader.join()
        os._exit(0)
os.close(start)
for _ in range(20): os.wait()'
	record_read
	run -0 jq -s 'map(select(.op == "read") | "/by-\(.pid)-\(.ppid)-" as $own | select(.target | contains($own))) | length' <<<"${RECORDS[*]}"
	((output == 200))
}

@test "a thread that rewrites a path, a symlink or a descriptor never reaches a denied file" {
	swap_prepare
	calls <<-EOF
		ok swap-path $SWAPS open/file shut/file
		ok swap-link $SWAPS open/file shut/file
		ok swap-link $SWAPS open shut /file
		ok swap-descriptor $SWAPS open/file shut/file
	EOF
	secret_is_untouched
}

@test "with the supervisor and the launcher killed at once, a survivor opens nothing" {
	swap_prepare
	launch --read "$BUILD" -- bash -c 'probe "swap-path 300000 open/file shut/file" "await go" \
		"ENOSYS read open/file" "ENOSYS read shut/file" "ENOSYS create new" "ENOSYS fork" "EBUSY listener" & wait'
	await_text "$OUT" swapping
	sandbox_find
	daemon_signal STOP
	kill -STOP "$LAUNCHER"
	kill -KILL "$SUPERVISOR" "$LAUNCHER"
	touch go
	await_text "$OUT" listener || true
	kill -CONT "$DAEMON"
	holds "$OUT" ' 0 leaked'
	holds "$OUT" 'EBUSY listener'
	lacks "$OUT" WRONG
	secret_is_untouched
	[[ ! -e new ]]
}

@test "callers that wait on FIFOs hold up nobody" {
	mkfifo fifo
	policy '"files": { "write": ["."] }'
	run -0 confined -- bash -c 'for i in {1..40}; do : <fifo & done; sleep 0.3; echo served >file; exec 3>fifo; wait'
	holds file served
}

@test "the supervisor's own /proc entries are shut, whatever the policy allows" {
	policy '"files": { "read": ["/proc"] }'
	# shellcheck disable=SC2016 # for the sandbox's shell
	run -0 confined -- bash -c 'probe "ok read /proc/$$/environ" "EACCES read /proc/$PPID/"{environ,mem,fd/0,fd,status} \
		"EACCES read /proc/$PPID/task/$PPID/maps" "EPERM signal $PPID 0" "EPERM trace $PPID" "EPERM peek $PPID"'
}

@test "in /tmp a sandbox reaches only what it made, and that is gone afterwards" {
	host=$(mktemp -d /tmp/cordon-test.XXXXXX)
	plant "$host/file"
	calls <<-EOF
		ENOENT read $host/file
		ENOENT write $host/file
		ENOENT unlink $host/file
		ENOENT chmod $host 0777
		ENOENT rename $host $host.taken
		ENOENT link $host/file $host.taken
		EACCES create $host/new
		ok mkdir $host.own
		ok create $host.own/file
		EACCES rename $host.own/file $host/file
		ok rename $host.own $host.moved
		ok read $host.moved/file
	EOF
	[[ $(echo "$host"* "$host"/*) == "$host $host/file" ]]
	rm -r "$host"
}

@test "a file that the host deletes from /tmp stays out of reach, and the sandbox's own stays in reach" {
	host=$(mktemp /tmp/cordon-test.XXXXXX)
	launch -- python3 -uc "if True:
		import os, tempfile, time
		held = os.open('$host', os.O_PATH)
		for own in tempfile.TemporaryFile(dir='/tmp'), open('$host.own', 'w'):
			os.path.exists('$host.own') and os.unlink('$host.own')
			open(f'/dev/fd/{own.fileno()}')
		print('holding')
		while os.path.exists('$host'): time.sleep(0.01)
		open('$host', 'w')
		open(f'/dev/fd/{held}')"
	await_text "$OUT" holding
	rm "$host"
	ends_with 1
	holds "$OUT" "No such file or directory: '/dev/fd/3'"
}

@test "System V objects are the sandbox's own, and end with it" {
	id=$(ipcmk -M 4096)
	key=$(ipcs -m | awk -v id="${id##* }" '$2 == id { print $1 }')
	calls <<-EOF
		ENOENT shm-attach $key
		EPERM|EEXIST shm-create $key
		ok shm-create $((key ^ 1))
		ok shm-attach $((key ^ 1))
	EOF
	calls_outside <<<"ok shm-attach $key"$'\n'"ENOENT shm-attach $((key ^ 1))"
	ipcrm -M "$key"
}

@test "io_uring, a new listener and a nested Landlock are refused" {
	calls <<-EOF
		ENOSYS uring-read /etc/passwd
		EBUSY listener
		EOPNOTSUPP landlock
	EOF
}

@test "a program that makes itself undumpable still opens files" {
	calls <<<$'ok undumpable\nok read /etc/hosts'
}

@test "a shell whose children keep exiting loses no fork or open to their signals" {
	policy '"files": { "write": ["."] }'
	# shellcheck disable=SC2016 # for the sandbox's shell
	run -0 confined -- dash -ec 'i=0; while [ $((i += 1)) -lt 1500 ]; do : & : >file; done; wait'
	[[ -z $output ]]
}

@test "a signal to the whole group reaches the sandbox's members alone" {
	run -0 confined -- bash -c 'sleep 100 & trap "echo caught" TERM; sleep 0.1; kill 0; wait $!; echo $?'
	[[ $output == *caught*143* ]]
}

@test "racing forks cannot pass the process limit, and short commands never reach it" {
	policy '"resources": { "processes": 12 }'
	run -0 confined -- bash --norc -c 'for i in {1..100}; do /bin/true; done'
	[[ -z $output ]]
	launch --read "$BUILD" -- probe fork-bomb "await $NAME"
	eventually recorded op=fork >/dev/null
	(($(pgrep -cf "^probe fork-bomb await $NAME") == 12))
}

@test "a grant that Landlock would still refuse is refused by name, and so is such a program" {
	mkdir tools
	cp /bin/true tools
	policy '"exec": { "deny": ["/usr/bin/false"] }'
	launch_calls --read "$BUILD" <<-EOF
		ok     await go
		ok     read tools/true
		EACCES become tools/true
	EOF
	run -1 cordon allow "$NAME" exec tools/true
	[[ $output == *Landlock* ]]
	cordon allow "$NAME" exec /usr/bin/false --force
	cordon allow "$NAME" read tools
	: >go
	ends_with 0
	recorded op=exec rule=landlock 'fix=*start the sandbox again'
}

@test "git's config is written if it is harmless, and a refusal names the key" {
	git init -q --template= .
	POLICY=coding
	run -0 confined --mode kill -- dash -ec 'git config user.name Ana; git init -q --template= --separate-git-dir=other.git sub
		git config core.fsmonitor ./x && exit 1
		echo "gitdir: ../planted" >pointer; cp pointer sub/.git && exit 2; git -C sub status'
	holds .git/config Ana
	lacks .git/config fsmonitor
	lacks sub/.git planted
	recorded op=write verdict=deny 'fix=*core.fsmonitor*'
}
