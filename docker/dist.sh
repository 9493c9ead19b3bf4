#!/usr/bin/env bash
# Builds the release archives and their checksums in dist/: dist.sh [OS/ARCH...]
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

if (($# == 0)); then
	set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
fi
if [[ $* == *windows/* ]] && ! command -v zip >/dev/null; then
	echo "dist: the archive for Windows needs zip; install it" >&2
	exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/archives"

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	name=grabbench-${os/darwin/macos}-$arch
	mkdir -p "$work/$name/scenarios"
	cp -R README.md docs "$work/$name"
	cp -R scenarios/examples "$work/$name/scenarios"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags '-s -w' -o "$work/$name/" ./cmd/grabbench
	chmod -R a+rX "$work/$name"
	if [[ $os == windows ]]; then
		(cd "$work" && zip -qr "archives/$name.zip" "$name")
	else
		tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "$work/archives/$name.tar.gz" "$name"
	fi
	echo "dist: built $name" >&2
done

checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256) # macOS
(cd "$work/archives" && "${checksum[@]}" grabbench-* >SHA256SUMS)

# Only now, so that a failed build leaves the last archives as they were.
mkdir -p dist
rm -f dist/grabbench-*.tar.gz dist/grabbench-*.zip
mv "$work/archives"/* dist
