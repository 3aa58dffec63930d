#!/usr/bin/env bash
# Builds the .deb, the .rpm and the tarball in dist/. Run it through `make package`.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022

stage=dist/stage
rm -rf dist
mkdir -p $stage/{bin,completions,configs}
go build -trimpath -ldflags='-s -w' -o $stage/bin/cairn ./cmd/cairn
for shell in bash zsh fish; do
	$stage/bin/cairn completion $shell >$stage/completions/cairn.$shell
done
cp -R ./*.md docs $stage/
cp -R configs/. $stage/configs/
rm -r $stage/configs/package

VERSION=$($stage/bin/cairn --version | awk '{print $NF}')
ARCH=$(go env GOARCH)
# The newest version of the C library that the program names; one built without cgo names none.
GLIBC=$({ echo 2; grep -ao 'GLIBC_2[0-9.]*' $stage/bin/cairn || true; } | sed 's/GLIBC_//' | sort -V | tail -1)
export VERSION ARCH GLIBC
for format in deb rpm; do
	nfpm package --config configs/package/nfpm.yaml --packager $format --target dist/
done

name=cairn-$VERSION-linux-$ARCH
mv $stage "dist/$name"
tar -C dist --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
rm -r "dist/$name"
(cd dist && sha256sum cairn* >SHA256SUMS && ls)
