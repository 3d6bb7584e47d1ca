# shellcheck shell=bash
# For tests of what cordon did not start. Each test gets a cgroup of its own, $PEN, which is /$NAME.
# shellcheck disable=SC2034,SC2154 # the tests read these variables, and sandbox.bash sets others

load ../lib/sandbox

setup() {
	sandbox_setup
	PEN=/sys/fs/cgroup/$NAME
	mkdir "$PEN"
}

teardown() {
	if [[ -e $PEN ]]; then
		echo 1 >"$PEN/cgroup.kill"
		eventually holds "$PEN/cgroup.events" 'populated 0'
		find "$PEN" -depth -type d -delete
	fi
	sandbox_teardown
}

# inside CGROUP COMMAND...: becomes the command, in that cgroup. Call it in a subshell.
inside() {
	echo 0 >"$1/cgroup.procs"
	exec "${@:2}"
}

# resident [COMMAND...] <<<STEPS: starts the probe in $PEN, unguarded. Its pid is $RESIDENT, its output in $OUT.
resident() {
	local steps
	mapfile -t steps
	: >"$OUT"
	inside "$PEN" "${@:-probe}" 'await /' "${steps[@]}" >>"$OUT" 2>&1 3>&- &
	RESIDENT=$!
	await_text "$OUT" 'ok await /'
}

# attach OPTION...: attaches $POLICY as $NAME.
attach() {
	cordon attach --name "$NAME" --policy "$POLICY" "$@"
}

# is_set FILE VALUE
is_set() {
	local value
	read -r value <"$1"
	[[ $value == "$2" ]] || fail "$1 is $value, not $2"
}

is_unlisted() {
	local list
	list=$(cordon ps --json) && [[ $list != *"\"$1\""* ]]
}
