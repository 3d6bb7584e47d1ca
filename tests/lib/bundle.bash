# shellcheck shell=bash
# Makes OCI bundles for the tests of containers.

# bundle_make: the folder `bundle`, whose root is an overlay of an image that holds the probe.
bundle_make() {
	plant image/srv/real/open image/secret image/home/ana/notes volume/{shared,key}
	mkdir -p image/{etc,proc,dev,work} upper overlay-work bundle/rootfs
	echo 'ana:x:1000:1000::/home/ana:/probe' >image/etc/passwd
	echo 'nameserver 192.0.2.2' >image/etc/resolv.conf
	ln -s /srv/real image/data
	cp /usr/local/bin/probe image/
	chmod 777 image/work
	mount -t overlay -o "lowerdir=$PWD/image,upperdir=$PWD/upper,workdir=$PWD/overlay-work" overlay bundle/rootfs
}

# bundle_configure MEMBERS NETWORK_MEMBERS <<<STEPS: the container runs the probe as ana, in /work. It has the
# folder `volume` at both /volume and /again. MEMBERS go into the configuration, and end with a comma.
bundle_configure() {
	local step arguments='"/probe"'
	while read -r step; do arguments+=", \"$step\""; done
	cat >bundle/config.json <<-EOF
		{ "ociVersion": "1.0.2", "root": {"path": "rootfs"}, $1
		  "process": {"args": [$arguments], "cwd": "/work", "user": {"uid": 1000, "gid": 1000}, "env": ["PATH=/"]},
		  "mounts": [
		    {"destination": "/proc", "type": "proc", "source": "proc"},
		    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
		    {"destination": "/volume", "type": "bind", "source": "$PWD/volume", "options": ["rbind"]},
		    {"destination": "/again", "type": "bind", "source": "$PWD/volume", "options": ["rbind"]}],
		  "linux": {"cgroupsPath": "/$NAME/box",
		    "namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "ipc"}, {"type": "network" ${2:+, $2}}]} }
	EOF
}

# hook [ARGUMENT...]: the member that calls cordon.
hook() {
	local arguments=''
	(($# == 0)) || printf -v arguments ', "%s"' "$@"
	echo "\"hooks\": {\"createRuntime\": [{\"path\": \"$CORDON\", \"args\": [\"cordon\", \"oci-hook\"$arguments]}]},"
}
