# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # tests/bench/run sets the sizes and places
# The benchmark's parts. PART_bare runs before cordon is loaded, and PART_report after.

declare -A bare

open_bare() {
	bare[open]=$(measure open "$file")
	bare[cold]=$(measure renaming "$file" other 1)
	bare[busy]=$(measure renaming "$file" other 20)
	bare[io]=$(measure io "$file")
	bare[landlock]=$(($(measure landlock "$file" "$work/project") - bare[open]))
	echo "profile cordon-bench { $work/project/** r, }" >"$work/profile"
	! apparmor_parser -rK "$work/profile" 2>/dev/null ||
		bare[apparmor]=$(($(measure apparmor "$file" cordon-bench) - bare[open]))
}

open_report() {
	local inside outside deep=$cgroup/cordon-bench/a/b/c/d/e/f/g io tenths=10
	[[ $(uname -r) != 6.1.* ]] || tenths=15
	inside=$(($(cordon run -- measure open "$file") - bare[open]))
	row 'An open and close, bare' "${bare[open]}"
	row '  added by Landlock' "${bare[landlock]}"
	row '  added by AppArmor' "${bare[apparmor]:-not available}"
	row '  added by cordon' "$inside, $(ratio $inside "${bare[landlock]}") Landlock" \
		"at most $(ratio $tenths 10) Landlock" "inside * 10 <= tenths * bare[landlock]"
	row '  with a cold cache' $(($(cordon run -- measure renaming "$file" other 1) - bare[cold]))
	row '  with a rename for every 20 opens' $(($(cordon run -- measure renaming "$file" other 20) - bare[busy]))

	outside=$(($(measure open "$file") - bare[open]))
	row '  added outside any sandbox' $outside 'at most 400' 'outside <= 400'
	outside=$(($(echo $BASHPID >"$deep/cgroup.procs" && exec measure open "$file") - bare[open]))
	row '  the same, eight cgroups deep' $outside 'at most 400' 'outside <= 400'
	io=$(($(measure io "$file") - bare[io]))
	row 'Added to a read and a write' "$io of ${bare[io]}" 'nothing (within 1%)' 'io * 100 <= bare[io]'
}

scale_bare() {
	bare[scale]=$(measure open "$file")
}

rules_write() {
	local i
	{
		echo '{"extends": ["coding"], "files": {"read": ['
		for ((i = 1; i <= $1; i++)); do echo "\"$work/project/src/part-$i/file-$((i * 7919)).txt\","; done
		echo ']}}'
	} >"$work/rules.json"
}

sleepers_start() {
	local i
	for ((i = 0; i < $1; i++)); do cordon run -- sleep 100000 2>/dev/null & done
	await sleepers_are "$1"
}

sleepers_are() {
	local found=("$cgroup"/cordon/*/cgroup.procs)
	[[ -e ${found[0]} && $(cat "${found[@]}" | wc -l) == "$1" ]]
}

sleepers_stop() {
	cordon kill --all >/dev/null
	wait
}

scale_report() {
	local few many
	rules_write 10
	few=$(($(cordon run -p "$work/rules.json" -- measure open "$file") - bare[scale]))
	row 'Added to an open at 10 rules and one sandbox' $few
	rules_write 9700
	many=$(($(cordon run -p "$work/rules.json" -- measure open "$file") - bare[scale]))
	row '  at 9,700 rules beside the preset' "$many, $(percent $many $few)" 'within 10%' 'many * 10 <= few * 11'
	rules_write 10
	sleepers_start $((sandboxes - 1))
	many=$(($(cordon run -p "$work/rules.json" -- measure open "$file") - bare[scale]))
	sleepers_stop
	row "  with $sandboxes sandboxes" "$many, $(percent $many $few)" 'within 10%' 'many * 10 <= few * 11'
}

declare -A jobs=(
	[build]='make -s -B -C c'
	[python]='/usr/bin/python3 -c "import argparse, asyncio, decimal, email.parser, http.client, json, logging"'
	[git]='git -C tree status --short'
	[tar]='tar -xf tree.tar -C unpacked'
)

# job_cost JOB [RUN...]: the least CPU time of three, less that of starting with nothing to do.
job_cost() {
	local job=$1 costs=() command least cost
	shift
	for command in "${jobs[$job]}" true; do
		least=0
		for _ in 1 2 3; do
			[[ $job != tar ]] || { rm -rf unpacked/tree && sync; }
			cost=$(timed measure cpu "$daemon" "$@" sh -c "$command")
			least=$((least && least < cost ? least : cost))
		done
		costs+=("$least")
	done
	echo $((costs[0] - costs[1]))
}

# The programs that the part `start` times.
starters='cordon version; bwrap --version; mount --version; setpriv --version'

work_bare() {
	local job
	git -C tree init -q
	git -C tree add .
	git -C tree -c user.name=bench -c user.email=bench@example.com commit -qm files
	tools_localize "$(printf '%s; ' "${jobs[@]}") $starters"
	for job in "${!jobs[@]}"; do bare[$job]=$(job_cost "$job"); done
}

# job_report WHAT JOB MOST_PERCENT [OPTION...]
job_report() {
	local cost
	cost=$(job_cost "$2" cordon run "${@:4}" --)
	row "$1" "$(percent "$cost" "${bare[$2]}") of $((bare[$2] / 1000000)) million" "at most +$3%" \
		"cost * 100 <= bare[$2] * (100 + $3)"
}

work_report() {
	echo '{"extends": ["coding"], "audit": "denials"}' >"$work/denials.json"
	job_report 'A C build' build 2
	job_report 'Python imports' python 2
	job_report "git status of $files files" git 2
	job_report "Extracting $files small files" tar 25
	job_report '  with audit: denials' tar 5 -p "$work/denials.json"
}

start_bare() {
	[[ -n ${localize:-} ]] || tools_localize "$starters"
	bare[bwrap]=$(timed measure wall bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-net true)
}

start_report() {
	local root user
	root=$(timed measure wall cordon run -- true)
	row 'bubblewrap, with mount, pid and network namespaces' "${bare[bwrap]}"
	row 'cordon run -- true' "$root, $(ratio "$root" "${bare[bwrap]}") bubblewrap" 'faster than bubblewrap' 'root < bare[bwrap]'
	row '' "$root" 'under 10 ms' 'root < 10000000'
	# This daemon is the benchmark's own, so its socket can be lent to the group of nobody.
	chgrp 65534 /run/cordon/control
	chmod 660 /run/cordon/control
	user=$(timed setpriv --reuid 65534 --regid 65534 --clear-groups measure wall cordon run -- true)
	chmod 600 /run/cordon/control
	row '  as an ordinary user' "$user"
}

victims_await() {
	await grep -q ready "$work/victims"
	read -r _ first <"$work/victims"
}

kill_bare() {
	local first
	(echo $BASHPID >"$cgroup/cordon-bench/victims/cgroup.procs" && exec measure victims wire) >"$work/victims" &
	disown
	victims_await
	bare[kill]=$(measure kill "$cgroup/cordon-bench/victims" 0)
}

kill_report() {
	local first took late
	echo '{"extends": ["coding"], "networks": ["127.0.0.1"], "tripwires": {"files": ["wire"]}}' >"$work/wire.json"
	: >"$work/victims"
	cordon run -p "$work/wire.json" -- measure victims wire >"$work/victims" 2>/dev/null &
	victims_await
	took=$(measure kill "$cgroup"/cordon/*/ "$first")
	wait
	row 'Emptying a cgroup of 100 processes, by cgroup.kill' "${bare[kill]}"
	row '  from a violation' "$took, $(ratio "$took" "${bare[kill]}")" 'at most 1.50x' 'took * 2 <= bare[kill] * 3'

	probe 'serve 127.0.0.1:47180 127.0.0.1:47181' >"$work/served" &
	await grep -q serving "$work/served"
	touch go
	cordon run -p "$work/wire.json" -- probe 'race wire 127.0.0.1:47180 127.0.0.1:47181' >"$work/race" 2>&1 || true
	kill $!
	wait
	grep -q racing "$work/race"
	late=$({ tail -n +2 board | head -n 1 | grep -o X || true; } | wc -l)
	row 'Busy processes whose late calls succeeded, of 8' "$late" 0 'late == 0'
}

event_report() {
	local with without each
	echo '{"extends": ["coding"], "audit": "denials"}' >"$work/denials.json"
	measure each flat "$files" >/dev/null
	without=$(measure cpu "$daemon" cordon run -p "$work/denials.json" -- measure each flat "$files")
	with=$(measure cpu "$daemon" cordon run -n bench-events -- measure each flat "$files")
	(($(cordon audit export --format jsonl --sandbox bench-events | grep -c /flat/) >= files))
	each=$(((with - without) / files))
	row 'One event, from hook to chained record' $each 'at most 20000' 'each <= 20000'
}

# In KiB. What it has mapped of the BPF maps is counted with those.
daemon_resident() {
	awk '/^[0-9a-f]+-/ { counted = $6 != "anon_inode:bpf-map" } /^Rss:/ && counted { kb += $2 } END { print kb }' \
		"/proc/$daemon/smaps"
}

# In KiB. The ring's pages are not among these.
kernel_used() {
	sync
	echo 3 >/proc/sys/vm/drop_caches
	awk '/^(SUnreclaim|VmallocUsed|Percpu|KernelStack|PageTables):/ { kb += $2 } END { print kb }' /proc/meminfo
}

# A daemon that has just been loaded, since the first slab of tables stays once it is made.
memory_report() {
	local resident maps before each count=$((sandboxes / 10 + 1)) ring_kb=8192
	unload
	sleep 5
	before=$(kernel_used)
	cordon ps >/dev/null
	daemon=$(</run/cordon/daemon.lock)
	resident=$(daemon_resident)
	maps=$(($(kernel_used) - before + ring_kb))
	row 'The idle daemon, resident (KiB)' "$resident" 'at most 8192' 'resident <= 8192'
	row '  its maps and programs (KiB)' $maps
	# Linux 6.1 reports what a map would take when full, and later ones what it does take.
	if [[ $(uname -r) != 6.1.* ]]; then
		maps=$(bpftool map show | awk '{ for (i = 1; i < NF; i++) if ($i == "memlock") b += $(i + 1) } END { print int(b / 1024) }')
		row '  its maps alone (KiB)' "$maps" 'at most 24576' 'maps <= 24576'
	fi
	cordon run -- true
	row '  once a sandbox has run, with the first slab (KiB)' $(($(kernel_used) - before + ring_kb))
	before=$(($(kernel_used) + $(daemon_resident)))
	sleepers_start $count
	each=$((($(kernel_used) + $(daemon_resident) - before) / count))
	row '  each sandbox: kernel and daemon (KiB)' $each 'at most 1024' 'each <= 1024'
	row '  and its launcher, anonymous (KiB)' "$(awk '/^RssAnon:/ { print $2 }' "/proc/$!/status")"
	sleepers_stop
}
