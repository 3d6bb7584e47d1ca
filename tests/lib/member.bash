# shellcheck shell=bash
# Lets `agent` run sandboxes, as membership of the group cordon does, until member_remove.

member_add() {
	user_add
	daemon_start
	chgrp agent /run/cordon/control
	chmod 660 /run/cordon/control
}

member_remove() {
	chgrp root /run/cordon/control
	chmod 600 /run/cordon/control
}

as_member() {
	HOME=/home/agent setpriv --reuid 1500 --regid 1500 --clear-groups "$@"
}
