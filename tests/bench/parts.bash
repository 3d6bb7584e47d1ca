# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # tests/bench/run sets the sizes and places
# The benchmark's parts. PART_bare runs before cordon is loaded, and PART_report after.

declare -A bare

open_bare() {
	local costs
	bare[open]=$(measure open "$file")
	least_costs 5 "measure each flat $files"
	bare[first]=${costs[0]}
	bare[cold]=$(measure renaming "$file" other 1)
	bare[walked]=$(measure shaking "$file" "${file%/*}")
	bare[busy]=$(measure renaming "$file" other 20)
	bare[io]=$(measure io "$file")
	bare[landlock]=$(($(measure landlock "$file" "$work/project") - bare[open]))
	echo "profile cordon-bench { $work/project/** r, }" >"$work/profile"
	! apparmor_parser -rK "$work/profile" 2>/dev/null ||
		bare[apparmor]=$(($(measure apparmor "$file" cordon-bench) - bare[open]))
}

open_report() {
	local inside outside deep=$cgroup/cordon-bench/a/b/c/d/e/f/g io tenths=8 costs
	[[ $(uname -r) != 6.1.* ]] || tenths=12
	inside=$(($(cordon run -- measure open "$file") - bare[open]))
	row 'An open and close, bare' "${bare[open]}"
	row '  added by Landlock' "${bare[landlock]}"
	row '  added by AppArmor' "${bare[apparmor]:-not available}"
	row '  added by cordon' "$inside, $(ratio $inside "${bare[landlock]}") Landlock" \
		"at most $(ratio $tenths 10) Landlock" "inside * 10 <= tenths * bare[landlock]"
	row '  with files.protect_git off' $(($(cordon run -p "$work/unsupervised.json" -- measure open "$file") - bare[open]))
	least_costs 5 "cordon run -p $work/denials.json -- measure each flat $files"
	row "  to each file's first read, with audit: denials" $(((costs[0] - bare[first]) / files))
	inside=$(($(cordon run -- measure renaming "$file" other 1) - bare[cold]))
	row '  just after a rename of another file' $inside 'at most 4500' 'inside <= 4500'
	row '  just after a rename of its folder, with nothing cached' \
		$(($(cordon run -- measure shaking "$file" "${file%/*}") - bare[walked]))
	row '  with a rename for every 20 opens' $(($(cordon run -- measure renaming "$file" other 20) - bare[busy]))

	outside=$(($(measure open "$file") - bare[open]))
	row '  added outside any sandbox' $outside 'at most 400' 'outside <= 400'
	outside=$(($(echo $BASHPID >"$deep/cgroup.procs" && exec measure open "$file") - bare[open]))
	row '  the same, eight cgroups deep' $outside 'at most 400' 'outside <= 400'
	io=$(($(measure io "$file") - bare[io]))
	row 'Added to a read and a write, outside' "$io of ${bare[io]}" 'nothing (within 1%)' 'io * 100 <= bare[io]'
	row '  in a sandbox' $(($(cordon run -- measure io "$file") - bare[io]))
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
	tree_commit
	tools_localize "$(printf '%s; ' "${jobs[@]}") $starters"
	for job in "${!jobs[@]}"; do bare[$job]=$(job_cost "$job"); done
}

# job_report WHAT JOB MOST_PERMILLE [OPTION...]
job_report() {
	local cost
	cost=$(job_cost "$2" cordon run "${@:4}" --)
	row "$1" "$(percent "$cost" "${bare[$2]}") of $((bare[$2] / 1000000)) million" \
		"${3:+at most $(percent $((1000 + ${3:-0})) 1000)}" "cost * 1000 <= bare[$2] * (1000 + $3)"
}

work_report() {
	job_report 'A C build' build 5
	job_report 'Python imports' python ''
	job_report "git status of $files files" git 20
	job_report "Extracting $files small files" tar 200
	job_report '  with audit: denials' tar 80 -p "$work/denials.json"
	job_report '  with files.protect_git off' tar '' -p "$work/unsupervised.json"
	job_report '  with both' tar '' -p "$work/both.json"
}

start_bare() {
	[[ -n ${localize:-} ]] || tools_localize "$starters"
	bare[bwrap]=$(timed measure spent 0 "${bubblewrap[@]}" true)
	bare[bwrap_wall]=$(timed measure wall "${bubblewrap[@]}" true)
}

# start_row WHO MOST_TENTHS [PREFIX...]
start_row() {
	local cost
	cost=$(timed "${@:3}" measure spent "$daemon" cordon run -- true)
	row "cordon run -- true, $1: CPU" "$cost, $(ratio "$cost" "${bare[bwrap]}") bubblewrap" \
		"at most $(ratio "$2" 10)" "cost * 10 <= $2 * bare[bwrap]"
	row '  wall time' "$(timed "${@:3}" measure wall cordon run -- true)"
}

start_report() {
	local login=/run/user/65534 made=''
	row 'bubblewrap, with mount, pid and network namespaces: CPU' "${bare[bwrap]}"
	row '  wall time' "${bare[bwrap_wall]}"
	start_row 'as root' 7
	rm -f /run/cordon/listings-*
	row '  CPU with no listings of folders kept' "$(timed measure cpu "$daemon" cordon run -- true)"
	# This daemon is the benchmark's own, so its socket can be lent to the group of nobody.
	chgrp 65534 /run/cordon/control
	chmod 660 /run/cordon/control
	[[ -d $login ]] || { made=$login && install -d -m 755 "${login%/*}" && install -d -m 700 -o 65534 $login; }
	start_row 'as a member' 10 setpriv --reuid 65534 --regid 65534 --clear-groups
	[[ -z $made ]] || rm -r "$made"
	chmod 600 /run/cordon/control
}

load_report() {
	unload
	sync
	row "The daemon's first start, with loading the programs" "$(RUNS=1 measure wall cordon ps)"
	daemon=$(</run/cordon/daemon.lock)
}

srt_report() {
	RUNS=3 srt_compare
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

# event_cost FOLDER REAL_FOLDER: of a first read of each name in the one, whose files are in the other.
event_cost() {
	local with without
	measure each "$1" "$files" >/dev/null
	without=$(measure cpu "$daemon" cordon run -p "$work/denials.json" -- measure each "$1" "$files")
	with=$(measure cpu "$daemon" cordon run -n "bench-$1" -- measure each "$1" "$files")
	(($(cordon audit export --format jsonl --sandbox "bench-$1" | grep -c "/$2/") >= files)) || return
	echo $(((with - without) / files))
}

event_report() {
	local each
	cordon run -p "$work/denials.json" -- true && cordon run -- true
	each=$(event_cost flat flat)
	row 'One event, from hook to chained record' "$each" 'at most 8000' 'each <= 8000'
	mkdir scattered
	python3 -IS -c "import os
for i in range(1, $files + 1): os.symlink(f'../tree/{i % ($files // 20)}/{i}.txt', f'scattered/{i}')"
	each=$(event_cost scattered tree)
	row '  in another folder than the last' "$each"
	rm -r scattered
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

# In KiB. Linux 6.1 reports what a map would take when full, and later ones what it does take.
maps_used() {
	bpftool map show | awk '{ for (i = 1; i < NF; i++) if ($i == "memlock") b += $(i + 1) } END { print int(b / 1024) }'
}

slabs_are_gone() {
	[[ $(bpftool map show) != *' name cordon_slab '* ]]
}

# memory_rows WHEN KERNEL_BEFORE [MOST]
memory_rows() {
	local resident total ring_kb=2048
	resident=$(daemon_resident)
	row "The daemon $1, resident (KiB)" "$resident"
	if [[ $(uname -r) != 6.1.* ]]; then
		total=$((resident + $(maps_used)))
		row '  with its maps (KiB)' $total "${3:+at most $3}" "total <= ${3:-0}"
	fi
	row "  with its maps and programs, by the kernel's totals (KiB)" $(($(kernel_used) - $2 + ring_kb + resident))
}

# A daemon that has just been loaded, since a map that a policy needed stays.
memory_report() {
	local before each count=$((sandboxes / 10 + 1))
	unload
	sleep 5
	before=$(kernel_used)
	cordon run -- true
	daemon=$(</run/cordon/daemon.lock)
	memory_rows 'just after its first sandbox' "$before"
	await slabs_are_gone
	memory_rows 'once it is idle' "$before" 9766
	cordon run -- true
	before=$(($(kernel_used) + $(daemon_resident)))
	sleepers_start $count
	each=$((($(kernel_used) + $(daemon_resident) - before) / count))
	row '  each sandbox: kernel and daemon (KiB)' $each 'at most 1024' 'each <= 1024'
	row '  and its launcher, anonymous (KiB)' "$(awk '/^RssAnon:/ { print $2 }' "/proc/$!/status")"
	sleepers_stop
}
