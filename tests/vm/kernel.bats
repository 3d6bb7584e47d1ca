#!/usr/bin/env bats
# How the programs fit this kernel, and what happens on one that has changed under them.

load ../lib/sandbox

ROOT=$BATS_TEST_DIRNAME/../..
BTF=/sys/kernel/btf/vmlinux
STACK_MAX=384

setup_file() { :; }

teardown() {
	sandbox_teardown
	if holds /proc/self/mounts " $BTF "; then
		unload
		umount $BTF
	fi
}

unload() {
	! daemon_is_running || { cordon daemon --unload && eventually has_ended "$DAEMON"; }
}

# Shows the loader and libbpf a kernel in which these members have other names.
members_hide() {
	unload
	inspect hide "$BATS_TEST_TMPDIR/btf" "$@"
	mount --bind "$BATS_TEST_TMPDIR/btf" $BTF
}

verdicts_hold() {
	plant open/file shut/file
	calls --write open <<-EOF
		ok     write open/file
		ok     times open/file
		EACCES read shut/file
		EACCES times shut/file
		EPERM  connect 192.0.2.2:80
	EOF
}

@test "every LSM hook of this kernel is used, or is listed as not needed" {
	run -0 inspect hooks
	((${#lines[@]} > 200))
	sed -n 's/^SEC("lsm\/\(.*\)")$/\1/p' "$ROOT"/bpf/*/*.c | sort -u >used
	grep -v '^#' "$ROOT/bpf/unused-hooks.txt" | xargs -n 1000 printf '%s\n' | sort >unused
	run -1 grep -vxF -f used -f unused <<<"$output"
	run -1 grep -xF -f used unused
}

@test "no chain of calls takes more than three quarters of the stack" {
	local name stack count milliseconds deepest=0 largest=0 total=0
	run -0 inspect verify
	((${#lines[@]} > 50))
	while read -r name stack count milliseconds; do
		((stack <= STACK_MAX)) || fail "$name takes $stack bytes"
		deepest=$((stack > deepest ? stack : deepest)) largest=$((count > largest ? count : largest))
		total=$((total + count))
	done <<<"$output"
	echo "# Linux $(uname -r): ${#lines[@]} programs, at most $deepest bytes of stack; the verifier took" \
		"$total instructions, and $largest for the largest" >&3
}

@test "this kernel lacks no feature, but loses the folder cache, and only that, if it hides its addresses" {
	local before
	daemon_start
	run -1 compgen -G '/sys/fs/bpf/cordon/*/lacks-*'
	before=$(sysctl -n kernel.kptr_restrict)
	unload
	sysctl -q kernel.kptr_restrict=2
	run daemon_start
	sysctl -q kernel.kptr_restrict="$before"
	verdicts_hold
	run -0 readlink /sys/fs/bpf/cordon/*/lacks-*
	unload
	[[ $output == 'rename_lock in /proc/kallsyms' ]]
}

@test "without a member that every sandbox needs, nothing runs, and the error names it" {
	members_hide mount.mnt_mountpoint
	run -125 confined --write . -- probe 'create ran'
	[[ $output == *'has no mount.mnt_mountpoint'* && ! -e ran ]]
}

@test "without every member that a feature needs, only those features are refused, by name" {
	local optional
	mapfile -t optional < <(awk '/^struct .* \{$/ { holder = $2; sub(/___.*/, "", holder) }
		/ FOR(_ANY)?\(/ && !/^#|^ \*/ { sub(/(\[[0-9]*\])? FOR.*/, ""); sub(/.*[ *]/, ""); print holder "." $0 }' "$ROOT/vmlinux.h")
	((${#optional[@]} > 30))
	members_hide "${optional[@]}"
	verdicts_hold
	recorded op=read "target=$WORK/shut/file" verdict=deny
	run -137 confined --mode kill -- probe 'read shut/file' pause

	policy '"resources": {"disk": "1MB"}'
	run -125 confined -- probe 'await /'
	[[ $output == *'this kernel has no '*', so resources.disk'* ]]
	policy '"resources": {"processes": 5}'
	run -125 confined -- probe 'await /'
	[[ $output == *'this kernel has no signal_struct.'*', so resources.processes'* ]]
	run -0 cordon doctor
	[[ $output == *'warn  features'*signal_struct.*mm_struct.exe_file* ]]
}

@test "this kernel has every feature" {
	run -0 cordon doctor
	[[ $output == *'ok    features'* ]]
}

@test "file_setattr obeys the policy, where the kernel has it" {
	plant {rw,ro}/file
	[[ $(probe 'file-setattr rw/file') != ENOSYS* ]] || skip 'the call came with Linux 6.17'
	calls --write rw --read ro <<-EOF
		EACCES file-setattr ro/file
		ok     file-setattr rw/file
	EOF
	recorded op=ioctl "target=$WORK/ro/file" verdict=deny
	[[ $(lsattr ro/file) != *d*' '* && $(lsattr rw/file) == *d*' '* ]]
}
