#!/usr/bin/env bats
# sandbox-runtime's settings, read as a policy.
# shellcheck disable=SC2016,SC2088 # "$" and "~" are for cordon to read

bats_require_minimum_version 1.5.0
load ../lib/policy

setup() {
	policy_setup
}

@test "reads are open, and the more specific of denyRead and allowRead wins" {
	policy '{"filesystem": {"denyRead": ["~", "**/.env"], "allowRead": ["~/docs"], "allowWrite": ["."]}}'
	verdict allow read /etc/passwd "$HOME/docs/a" src/a /srv/.env
	verdict deny read "$HOME/.ssh/id" src/.env
}

@test "a denial's fix names a key that the settings have" {
	policy '{"filesystem": {"allowWrite": []}}'
	run -1 cordon explain --policy p.json write /srv/a
	[[ $output == *'add "/srv/a" to filesystem.allowWrite' ]]
	run -1 cordon explain --policy p.json connect example.com:443
	[[ $output == *'add "example.com:443" to network.allowedDomains' ]]
	policy '{"filesystem": {"allowWrite": ["/srv/a"]}, "network": {"allowedDomains": ["example.com:443"]}}'
	verdict allow write /srv/a
	verdict allow connect example.com:443
}

@test "writes are closed, and denyWrite and the files that run later always win" {
	policy '{"filesystem": {"allowWrite": [".", "keep/in", {"path": "/srv/[a]", "literal": true}], "denyWrite": ["keep"]}}'
	verdict allow write a .git/index '/srv/[a]/x'
	verdict deny write ../a keep/in/a /srv/a/x .git/config .git/hooks/x sub/.mcp.json sub/.git/hooks/x .vscode/tasks.json
	policy '{"filesystem": {"allowWrite": ["."], "allowGitConfig": true}}'
	verdict allow write .git/config
}

@test "a denied domain comes first, and a wildcard leaves out the bare name" {
	policy '{"network": {"allowedDomains": ["*.example.org", "example.com:443", "192.0.2.1"],
		"deniedDomains": ["No.example.org", "*:22"], "allowUnixSockets": ["/s/a"], "allowLocalPorts": [5432]},
		"ignoreViolations": {"*": ["t.example"]}, "ripgrep": {"command": "rg"}, "allowPty": true}'
	verdict allow connect a.b.example.org:80 example.com:443 192.0.2.1:80 /s/a 127.0.0.1:5432
	verdict deny connect example.org:80 no.example.org:80 example.com:80 a.example.org:22 192.0.2.1:22 /s/b
	verdict quiet connect t.example:443
	check_says 0 'the whole environment is passed on'
}

@test "a key that cannot be honoured is refused by name" {
	refused '{"network": {"allowedDomains": [], "tlsTerminate": {}}}' 'cannot honour network.tlsTerminate'
	refused '{"network": {"allowedDomains": [], "httpProxyPort": 80}}' 'cannot honour network.httpProxyPort'
	refused '{"network": {"allowedDomains": ["*"]}}' 'only in deniedDomains'
	refused '{"filesystem": {"disabled": true}}' 'cannot honour filesystem.disabled'
	refused '{"filesystem": {"denyread": []}}' 'did you mean "denyRead"'
	refused '{"filesystem": {}, "credentials": {"envVars": [{"name": "K", "mode": "mask"}]}}' '`apis`'
	policy '{"filesystem": {}, "credentials": {"files": [{"path": "~/.aws", "mode": "deny"}]}}'
	verdict deny read "$HOME/.aws/credentials"
}
