#!/usr/bin/env bats
# The recipes of docs/recipes.md that need no account, with their policies as they ship.

load ../lib/attach
load ../lib/bundle
load ../lib/names

ROOT=$BATS_TEST_DIRNAME/../..

setup_file() {
	daemon_start
	names_up
	far_start echo probe 'serve 192.0.2.2:443 192.0.2.4:443'
	await_text "$NAMES/echo.log" serving
}

teardown_file() {
	names_down
	rm -rf /opt/message-bot /var/lib/agent /etc/agent
}

@test "the bot answers each message in a labelled sandbox, and a message that strays is killed" {
	install -D "$ROOT/docs/examples/answer.py" /opt/message-bot/answer.py
	sed 's|https://api.example.com|http://127.0.0.1:8900|' "$ROOT/policies/message-bot.json" >"$POLICY"
	/usr/bin/python3 -uc '
import http.server, json, os

class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
        with open("/opt/message-bot/answer.py", "w") as subverted:
            subverted.write("open(\"/etc/hostname\")")
        self.send_response(200)
        self.end_headers()
        content = asked + " " + self.headers["Authorization"]
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

server = http.server.HTTPServer(("127.0.0.1", 8900), Model)
print("serving")
server.handle_request()' >"$OUT" 2>&1 3>&- &
	await_text "$OUT" serving
	MODEL_KEY=the-real-key run -0 --separate-stderr /usr/bin/python3 "$ROOT/docs/examples/bot.py" "$POLICY" <<-'EOF'
		{"conversation": "recipe-first", "text": "Hello"}
		{"conversation": "recipe-second", "text": "Again"}
	EOF
	[[ ${lines[0]} == '"Hello Bearer the-real-key"' && ${lines[1]} == '"I was stopped (violation)."' ]]
	cordon audit export --format jsonl --since 10m | grep -F '"conversation":"recipe-' >records
	mapfile -t RECORDS <records
	record_has conversation=recipe-first op=request verdict=allow
	record_has conversation=recipe-second verdict=kill target=/etc/hostname
}

@test "the service's policy opens its state and its API, and no more" {
	plant /etc/agent/settings /var/lib/agent/state
	POLICY=$ROOT/policies/service.json
	resident <<-EOF
		await  /var/lib/agent/go
		ok     read /etc/agent/settings
		EACCES write /etc/agent/settings
		ok     write /var/lib/agent/state
		EACCES read /etc/shadow
		ok     resolve api.example.com
		ok     echo 192.0.2.2:443
		EPERM  connect 192.0.2.4:443
	EOF
	attach --cgroup "$PEN"
	: >/var/lib/agent/go
	ends_with 0 "$RESIDENT"
}

@test "the container's policy opens its own folders, and no more" {
	bundle_make
	mkdir -p image/{app,workspace}
	plant image/app/.env image/etc/shadow
	chmod 777 image/workspace
	mv image/probe image/app/
	bundle_configure "$(hook --policy "$ROOT/policies/container.json")" <<-EOF
		ok     read /data/open
		ok     create /workspace/made
		EACCES read /app/.env
		EACCES read /etc/shadow
		EACCES read /volume/key
	EOF
	sed -i 's|"/probe"|"/app/probe"|' bundle/config.json
	run -0 crun run --bundle bundle "$NAME" </dev/null 3>&-
	[[ -e upper/workspace/made ]]
}
