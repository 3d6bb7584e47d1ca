cordon-policy(5)

# NAME

cordon-policy - what a sandbox may do

# DESCRIPTION

A policy is a JSON object, and may have comments and trailing commas. Every key
is optional. An unknown or repeated key is an error. What it does not allow is
denied. A tripwire beats a deny, which beats *read_only*, which beats an allow.

A path covers all that is beneath it, and need not exist. *\**, *?*, *[set]* and *\*\**
match when a file is used. *~* is the sandbox user's home, a relative path starts
at the working folder, and a leading *\*\*/* means anywhere.

A host is a name, *\*.name*, an address or a range, with *:PORT* or for any port.

# KEYS

*version*
	1.

*extends*
	Presets or files to build on; *["base"]* by default. The presets are *base*,
	*safeguards*, *coding* and *offline-data*.

*mode*
	*deny* (the default) refuses a call, *kill* also kills the sandbox, and *audit*
	allows and records it.

*files*
	Lists of paths: *read*; *write*, which includes read; *read_only*, carved out of
	*write*; *deny*; *except*, where a preset's protections are lifted; and *quiet*,
	whose denials are no violation.

*exec*
	*allow* and *deny*: paths, or bare names to find in PATH. A bare list means
	*allow*. Without one, whatever is readable may run.

*network*
	*allow*, *deny* and *quiet* list hosts. *unix* lists sockets, and *listen* the ports
	on which other hosts may connect. *connections_per_minute* is a number.

*apis*
	APIs that the sandbox calls through cordon's gateway, which holds their
	secrets. Each has a *url* and an *env*, and may have *allow*, *headers* and
	*requests_per_minute*.

*env*
	*keep* lists variables to pass on, and *set* gives others their values.

*user*
	Whom the command runs as. Only root may name another.

*resources*
	*memory* and *disk* (*"512MB"*), *cpu* (*0.5*), *timeout* (*"10m"*), and the counts
	*processes*, *open_files* and *files*.

*tripwires*
	*files*, *exec* and *network* that kill the sandbox when touched, in *deny* mode
	too. So does passing *denials_per_minute*.

*sensitive*
	Labels. Once one of a label's *files* is opened, only the allowed destinations
	in its *network* remain.

*audit*
	How much is recorded: *denials*, *default* or *all*.

*filesystems*, *networks*
	The short form. *networks* is *network.allow*. A path in *filesystems* is
	read-only unless it is under /tmp or /var/tmp, or ends in *:rw*.

# EXAMPLE

```
{
  "extends": ["coding"],
  "mode": "kill",
  "files": { "read": ["/data/customers"], "deny": ["**/*.pem"] },
  "network": { "allow": ["api.example.com:443"] },
  "resources": { "memory": "512MB", "timeout": "10m" }
}
```

# SEE ALSO

*cordon*(1), whose verbs *check* and *explain* try a policy, and the full reference in
_@DATADIR@/doc/cordon/docs/policy.md_.
