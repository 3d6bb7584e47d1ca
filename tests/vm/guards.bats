#!/usr/bin/env bats
# What no policy allows, even to uid 0. Every sandbox here may write everything, and most only audit.

load ../lib/sandbox

setup() {
	sandbox_setup
	policy '"mode": "audit"' '"files": {"write": ["/"]}' '"network": {"unix": ["/"]}'
}

# Like a sandbox's process in all but the sandbox.
powerless() {
	setpriv --bounding-set=-all --inh-caps=-all "$@"
}

# Starts a process outside, as $OUTSIDER, that ordinary permissions leave open to the sandbox.
outsider_start() {
	setpriv --bounding-set=-all --inh-caps=-all probe 'await /' pause >outsider 3>&- &
	OUTSIDER=$!
	await_text outsider ok
}

# refused_only_inside ERRNOS <<<STEPS
refused_only_inside() {
	local steps
	mapfile -t steps
	run -0 confined -- probe "${steps[@]/#/$1 }"
	run -0 powerless probe "${steps[@]/#/ok }"
}

@test "a process cannot leave its cgroup, or lift its limits" {
	local spare=/sys/fs/cgroup/$NAME
	mkdir "$spare"
	refused_only_inside 'EACCES|EPERM' <<-EOF
		fork-into $spare
		mkdir $spare/sub
		open-to-write $spare/cgroup.freeze
		write /sys/fs/cgroup/cgroup.procs 0
	EOF
	rmdir "$spare/sub" "$spare"
	run -0 confined -- sh -c 'own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
		exec probe "ok read $own/pids.max" "EACCES write $own/pids.max max" "EACCES mkdir $own/sub"'
}

@test "a process outside cannot be signalled, traced, read or limited" {
	outsider_start
	refused_only_inside 'EPERM|EACCES' <<-EOF
		signal $OUTSIDER 18
		peek $OUTSIDER
		read /proc/$OUTSIDER/mem
		read /proc/$OUTSIDER/environ
		read /proc/$OUTSIDER/fd/1
		read /proc/$OUTSIDER/root/etc/passwd
		take-descriptor $OUTSIDER
		open-to-write /proc/$OUTSIDER/oom_score_adj
		prlimit $OUTSIDER
		renice $OUTSIDER
		trace $OUTSIDER
	EOF
	recorded op=signal rule=guard
	recorded op=trace rule=guard
}

@test "a sandbox may signal and trace its own, and signalling all spares the rest" {
	outsider_start
	calls --mode kill <<-EOF
		ok trace-child
		ok children 1
		ok signal -1 9
	EOF
	run ! has_ended "$OUTSIDER"
	daemon_is_running
}

@test "one sandbox cannot signal or read another" {
	launch_calls <<<'ok await go'
	sandbox_find
	NAME=$NAME-b calls <<-EOF
		EPERM signal ${PIDS[0]} 9
		EPERM peek ${PIDS[0]}
	EOF
	: >go
	ends_with 0
}

@test "the host's shared memory and keys are out of reach" {
	probe "ok shm-create ${NAME##*-}" "ok key-add $NAME"
	refused_only_inside 'ENOENT|EPERM|EACCES|ENOKEY' <<-EOF
		shm-attach ${NAME##*-}
		key-find $NAME
	EOF
	calls <<<'ok shm-create 1234'
	calls_outside <<<'ENOENT shm-attach 1234'
}

@test "a sandbox cannot type into its terminal" {
	[[ ! -e /proc/sys/dev/tty/legacy_tiocsti ]] || echo 1 >/proc/sys/dev/tty/legacy_tiocsti
	run -0 script -qec "cordon run --name $NAME --policy $POLICY -- probe 'ok window-size' 'EPERM type' &&
		setpriv --bounding-set=-all probe 'ok type'" /dev/null
	recorded op=terminal rule=guard verdict=deny
}

@test "a sandbox cannot open another terminal" {
	script -qc 'tty >other; exec probe pause' /dev/null >/dev/null 3>&- &
	await_text other /dev/pts/
	refused_only_inside EACCES <<<"open-to-write $(<other)"
}

@test "a sandbox cannot mount, change its root, or load BPF or modules" {
	local steps=('mount .' 'clone-mount .' chroot bpf perf user-namespace)
	run -0 confined -- probe "${steps[@]/#/EPERM|EACCES }" 'EPERM module'
	run -0 probe 'ENOEXEC module' "${steps[@]/#/ok }"
	recorded op=namespace rule=guard quiet=true
}

@test "disks and the kernel's settings stay shut" {
	refused_only_inside EACCES <<-EOF
		read /dev/vda
		open-to-write /proc/sys/kernel/core_pattern
		open-to-write /proc/sysrq-trigger
		open-to-write /sys/kernel/mm/transparent_hugepage/enabled
		chmod /dev/null 0666
	EOF
}

@test "cordon's pins, socket, keys and record cannot be touched" {
	local pin key record
	pin=$(find "$PINS" -type f -print -quit)
	key=$(find /var/lib/cordon/keys -type f -print -quit)
	record=$(find /var/lib/cordon/audit -type f -print -quit)
	[[ -n $pin && -n $key && -n $record ]]
	local steps=("unlink $pin" "rename $PINS $PINS-aside" "read $key" "unlink $key" "read $record"
		"write $record" "truncate $record" "unlink $record" "chmod $record 0666" "times $record"
		"link $record /var/lib/stolen" 'create /var/lib/cordon/audit/planted' 'rename /var/lib/cordon /var/lib/aside'
		'connect /run/cordon/control' 'unlink /run/cordon/control' 'write /run/cordon/daemon.lock')
	run -0 confined -- probe "${steps[@]/#/EACCES|EPERM|EBUSY }" "ok create /var/lib/$NAME"
	[[ -e $pin && -e $key && -s $record && -S /run/cordon/control ]]
	run -0 cordon ps
}
