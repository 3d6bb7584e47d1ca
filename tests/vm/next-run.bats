#!/usr/bin/env bats
# What one sandbox leaves behind gives the next no more than its policy meant.

load ../lib/sandbox

@test "a writable folder cannot be swapped for a symlink" {
	mkdir out spare
	policy '"files": {"write": ["out", "spare"]}'
	calls <<-EOF
		ok           symlink /etc spare/link
		ok           rmdir out
		EACCES       symlink /etc out
		EACCES|EXDEV rename spare/link out
		EACCES|EXDEV link spare/link out
		ok           mkdir out
		ok           rename spare/link out/link
	EOF
	[[ ! -L out && -L out/link ]]
}

@test "under coding, a policy in the working folder is read-only" {
	echo '{"extends": ["coding"]}' >shared.json
	echo '{"extends": ["shared.json"]}' >policy.json
	plant other.json
	POLICY=policy.json calls <<-EOF
		ok     read policy.json
		EACCES write policy.json
		EACCES write shared.json
		EACCES rename other.json policy.json
		ok     write other.json
	EOF
}

@test "--result does not write through a symlink" {
	plant precious
	ln -s precious result.json
	RESULT=result.json run -125 confined -- true
	[[ $output == *symlink* && $(<precious) == content ]]
}
