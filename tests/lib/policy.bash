# For tests of `check` and `explain`: each runs in a project's folder inside a home of its own.

policy_setup() {
	HOME=$(realpath "$BATS_TEST_TMPDIR")/home
	export HOME
	unset SUDO_UID
	mkdir -p "$HOME/project"
	cd "$HOME/project" || return
}

policy() {
	printf '%s\n' "$1" >p.json
}

# verdict WANTED ACCESS TARGET...: WANTED is allow, deny, quiet, kill or audit. $POLICY replaces p.json.
verdict() {
	local wanted=${1/quiet/deny (quiet)} access=$2 target answer code

	for target in "${@:3}"; do
		code=0
		answer=$(cordon explain --policy "${POLICY:-p.json}" "$access" "$target") || code=$?
		if [[ $answer != "$wanted: "* || $code != "$([[ $1 == allow ]] && echo 0 || echo 1)" ]]; then
			echo "wanted $1 for $access $target, but got (status $code) $answer"
			return 1
		fi
	done
}

# refused POLICY TEXT: `check` fails, and its message holds TEXT.
refused() {
	policy "$1"
	check_says 1 "$2"
}

# warned POLICY TEXT: `check` passes, with a warning that holds TEXT.
warned() {
	policy "$1"
	check_says 0 "$2"
}

check_says() {
	local message code=0

	message=$(cordon check "${POLICY:-p.json}" 2>&1 >/dev/null) || code=$?
	if [[ $code != "$1" || $message != *"$2"* ]]; then
		echo "wanted status $1 and '$2', but got status $code and '$message'"
		return 1
	fi
}
