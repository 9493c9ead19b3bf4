#!/usr/bin/env bash
# Builds the image of grabbench, pulling nothing: build-image.sh [TAG]
# It is for the engine's processor unless GOARCH names another.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

tag=${1:-grabbench:local}
arch=${GOARCH:-$(docker version --format '{{.Server.Arch}}')}

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
mkdir "$context/empty" "$context/certs"
cp docker/Dockerfile "$context"
CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -ldflags '-s -w' -o "$context/grabbench" ./cmd/grabbench

# rediss:// and https:// trust the authorities that this machine does.
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
	if [[ -r $bundle ]]; then
		cp "$bundle" "$context/certs/ca-certificates.crt"
		break
	fi
done

chmod -R a+rX "$context"/*
docker build --quiet --force-rm --platform "linux/$arch" --tag "$tag" "$context"
