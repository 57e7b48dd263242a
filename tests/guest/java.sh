#!/bin/bash
# usage: java.sh VERSION...
#
# Runs java_frames.py on Debian's OpenJDK for arm64, in a guest. The workload is built here.
set -euo pipefail
# shellcheck source=tests/guest/common.sh
. "$(dirname "$0")/common.sh"
cd "$HERE/../.."

sources=tests/cases/runtimes/java
files=build/guest/java
mkdir -p "$files"
javac --release 11 -encoding UTF-8 -d "$files" "$sources/Paths.java"
aarch64-linux-gnu-gcc -O2 -fno-optimize-sibling-calls -fomit-frame-pointer -shared -fPIC \
	-o "$files/libpaths.so" "$sources/paths.c"
status=0
for version; do
	root=$(tests/readers/fetch.sh "arm64-jre-$version")
	echo "== OpenJDK $version"
	GUEST_FILES="$files $root" GUEST_TIMEOUT=${GUEST_TIMEOUT:-1200} "$HERE/run.sh" arm64-6.1 \
		"python3 -m pytest --color=no --tb=short -s ${PYTEST_FLAGS:-} tests/guest/java_frames.py" ||
		status=1
done
exit "$status"
