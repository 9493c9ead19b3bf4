#!/usr/bin/env bash
# Gets the real readers that the reports are tested with, without root: Chromium,
# Java and the Java HdrHistogram library. What the machine lacks is unpacked from
# the distribution's packages into .tools/ (put .tools/bin on PATH).
#
# It never fails: a test whose reader is missing skips, or fails under CI=true.
set -uo pipefail

tools=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)/.tools
root=$tools/readers
PATH=$tools/bin:$PATH

say() { printf 'setup-test-tools: %s\n' "$*" >&2; }

# The same names and places as in the tests.
missing_packages() {
	local jar=usr/share/java/hdrhistogram.jar
	{ chromium --version || google-chrome --version; } >/dev/null 2>&1 || echo chromium fonts-liberation
	java -version >/dev/null 2>&1 || echo default-jre-headless
	[[ -f /$jar || -f $root/$jar || -f ${HDRHISTOGRAM_JAR:-} ]] || echo libhdrhistogram-java
}

# fetch unpacks packages and the dependencies that the system lacks. apt keeps its
# lists and downloads in the current folder, and runs none of the system's hooks.
fetch() {
	mkdir -p lists/partial archives/partial "$root"
	printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >apt.conf
	local apt=(apt-get -q -y -c apt.conf -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD"
		-o "Dir::Cache::Archives=$PWD/archives" -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
	"${apt[@]}" update || true # one dead source need not matter
	"${apt[@]}" install --download-only --no-install-recommends "$@"
	local deb link
	for deb in archives/*.deb; do
		dpkg -x "$deb" "$root"
	done
	# Java finds its settings through absolute links.
	find "$root" -type l -lname '/*' | while IFS= read -r link; do
		if [[ -e $root$(readlink "$link") ]]; then ln -sfn "$root$(readlink "$link")" "$link"; fi
	done
}

# wrap NAME PROGRAM puts an unpacked program on PATH, with its libraries and fonts.
wrap() {
	[[ -x $2 ]] || return 0
	local libraries
	libraries=$(printf '%s:' "$root"/{,usr/}lib/*-linux-gnu*{,/pulseaudio})
	mkdir -p "$tools/bin"
	printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q FONTCONFIG_FILE=%q exec %q "$@"\n' \
		"${libraries%:}" "$root/fonts.conf" "$2" >"$tools/bin/$1"
	chmod +x "$tools/bin/$1"
}

unpack() {
	fetch "$@"
	echo '<fontconfig><dir>/usr/share/fonts</dir><dir prefix="relative">usr/share/fonts</dir>' \
		'<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>' >"$root/fonts.conf"
	wrap chromium "$root/usr/lib/chromium/chromium"
	wrap java "$root"/usr/lib/jvm/java-*/bin/java
}

read -ra packages <<<"$(missing_packages | xargs)"
((${#packages[@]} > 0)) || exit 0

if command -v apt-get >/dev/null; then
	say "unpacking ${packages[*]} into $tools"
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	(set -e; cd "$work"; unpack "${packages[@]}") >"$work/log" 2>&1
	status=$?
	((status == 0)) || tail -n 5 "$work/log" >&2
	hash -r
fi

still=$(missing_packages | xargs)
[[ -z $still ]] || say "please install the equivalent of: $still (HDRHISTOGRAM_JAR can name the jar)"
