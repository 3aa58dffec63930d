#!/usr/bin/env bash
# Installs the .deb from dist/, has it apply a trail away from the checkout, and
# removes it with its account and home. It needs root, on a machine without cairn.
set -euo pipefail
deb=$(realpath "$(dirname "$0")"/../dist/cairn_*.deb)
if [ -e /usr/bin/cairn ] || [ -e /var/lib/cairn ] || getent passwd cairn >/dev/null; then
	echo "This machine has cairn already, and the test would remove it." >&2
	exit 1
fi
command -v sqlite3 >/dev/null || apt-get install -y -qq sqlite3

export PATH=/usr/sbin:/usr/bin:/sbin:/bin CAIRN_HOME=/var/lib/cairn
cleanup() {
	cairn manager stop || true
	cairn stop '*' || true
	dpkg --purge cairn
	userdel cairn
	rm -rf /var/lib/cairn
}
dpkg --install "$deb"
trap cleanup EXIT
cd /
systemd-analyze verify cairn.service cairn@.service

sql() { runuser -u cairn -- sqlite3 -cmd '.timeout 10000' $CAIRN_HOME/t.db "$1"; }
sql 'CREATE TABLE t (id integer PRIMARY KEY, v text)'
cp /usr/share/cairn/mgr.prm $CAIRN_HOME/dirprm/
install -o cairn /dev/stdin $CAIRN_HOME/dirprm/rep1.prm <<-END
	REPLICAT rep1
	TARGETDB sqlite:t.db
	EXTTRAIL dirdat/aa
	MAP public.*, TARGET main.*;
END
cairn trail import - --to dirdat/aa <<-END
	{"op":"insert","table":"public.t","after":{"id":1,"v":"packaged"}}
	{"op":"commit"}
END
cairn manager start
for _ in $(seq 300); do
	[ -z "$(sql 'SELECT v FROM t')" ] || break
	sleep 0.2
done
cairn info all
[ "$(sql 'SELECT v FROM t')" = packaged ]
# Root acted as the home's owner throughout.
[ "$(find $CAIRN_HOME ! -user cairn)" = $CAIRN_HOME/dirprm/mgr.prm ]
echo "The package works."
