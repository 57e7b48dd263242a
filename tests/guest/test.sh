#!/bin/bash
# usage: test.sh [GUEST...]
#
# In each guest, runs the unit tests, the end-to-end tests that are marked `guest`, and the tests
# of this folder. PYTEST_FLAGS adds options, such as -k NAME.
set -euo pipefail
# shellcheck source=tests/guest/common.sh
. "$(dirname "$0")/common.sh"
cd "$HERE/../.."

marked() {
	grep -lE "$1" tests/e2e/test_*.py | tr '\n' ' '
}

[ $# -gt 0 ] || set -- "${GUESTS[@]}"
pytest="python3 -m pytest --color=no --tb=short ${PYTEST_FLAGS:-} tests/unit"
status=0

rm -rf build/guest/share/recordings
for guest; do
	echo "== guest $guest"
	SECONDS=0
	# Emulated, it is slow even to import a file whose tests are all left out. The rules of
	# privilege are the same everywhere, so one guest with a PMU tests them.
	if [ "$guest" = "${GUESTS[0]}" ]; then
		command="SPROF_FIRST_GUEST=1 $pytest $(marked 'mark\.guest') tests/guest"
	else
		command="$pytest $(marked 'mark\.guest([^(]|$)') tests/guest"
		command+=" --ignore=tests/guest/test_privilege.py"
	fi
	# Each of these starts a recorder, and one guest is enough to show the kernel's part.
	[ "$guest" = x86_64-6.1 ] || command+=" --ignore=tests/guest/test_hotplug.py"
	GUEST_TARGETS=unit-programs GUEST_TIMEOUT=${GUEST_TIMEOUT:-1200} "$HERE/run.sh" "$guest" \
		"$command" || { echo "guest $guest FAILED with status $?" && status=1; }
	echo "guest $guest took $SECONDS s"
done
exit "$status"
