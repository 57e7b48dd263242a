#!/bin/bash
# usage: test.sh [GUEST...]
#
# In each guest, runs the unit tests, the end-to-end tests that are marked `guest`, and the tests
# of this folder. PYTEST_FLAGS adds options, such as -k NAME.
set -euo pipefail
# shellcheck source=tests/guest/common.sh
. "$(dirname "$0")/common.sh"
cd "$HERE/../.."

[ $# -gt 0 ] || set -- "${GUESTS[@]}"
# Emulated, it is slow even to import a file whose tests are all left out.
mapfile -t marked < <(grep -l 'mark\.guest' tests/e2e/test_*.py)
command="python3 -m pytest --color=no --tb=short ${PYTEST_FLAGS:-}"
command+=" tests/unit ${marked[*]} tests/guest"
status=0

rm -rf build/guest/share/recordings
for guest; do
	echo "== guest $guest"
	SECONDS=0
	# The rules of privilege are the same everywhere, so one guest with a PMU tests them.
	only=
	[ "$guest" = arm64-6.1 ] || only=--ignore=tests/guest/test_privilege.py
	GUEST_TARGETS=unit-programs GUEST_TIMEOUT=${GUEST_TIMEOUT:-1200} "$HERE/run.sh" "$guest" \
		"$command $only" || { echo "guest $guest FAILED with status $?" && status=1; }
	echo "guest $guest took $SECONDS s"
done
exit "$status"
