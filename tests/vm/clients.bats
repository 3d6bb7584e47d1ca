#!/usr/bin/env bats
# Real clients reach real servers by name, in kill mode, with no proxy variables.

load ../lib/sandbox
load ../lib/names

SITE=/scratch/clients-site

setup_file() {
	daemon_start
	names_up
	mkdir "$SITE"
	echo welcome >"$SITE/page"
	git init -q -b main "$SITE/project"
	git -C "$SITE/project" -c user.name=Agent -c user.email=agent@example.com commit -q --allow-empty -m First
	git -C "$SITE/project" update-server-info
	web_serve "$SITE"
}

teardown_file() {
	names_down
}

setup() {
	sandbox_setup
	cp "$CERTIFICATE" authority
	policy '"extends": ["coding"]' '"mode": "kill"' \
		'"network": {"allow": ["api.example.com:80", "*.example.com:443", "db.internal:5432"], "listen": [3000]}'
}

# prints TEXT COMMAND...
prints() {
	run -0 --separate-stderr confined -- "${@:2}"
	[[ $output == "$1" ]]
}

@test "curl fetches over TLS, by IPv4 and IPv6, and tail shows the name" {
	prints $'welcome\nwelcome' curl -sS -4 --cacert authority https://api.example.com/page \
		--next -6 --cacert authority https://www.example.com/page
	recorded op=connect 'target=192.0.2.[23]:443' host=api.example.com
	recorded op=connect 'target=\[2001:db8::[23]\]:443' host=www.example.com
	cordon tail --sandbox "$NAME" --since 10m >"$OUT" 3>&- &
	await_text "$OUT" '192.0.2.'
	eventually grep -q 'connect.*api\.example\.com' "$OUT"
}

@test "curl is killed for a name that is not allowed, which is one violation and never arrives" {
	run -137 confined -- curl -sS http://stolen.evil.example/page
	is_true '.violation.target == "stolen.evil.example" and .violation.exe == "/usr/bin/curl"'
	run -6 confined --mode deny -- curl -sS http://stolen.evil.example/page
	is_true '.denial_count == 1'
	never_asked stolen
}

@test "git clones over HTTP" {
	prints First bash -c 'git clone -q http://api.example.com/project/.git copy && git -C copy log --format=%s'
}

@test "Python's urllib fetches over TLS" {
	prints welcome /usr/bin/python3 -c 'import ssl, urllib.request as r
print(r.urlopen("https://api.example.com/page", context=ssl.create_default_context(cafile="authority")).read().decode())'
}

@test "Node's fetch works, and its dev server is reachable on a listed port" {
	launch -- node -e 'fetch("http://api.example.com/page").then(r => r.text()).then(text =>
		require("http").createServer((_, r) => r.end(text)).listen(3000, () => console.log("serving")))'
	PATIENCE_S=200 await_text "$OUT" serving
	run -0 curl -sS http://localhost:3000/ http://192.0.2.1:3000/
	[[ $output == $'welcome\nwelcome' ]]
	run -0 far curl -sS http://192.0.2.1:3000/
	[[ $output == welcome ]]
}

@test "a statically linked client fetches" {
	run ! ldd /bin/busybox
	prints welcome /bin/busybox wget -qO- http://api.example.com/page
}

@test "psql queries PostgreSQL" {
	local programs=(/usr/lib/postgresql/*/bin)
	tar xf "$BUILD/tests/database.tar"
	chown -R postgres data
	far_start postgres setpriv --reuid postgres --regid postgres --clear-groups \
		"${programs[0]}/postgres" -D data -h 192.0.2.2 -k '' -F
	await_text "$NAMES/postgres.log" 'ready to accept'
	prints 42 "${programs[0]}/psql" -h db.internal -U postgres -Atc 'select 6 * 7'
	recorded op=connect target=192.0.2.2:5432 host=db.internal verdict=allow
}
