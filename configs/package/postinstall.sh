#!/bin/sh
# Makes the account and its home. It starts nothing, and an upgrade restarts
# only a manager that runs; groups keep the old program until they are restarted.
set -e

if ! getent passwd cairn >/dev/null; then
	useradd --system --user-group --home-dir /var/lib/cairn --shell /usr/sbin/nologin --comment "cairn replication" cairn
fi
if [ ! -e /var/lib/cairn ]; then
	install -d -o cairn -g cairn -m 750 /var/lib/cairn /var/lib/cairn/dirprm /var/lib/cairn/dirdat /var/lib/cairn/dirrpt
	install -d -o cairn -g cairn -m 700 /var/lib/cairn/dirpcs
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	systemctl try-restart cairn.service || true
fi
