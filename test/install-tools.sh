#!/usr/bin/env bash
# Installs what the tests need and the machine lacks: PostgreSQL's programs,
# Prometheus with promtool, and on Linux systemd-analyze.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools
PATH=$tools/bin:$PATH

have() { command -v "$1" >/dev/null; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_get() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"; }

apt_update() {
	[ -n "${updated-}" ] || apt_get update
	updated=yes
}

# install DEBIAN FEDORA HOMEBREW: each is a list of packages.
# shellcheck disable=SC2086
install() {
	if have apt-get; then
		apt_update
		apt_get install -y --no-install-recommends $1
	elif have dnf; then
		as_root dnf install -y $2
	elif have brew; then
		brew install $3
	else
		echo "The tests need $1. Install it, as no package manager that this script knows is here." >&2
		exit 1
	fi
}

# Installing Debian's package would also start a server that listens on every
# interface, so its programs are only unpacked.
unpack_prometheus() {
	apt_update
	mkdir -p "$tools/prometheus" "$tools/bin"
	for name in prometheus promtool; do
		if [ ! -e "$tools/prometheus/usr/bin/$name" ]; then # older releases have both in one package
			(cd "$tools/prometheus" && apt-get -qq -o APT::Sandbox::User=root download "$name" && dpkg-deb -x "$name"_*.deb .)
		fi
		ln -sf "../prometheus/usr/bin/$name" "$tools/bin/$name"
	done
}

# Given the path of H2's jar, it installs only what the Oracle target's tests need.
if [ $# = 1 ]; then
	java --list-modules 2>/dev/null | grep '^jdk.compiler' >/dev/null || install default-jdk-headless java-devel openjdk
	[ -e "$1" ] || install libh2-java h2 h2
	[ -e "$1" ] || { echo "H2's jar is not at $1; run make test-oracle H2_JAR=/path/to/h2.jar" >&2 && exit 1; }
	exit
fi

if [ -z "${CAIRN_PGBIN-}" ] && ! go run ./internal/pgtest/pgbin >/dev/null 2>&1; then
	install postgresql "postgresql-server postgresql-contrib" postgresql@17
fi
if ! compgen -G '/usr/lib/postgresql/*/lib/wal2json.so' >/dev/null && have apt-get; then
	apt_update
	major=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
	install "postgresql-$major-wal2json" "" ""
fi
if ! have prometheus || ! have promtool; then
	if have apt-get; then unpack_prometheus; else install prometheus golang-github-prometheus prometheus; fi
fi
if [ "$(uname)" = Linux ] && ! have systemd-analyze; then
	install systemd systemd ""
fi
