#!/usr/bin/env bats
# Rules by host name: what is looked up, what an answer opens, and what never leaves.

load ../lib/sandbox
load ../lib/names

setup_file() {
	local i options=()
	for i in {1..200}; do options+=("--host-record=large.example.com,198.51.100.$i"); done
	daemon_start
	names_up "${options[@]}" --host-record=large.example.com,192.0.2.5 --host-record=db.corp.example,192.0.2.3 \
		--host-record=loop.example.com,127.0.0.1,::1 --host-record=self.example.com,192.0.2.1,2001:db8::1 \
		--host-record=mapped.example.com,::ffff:127.0.0.1 --host-record=link.example.com,169.254.7.7 \
		--synth-domain=many.example,198.18.0.0,198.18.255.255,n* --server=/slow.example/192.0.2.5#5353 \
		--dns-forward-max=1000
	ip -netns far address add 169.254.7.7/32 dev far
	ip route add 169.254.7.7/32 dev near
	SERVED=$NAMES/echo.log
	far_start echo probe "serve $(echo 192.0.2.{2,3,4,5}:{80,81} '[2001:db8::'{2,3}']:80' 169.254.7.7:80 192.0.2.5:5353)"
	await_text "$SERVED" serving
	export SERVED
}

teardown_file() {
	names_down
}

teardown() {
	resolv_conf
	sandbox_teardown
}

# Sets RESOLVER to its pid.
resolver_find() {
	daemon_is_running
	RESOLVER=$(pgrep -P "$DAEMON" -f '^cordon resolver')
}

@test "an answer opens its addresses, on the rule's ports, for that sandbox alone" {
	policy '"network": {"allow": ["https://API.Example.com./", "api.example.com:80"]}'
	launch_calls <<-EOF
		EPERM connect 192.0.2.2:80 leak
		ok    resolve aPi.example.COM.
		ok    echo 192.0.2.2:80
		ok    echo 192.0.2.3:80
		EPERM connect [2001:db8::2]:80 leak
		ok    resolve api.example.com 28
		ok    echo [2001:db8::2]:80
		ok    echo [2001:db8::3]:80
		EPERM connect 192.0.2.2:81 leak
		EPERM connect 192.0.2.4:80 leak
		ok    await /usr
		ok    await $WORK/go
	EOF
	await_text "$OUT" 'await /usr'
	NAME=$NAME-b calls <<<'EPERM connect 192.0.2.2:80 leak'
	plant go
	ends_with 0
	lacks "$SERVED" leak
	recorded op=resolve target=api.example.com verdict=allow exe=*/probe 'rule=network.allow *'
	[[ $RECORD == *'"addresses":["192.0.2.'[23]'","192.0.2.'[23]'"]'* ]]
	recorded op=connect target=192.0.2.3:80 host=api.example.com verdict=allow
	recorded op=connect target=192.0.2.2:81 host=api.example.com verdict=deny
	[[ $RECORD == *'add \"api.example.com:81\" to network.allow'* ]]
}
