# shellcheck shell=bash
# A DNS server, and servers that it names, in the network namespace "far" of lib/sandbox.bash. Call names_up
# from setup_file and names_down from teardown_file.
#
#   api.example.com     192.0.2.2, 192.0.2.3, 2001:db8::2, 2001:db8::3
#   www.example.com     an alias of edge.example.net, which is an alias of api.example.com
#   db.internal         192.0.2.2
#   docs.example.com    192.0.2.4
#   *.example.org       192.0.2.4
#   evil.example        192.0.2.5, with every name beneath it

NAMES=/run/names
DNS_LOG=$NAMES/dns.log
CERTIFICATE=$NAMES/certificate.pem
CERTIFICATE_KEY=$NAMES/key.pem

# names_up [DNSMASQ-OPTION...]
names_up() {
	network_up
	ip -netns far -batch - <<-EOF
		link set lo up
		address add 192.0.2.4/24 dev far
		address add 192.0.2.5/24 dev far
		address add 2001:db8::3/64 dev far nodad
	EOF
	mkdir -p "$NAMES"
	cp /etc/resolv.conf "$NAMES/resolv.conf"
	dns_serve far 192.0.2.2 "$DNS_LOG" \
		--host-record=api.example.com,192.0.2.2,2001:db8::2 --host-record=api.example.com,192.0.2.3,2001:db8::3 \
		--cname=www.example.com,edge.example.net --cname=edge.example.net,api.example.com \
		--host-record=db.internal,192.0.2.2 --host-record=docs.example.com,192.0.2.4 \
		--address=/example.org/192.0.2.4 --address=/evil.example/192.0.2.5 "$@"
	resolv_conf
}

names_down() {
	local file pid
	for file in "$NAMES"/*.pid; do
		read -r pid <"$file"
		kill "$pid" 2>/dev/null || true
		eventually has_ended "$pid"
	done
	cat "$NAMES/resolv.conf" >/etc/resolv.conf
	rm -r "$NAMES"
	network_down
}

# resolv_conf [LINE...]: gives the guest these lines, and then the DNS server in "far".
resolv_conf() {
	printf '%s\n' "$@" 'options timeout:15' 'nameserver 192.0.2.2' >/etc/resolv.conf
}

# dns_serve far|env ADDRESS LOG [DNSMASQ-OPTION...]: a server that forwards nothing, until names_down.
dns_serve() {
	"$1" /usr/sbin/dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --local=/#/ --user=root --bind-interfaces \
		--listen-address="$2" --pid-file="$NAMES/dns-$2.pid" --log-queries --log-facility="$3" "${@:4}" 3>&-
}

# never_asked TEXT: no query that the server has had holds it.
never_asked() {
	local mark=mark-$BASHPID-$RANDOM.example.org
	probe "ok ask 192.0.2.2:53 $mark" >/dev/null
	await_text "$DNS_LOG" "$mark"
	lacks "$DNS_LOG" "$1"
}

# far_start NAME COMMAND...: runs it in "far" until names_down, with its output in $NAMES/NAME.log.
far_start() {
	nsenter --net=/run/netns/far "${@:2}" >"$NAMES/$1.log" 2>&1 3>&- &
	echo $! >"$NAMES/$1.pid"
}

# Makes $CERTIFICATE, which is its own authority, for api, www and docs.example.com.
certificate_make() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=api.example.com \
		-addext subjectAltName=DNS:api.example.com,DNS:www.example.com,DNS:docs.example.com \
		-keyout "$CERTIFICATE_KEY" -out "$CERTIFICATE" 2>/dev/null
}

# web_serve FOLDER: serves it on every address of "far", on port 80 and with TLS on 443. $NAMES/web.log lists
# the requests.
web_serve() {
	certificate_make
	far_start web /usr/bin/python3 -uc '
import functools, http.server, socket, ssl, sys, threading

class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6
    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sys.argv[1])
plain, secure = Server(("::", 80), handler), Server(("::", 443), handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*sys.argv[2:])
secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=plain.serve_forever).start()
print("serving")
secure.serve_forever()' "$1" "$CERTIFICATE" "$CERTIFICATE_KEY"
	await_text "$NAMES/web.log" serving
}
