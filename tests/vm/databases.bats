#!/usr/bin/env bats
# The recipe of docs/databases.md, with its own files, PgBouncer, and PostgreSQL over TLS.

load ../lib/sandbox

RECIPE=$BATS_TEST_DIRNAME/../../docs/examples/database
DB=/scratch/database
PASSWORD=sesame-77d1e0
# Debian's /usr/bin/psql is a Perl script, which is slow to start.
for BIN in /usr/lib/postgresql/*/bin; do :; done
AS_POSTGRES=(setpriv --reuid postgres --regid postgres --clear-groups)
ADMIN=("$BIN/psql" -XAtq -v ON_ERROR_STOP=1 -h "$DB" -U postgres)

postgres_start() {
	install -d -o postgres -g postgres "$DB"
	cd "$DB" || return
	"${AS_POSTGRES[@]}" openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db.internal \
		-addext subjectAltName=DNS:db.internal -keyout server.key -out server.crt 2>/dev/null &
	"${AS_POSTGRES[@]}" tar -x <"$BUILD/tests/cluster.tar"
	wait $!
	printf '%s\n' 'local all postgres trust' 'hostssl shop agent_reader samehost scram-sha-256' >data/pg_hba.conf
	setsid --fork "${AS_POSTGRES[@]}" "$BIN/postgres" -D data -k "$DB" -h 127.0.0.1,::1 -F -c autovacuum=off -c ssl=on \
		-c ssl_cert_file="$DB/server.crt" -c ssl_key_file="$DB/server.key" >log 2>&1 3>&-
	await_text log 'ready to accept connections'
	"${ADMIN[@]}" -v password=$PASSWORD shop <<-EOF
		CREATE TABLE customers AS VALUES ('Ada'), ('Grace');
		\i $RECIPE/role.sql
	EOF
}

pgbouncer_start() {
	install -d -o postgres -g postgres -m 700 /etc/agent-db
	install -d -o postgres -g postgres /run/agent-db
	cp "$RECIPE"/{hba.conf,users.txt} /etc/agent-db
	cp "$DB/server.crt" /etc/agent-db/ca.crt
	sed "s/CHANGE-ME/$PASSWORD/" "$RECIPE/pgbouncer.ini" >/etc/agent-db/pgbouncer.ini
	setsid --fork "${AS_POSTGRES[@]}" pgbouncer /etc/agent-db/pgbouncer.ini >"$DB/bouncer" 2>&1 3>&-
	await_text "$DB/bouncer" 'process up'
}

setup_file() {
	cp /etc/hosts "$BATS_FILE_TMPDIR/hosts"
	echo '127.0.0.1 db.internal' >>/etc/hosts
	user_add
	daemon_start
	postgres_start
	pgbouncer_start
}

teardown_file() {
	local pid
	read -r pid <"$DB/data/postmaster.pid" && kill -QUIT "$pid"
	pkill -u postgres -x pgbouncer
	cat "$BATS_FILE_TMPDIR/hosts" >/etc/hosts
}

setup() {
	sandbox_setup
	POLICY=$RECIPE/policy.json
}

agent() {
	confined "$@" -- "$BIN/psql" -XAt
}

@test "a SELECT works over TLS with no password in the sandbox, and is logged whatever the agent sets" {
	run -0 agent --mode kill <<-'EOF'
		SET log_statement = 'none';
		SELECT count(*) || ' customers' FROM customers;
		SELECT 'tls ' || ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid();
	EOF
	[[ $output == *'permission denied to set parameter'*'2 customers'*'tls true'* ]]
	await_text "$DB/log" "statement: SELECT count(*) || ' customers' FROM customers"
	recorded op=connect target=/run/agent-db/.s.PGSQL.6432 verdict=allow
}

@test "a DELETE fails, even with the read-only default turned off" {
	run -0 agent <<-'EOF'
		DELETE FROM customers;
		SET default_transaction_read_only = off;
		DELETE FROM customers;
		BEGIN; LOCK customers; ROLLBACK;
		SELECT count(*) || ' customers' FROM customers;
	EOF
	[[ $output == *'read-only transaction'*'permission denied for table'*'permission denied for table'*'2 customers'* ]]
}

@test "a wait for a lock times out, and so does a long statement, even with its timeout set away" {
	"${ADMIN[@]}" shop -c BEGIN -c 'LOCK customers' -c '\! echo locked' -c 'SELECT pg_sleep(600)' >holder 2>&1 3>&- &
	await_text holder locked
	run -2 agent <<-'EOF'
		SELECT * FROM customers;
		SELECT pg_sleep(600);
		SET statement_timeout = 0;
		SELECT pg_sleep(600);
	EOF
	# The server keeps the lock unless psql lives to cancel its statement.
	kill -INT $!
	eventually has_ended $!
	[[ $output == *'due to lock timeout'*'due to statement timeout'*query?timeout* ]]
}

@test "a lock that the agent holds and leaves is taken away" {
	mkfifo statements
	exec 5<>statements
	agent <statements >"$OUT" 2>&1 3>&- &
	printf '%s\n' 'BEGIN;' 'SELECT * FROM customers;' >&5
	await_text "$OUT" Grace
	"${ADMIN[@]}" shop -c "SET lock_timeout = '60s'" -c 'BEGIN; LOCK customers; COMMIT'
	echo 'COMMIT;' >&5
	await_text "$OUT" 'connection to server was lost'
}

@test "a direct connection is refused, and so are PgBouncer's password and console" {
	calls_outside <<-EOF
		ok connect 127.0.0.1:5432
		ok connect $DB/.s.PGSQL.5432
	EOF
	calls <<-EOF
		ok     connect /run/agent-db/.s.PGSQL.6432
		EPERM  connect 127.0.0.1:5432
		EPERM  connect $DB/.s.PGSQL.5432
		EACCES read /etc/agent-db/pgbouncer.ini
	EOF
	recorded op=connect target=127.0.0.1:5432 verdict=deny
	run -2 confined -- "$BIN/psql" -Xw -U pgbouncer pgbouncer -c 'SHOW DATABASES'
	[[ $output == *FATAL* ]]
}
