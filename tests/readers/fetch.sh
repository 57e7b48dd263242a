#!/bin/bash
# usage: fetch.sh perf|hotspot|clickhouse|arm64-jre-VERSION
#
# Prints the path of a program that takes what sprof writes: the newest perf of Debian 13's
# backports, or hotspot's parser or the ClickHouse server from Debian 12. The first call unpacks it
# into the cache with its libraries, from the host's Debian mirror and with an apt state of its own.
# It installs nothing, and starts no service. A Java for arm64 is only unpacked, for a guest to
# enter with chroot, and the path is that of its root.
set -euo pipefail

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/sprof/readers
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
ARCH=$(dpkg --print-architecture)

# hotspot's package depends on half a desktop, of which its parser needs only a few libraries.
case ${1:-} in
perf)
	PROGRAM=perf SUITES=(trixie trixie-backports)
	WITH_DEPENDENCIES=(linux-perf/trixie-backports) ALONE=()
	;;
hotspot)
	PROGRAM=hotspot-perfparser SUITES=(bookworm)
	WITH_DEPENDENCIES=(libqt5network5 libdw1) ALONE=(hotspot)
	;;
clickhouse)
	PROGRAM=clickhouse-server SUITES=(bookworm)
	WITH_DEPENDENCIES=(clickhouse-server tzdata) ALONE=()
	;;
arm64-jre-11 | arm64-jre-17 | arm64-jre-21 | arm64-jre-25)
	declare -A SUITE_OF=([11]=bullseye [17]=bookworm [21]=trixie [25]=trixie)
	PROGRAM='' SUITES=("${SUITE_OF[${1##*-}]}") ARCH=arm64
	WITH_DEPENDENCIES=(libc6 libstdc++6 zlib1g) ALONE=("openjdk-${1##*-}-jre-headless")
	;;
*)
	echo "usage: fetch.sh perf|hotspot|clickhouse|arm64-jre-VERSION" >&2
	exit 2
	;;
esac
ROOT=$CACHE/$1
APT=$ROOT.apt

apt_get() {
	apt-get -qq -c "$APT/conf" "$@" >&2
}

prepare_apt() {
	local mirror suite

	# shellcheck disable=SC2016 # apt expands it.
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	if [ -z "$mirror" ]; then
		echo "fetch.sh: apt has no Debian mirror among its sources" >&2
		exit 1
	fi
	mkdir -p "$APT"/{lists,archives}/partial
	: >"$APT/status"
	for suite in "${SUITES[@]}"; do
		echo "deb [signed-by=$KEYRING] $mirror $suite main"
	done >"$APT/sources.list"
	cat >"$APT/conf" <<-EOF
		#clear APT::Update::Post-Invoke-Success;
		#clear APT::Update::Post-Invoke;
		#clear APT::Architectures;
		APT::Architecture "$ARCH"; APT::Architectures { "$ARCH"; };
		APT::Install-Recommends "false"; APT::Sandbox::User "$(id -un)";
		Acquire::Retries "3"; Acquire::Languages "none";
		Dir::Etc::SourceList "$APT/sources.list"; Dir::Etc::SourceParts "-";
		Dir::State "$APT"; Dir::State::Lists "$APT/lists"; Dir::State::status "$APT/status";
		Dir::Cache "$APT"; Dir::Cache::archives "$APT/archives"; Dir::Log "$APT";
	EOF
	apt_get update
}

unpack() {
	local package

	apt_get -y --download-only install "${WITH_DEPENDENCIES[@]}"
	for package in "${ALONE[@]}"; do
		(cd "$APT/archives" && apt_get download "$package")
	done
	for package in "$APT"/archives/*.deb; do
		dpkg -x "$package" "$ROOT"
	done
	rm -rf "$APT" "$ROOT"/usr/share/{doc,info,locale,man}
}

# The program runs on the C library of its own release, and so through the loader of that.
write_wrapper() {
	local folder libraries loader program

	folder=lib/$(uname -m)-linux-gnu
	libraries=$ROOT/usr/$folder:$ROOT/$folder
	loader=$(find "$ROOT" -type f -name 'ld-linux*' -print -quit)
	program=$(find "$ROOT/usr" -type f -executable -name "$PROGRAM" -print -quit)
	printf '#!/bin/bash\nexec %q --library-path %q %q "$@"\n' \
		"$loader" "$libraries" "$program" >"$ROOT/wrapper"
	chmod +x "$ROOT/wrapper"
	mv "$ROOT/wrapper" "$ROOT/$PROGRAM"
}

mkdir -p "$CACHE"
exec 9>"$ROOT.lock"
flock 9
if [ ! -x "$ROOT/$PROGRAM" ] || [ -d "$APT" ]; then
	prepare_apt
	unpack
	[ -z "$PROGRAM" ] || write_wrapper
fi
echo "$ROOT/$PROGRAM"
