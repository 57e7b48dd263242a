#!/bin/sh
# usage: with-events.sh COMMAND...
# Runs COMMAND, through sudo if this user may not profile at all, as on Debian's own kernels.
set -eu

paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo 0)
if [ "$(id -u)" != 0 ] && [ "$paranoid" -gt 2 ] && command -v sudo >/dev/null; then
	echo "kernel.perf_event_paranoid is $paranoid, so only root may profile: using sudo" >&2
	exec sudo "$@"
fi
exec "$@"
