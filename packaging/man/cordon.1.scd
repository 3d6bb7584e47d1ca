cordon(1)

# NAME

cordon - confine an AI agent, watch it, and kill it when it crosses a line

# SYNOPSIS

*cordon* _VERB_ [_OPTION_...]

*cordon run* [*--policy* _FILE_|_PRESET_] [*--*] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

cordon holds a _sandbox_, which is a cgroup, to the files, hosts, programs and
resources that its policy names. The kernel decides, through BPF programs that a
daemon loads. Sandboxes stay confined while the daemon is stopped.

Root may use every verb, and its first command starts a daemon if none runs.
Members of the group *cordon* may run sandboxes as themselves, and may see, reload
and stop only their own. *check* and *explain* need neither.

# VERBS

@VERBS@
# EXIT STATUS

*run* exits as its command does, or with 137 if cordon killed the sandbox, 125 if
cordon itself failed, and 126 or 127 if the command cannot be run. Other verbs
exit with 0, with 1 if they fail or their answer is no, and with 2 for a usage
error.

# FILES

_/etc/cordon/daemon.json_
	The daemon's configuration. No sandbox can open a file in _/etc/cordon_, so
	policies are safe there too.

_/var/lib/cordon_
	The audit record and its signing key.

_/run/cordon_
	The control socket, and the list of running sandboxes.

_/sys/fs/bpf/cordon_
	The pinned programs and maps.

_@DATADIR@/cordon_
	Example policies, their schema, dashboards, and a drop-in for services.

# EXAMPLES

Run an agent that may change the working folder and reach one host:

	cordon run --allow api.example.com:443 -- python3 agent.py

Guard a running service, and watch what it is refused:

	sudo cordon attach --policy /etc/cordon/bot.json --unit bot.service++
sudo cordon tail --denied

# SEE ALSO

*cordon-policy*(5), *cordon-daemon.json*(5), and the guides in _@DATADIR@/doc/cordon_.
