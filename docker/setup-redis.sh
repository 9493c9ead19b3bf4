#!/usr/bin/env bash
# Gets a real Redis for `make bench` and `make test`, without root.
#
#   1. redis-server, redis-cli and redis-benchmark: from PATH, or else the
#      distribution's packages unpacked into .tools/ (put .tools/bin on PATH).
#   2. Where Docker works, an image: the official one, or else one made from
#      the server of step 1.
#
# It prints only what it changes, and fails only if neither step gave a Redis.
set -euo pipefail

# The same names as in image.go.
readonly official_image=redis:7
readonly local_image=grabbench-redis:local

readonly programs=(redis-server redis-cli redis-benchmark)
tools=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)/.tools
PATH=$tools/bin:$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

say() { printf 'setup-redis: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }
have_server() { have redis-server || have valkey-server; }
have_image() { docker image inspect "$1" >/dev/null 2>&1; }

have_programs() {
	local program
	for program in "${programs[@]}"; do
		"$program" --version >/dev/null 2>&1 || return 1
	done
}

# within SECONDS COMMAND...: macOS has no timeout(1), so there it just runs.
within() {
	if have timeout; then timeout --foreground "$@"; else "${@:2}"; fi
}

# step FUNCTION runs it with -e in force, which `if FUNCTION` would turn off.
# A failure is shown with the end of its output, and is not fatal.
step() {
	set +e
	(set -e; "$1") 3>&2 >"$work/log" 2>&1
	local status=$?
	set -e
	if ((status != 0)); then
		say "$1 failed:"
		tail -n 5 "$work/log" >&2
	fi
}

# private_apt reads the system's sources but writes only under $work. It runs
# none of the system's hooks, which expect root and clean the system's cache.
private_apt() {
	apt-get -q -c "$work/apt.conf" "$@"
}

unpack_packages() {
	mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/debs"
	cat >"$work/apt.conf" <<-CONF
		Dir::State::Lists "$work/lists";
		Dir::Cache "$work/cache";
		Debug::NoLocking "true";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "1";
		Acquire::http::Timeout "20";
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	CONF
	# One dead third-party source fails the update but does not matter here.
	private_apt update || true

	local libraries deb program
	libraries=$(private_apt --simulate --no-install-recommends install redis-server |
		awk '$1 == "Inst" && $2 ~ /^lib/ { print $2 }')
	# shellcheck disable=SC2086 # one package name a word
	(cd "$work/debs" && private_apt download redis-server redis-tools $libraries)
	for deb in "$work"/debs/*.deb; do
		dpkg -x "$deb" "$work/redis"
	done
	mkdir -p "$work/redis/libs"
	find "$work/redis" -name '*.so*' -not -path "$work/redis/libs/*" -exec cp -P {} "$work/redis/libs" \;

	mkdir -p "$tools/bin"
	rm -rf "$tools/redis"
	mv "$work/redis" "$tools/redis"
	for program in "${programs[@]}"; do
		cat >"$tools/bin/$program" <<-WRAPPER
			#!/bin/sh
			redis=\$(dirname "\$(readlink -f "\$0")")/../redis
			LD_LIBRARY_PATH="\$redis/libs" exec "\$redis/usr/bin/$program" "\$@"
		WRAPPER
		chmod +x "$tools/bin/$program"
	done
	hash -r
	have_programs
	say "unpacked $(redis-cli --version | sed 's/redis-cli/Redis/') into $tools" 2>&3
}

# add_program FILE NAME copies a program into the image, with its libraries.
add_program() {
	local library
	install -m 755 "$1" "$work/image/bin/$2"
	LD_LIBRARY_PATH=$tools/redis/libs ldd "$1" >"$work/ldd"
	while IFS= read -r library; do
		install -m 755 "$library" "$work/image/libs/"
	done < <(sed -n 's/.* => \(\/.*\) (0x.*/\1/p' "$work/ldd")
	# The loader must be at the very path that the program names.
	while IFS= read -r library; do
		install -D -m 755 "$library" "$work/image$library"
	done < <(awk '$1 ~ /^\// { print $1 }' "$work/ldd")
}

# real_program server|cli prints the path of the program itself, not of our wrapper.
real_program() {
	local path
	path=$(command -v "redis-$1" || command -v "valkey-$1") || return
	if [[ $path == "$tools/bin/redis-$1" ]]; then
		path=$tools/redis/usr/bin/redis-$1
	fi
	printf '%s\n' "$path"
}

make_image() {
	local server cli
	server=$(real_program server)
	install -d -m 755 "$work/image" "$work/image/bin" "$work/image/libs"
	add_program "$server" redis-server
	if cli=$(real_program cli); then
		add_program "$cli" redis-cli # creates the cluster of compose.yaml
	fi
	add_program /bin/sh sh # ends the container when grabbench goes away
	tar -C "$work/image" --owner=0 --group=0 --mode=a+rX -c . |
		docker import --change 'ENV PATH=/bin LD_LIBRARY_PATH=/libs' --change 'CMD ["redis-server"]' - "$local_image"
	say "cannot pull $official_image; made the image $local_image from $server" 2>&3
}

docker_works() { have docker && within 5 docker version >/dev/null 2>&1; }
have_any_image() { have_image "$local_image" || have_image "$official_image"; }

if ! have_programs; then
	if have apt-get && have dpkg; then
		step unpack_packages
	fi
	hash -r
	if ! have_programs; then
		say "${programs[*]} are not all on PATH; install Redis with your package manager" \
			"(brew install redis, dnf install redis, apk add redis, apt-get install redis-server)"
	fi
fi

if docker_works; then
	if ! have_any_image; then
		if within 120 docker pull --quiet "$official_image" >/dev/null 2>&1; then
			say "pulled $official_image"
		elif have_server && [[ $(uname -s) == Linux ]]; then
			step make_image
		fi
	fi
	if have_any_image; then exit 0; fi
fi

if ! have_server; then
	say "no Redis: there is no redis-server, and Docker has no image of one"
	exit 1
fi
