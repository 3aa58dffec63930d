#!/bin/sh
# On removal, but not on an upgrade, stops cairn's units and the manager's
# groups. The account and its home stay: the trails there may not be applied yet.
set -e

case "$1" in
remove | 0)
	if [ -d /run/systemd/system ]; then
		systemctl kill cairn.service 2>/dev/null || true
		systemctl stop cairn.service 'cairn@*.service' || true
		systemctl disable cairn.service cairn@.service || true
	fi
	;;
esac
