#!/usr/bin/env bats
# Honest work survives: ordinary tools under `coding` in kill mode, as a user with a lived-in home folder, in
# a repository that has a .env.

load ../lib/sandbox

setup_file() {
	daemon_start
	user_add
	cd /home/agent || return
	plant .ssh/{id_ed25519,config} .aws/credentials .bash_history .python_history .node_repl_history \
		.cache/pip/entry .npm/_logs/old .config/gh/hosts.yml .config/git/ignore .local/share/notes Documents/tax
	printf '[user]\n\tname = Agent\n\temail = agent@example.com\n[init]\n\tdefaultBranch = main\n' >.gitconfig
	echo '//registry.example.com/:_authToken=secret' >.npmrc
	echo 'machine example.com password secret' >.netrc
	echo 'set bell-style none' >.inputrc
	echo silent >.curlrc
	echo '{}' >package.json
	cp /etc/skel/.{bashrc,profile,bash_logout} .

	plant template/src/notes.txt template/.env
	echo .env >template/.gitignore
	git -C template init -q -b main
	git -C template add .
	git -C template -c user.name=Agent -c user.email=agent@example.com commit -qm First
	chown -R agent: .
}

setup() {
	sandbox_setup
	WORK=/home/agent/$NAME
	cp -a /home/agent/template "$WORK"
	cd "$WORK" || return
	policy '"extends": ["coding"]' '"mode": "kill"' '"user": "agent"'
}

# works <<<SCRIPT
works() {
	local script
	IFS= read -r -d '' script || true
	run -0 --separate-stderr confined -- bash -ec "$script" </dev/null
}

as_agent() {
	HOME=/home/agent setpriv --reuid 1500 --regid 1500 --clear-groups "$@"
}

# Starts COMMAND on a new terminal, whose keyboard is `press` and whose screen is $OUT.
terminal_start() {
	mkfifo "$BATS_TEST_TMPDIR/keys"
	exec {keys}<>"$BATS_TEST_TMPDIR/keys"
	: >"$OUT"
	TERM=xterm script -qec "tty >$BATS_TEST_TMPDIR/tty; exec env --default-signal $1" /dev/null <&"$keys" >>"$OUT" 3>&- &
	LAUNCHER=$!
}

# press KEYS TEXT: types, then waits for the text to appear anew.
press() {
	: >"$OUT"
	printf %s "$1" >&"$keys"
	await_text "$OUT" "$2"
}

@test "the secrets are out of reach, and reaching for one kills" {
	run -137 confined -- probe 'ok read src/notes.txt' 'EACCES read .env' 'read /home/agent/.ssh/id_ed25519'
	[[ $output == *'EACCES read .env'* ]]
	run -137 confined -- probe 'create .git/hooks/post-commit'
	[[ ! -e .git/hooks/post-commit ]]
}

@test "with no policy named, the preset is coding" {
	run -0 cordon run --user agent -- probe 'ok create new' 'EACCES read .env' 'EACCES write /home/agent/.bashrc'
}

@test "grep -r and ps" {
	works <<-'EOF'
		grep -r content . || true
		ps -e
		ps aux
	EOF
	[[ $output == *src/notes.txt:content* && $output != *.env:content* && $output == *'ps aux'* ]]
}

@test "git add, commit, clone, init and worktree" {
	works <<-'EOF'
		echo more >>src/notes.txt
		git add .
		git commit -qm Second
		git clone -q . "$TMPDIR/copy"
		git clone -q . vendor
		git init -q fresh
		git worktree add -q tree
		cd tree
		echo new >file
		git add .
		git commit -qm Third
		git log --format=%s
	EOF
	[[ ${lines[*]} == 'Third Second First' && -e vendor/src/notes.txt && -d fresh/.git/hooks ]]
}

@test "git add . works in a worktree and with linked hooks, and leaves no stray file" {
	as_agent sh -ec 'git worktree add -q "$0-tree"; mv .git/hooks hooks; ln -s ../hooks .git/hooks' "$WORK"
	for folder in "$WORK" "$WORK-tree"; do
		cd "$folder"
		works <<<'echo new >added; git add .; git commit -qm Added; git status --porcelain; git ls-files ":!hooks"'
		[[ ${lines[*]} == '.gitignore added src/notes.txt' ]]
		run -137 confined -- probe "create $WORK/hooks/pre-commit"
	done
}

@test "a C build with make and gcc, and tar" {
	printf '#include <stdio.h>\nint main(void) { return puts("built") < 0; }\n' >hello.c
	works <<-'EOF'
		make -s hello CC=gcc
		tar czf "$TMPDIR/all.tgz" hello src
		mkdir out
		tar xzf "$TMPDIR/all.tgz" -C out
		out/hello
	EOF
	[[ $output == built && -e out/src/notes.txt ]]
}

@test "Python with venv, subprocess, multiprocessing and sqlite3" {
	cat >job.py <<-'EOF'
		import mimetypes, multiprocessing, sqlite3, subprocess, tempfile
		with multiprocessing.Pool(2) as pool:
		    total = sum(pool.map(abs, [-1, -2, -3]))
		with sqlite3.connect("data.db") as db, tempfile.TemporaryFile():
		    db.execute("pragma journal_mode=wal")
		    db.execute("create table t as select ?", [total])
		    print(db.execute("select * from t").fetchone()[0], mimetypes.guess_type("a.html")[0])
		print(subprocess.check_output(["echo", "child"], text=True))
	EOF
	works <<<'python3 -m venv --without-pip .venv; .venv/bin/python job.py'
	[[ ${lines[*]} == '6 text/html child' ]]
}

@test "Node with child_process and a loopback server" {
	cat >job.js <<-'EOF'
		const http = require("http");
		const child = require("child_process").execSync("echo child").toString();
		const server = http.createServer((request, reply) => reply.end(child)).listen(0, () =>
			http.get({ host: "localhost", port: server.address().port, agent: false }, (reply) =>
				reply.on("data", (data) => (console.log(`${data}`, require("os").cpus().length > 0), server.close()))));
	EOF
	works <<<'node job.js'
	[[ ${lines[*]} == 'child  true' ]]
}

@test "npm install of a local tarball" {
	mkdir package
	echo '{"name": "greeting", "version": "1.0.0"}' >package/package.json
	echo 'module.exports = "hello";' >package/index.js
	tar czf greeting.tgz package
	echo '{}' | as_agent tee package.json
	works <<<'npm install ./greeting.tgz'
	holds node_modules/greeting/index.js hello
}

@test "with ten processes Node starts, and a shell loop runs 500 commands" {
	policy '"extends": ["coding"]' '"mode": "kill"' '"user": "agent"' '"resources": {"processes": 10}'
	works <<<'node -p 6*7; for ((i = 0; i < 500; i++)); do /bin/true; done; echo $i'
	[[ ${lines[*]} == '42 500' ]]
	not_recorded rule=resources.processes
}

@test "git's pager, file and wget" {
	terminal_start "cordon run --name $NAME --policy $POLICY -- env LESS=R git log"
	await_text "$OUT" END
	press q ''
	ends_with 0
	works <<<'file src/notes.txt; wget -q --tries 1 http://127.0.0.1:9/ || echo $?'
	[[ ${lines[*]} == *'ASCII text 4' ]]
}

@test "an interactive bash, with Ctrl-C, Ctrl-Z and a window resize" {
	terminal_start "cordon run --name $NAME --policy $POLICY -- bash"
	await_text "$OUT" 'agent@guest'
	press $'probe "await /" pause\n' 'ok await'
	press $'\003' 'agent@guest'
	press $'probe "await /" pause\n' 'ok await'
	press $'\032' Stopped
	press $'kill -KILL %1; wait; trap "stty size" WINCH; echo $((6 * 7))\n' $'42\r'
	stty -F "$(<"$BATS_TEST_TMPDIR/tty")" rows 33 cols 99
	press $'\nstty size\n' '33 99'
	press $'exit 5\n' exit
	ends_with 5
}

@test "the user's own shell can suspend, resume and interrupt a sandbox" {
	terminal_start 'PS1=ready: bash --norc'
	await_text "$OUT" ready:
	press "cordon run --name $NAME --policy $POLICY -- sh -c 'echo \$((6 * 7)); exec sed s/ping/pong/'"$'\n' $'42\r'
	sandbox_find
	press $'\032' Stopped
	eventually holds "/proc/${PIDS[0]}/stat" ') T '
	press $'fg\n' 'cordon run'
	press $'ping\n' pong
	press $'\003' ready:
	press $'echo status $?\n' 'status 130'
}
