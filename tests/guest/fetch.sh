#!/bin/bash
# usage: fetch.sh arm64|amd64 KERNEL...
#
# Unpacks Debian's packages for a guest into the cache, unless they are there: a sysroot, an image
# of it to boot from, and each KERNEL (such as 6.1 or 6.12-16k). It takes them from the host's
# Debian sources, with an apt state of its own, and installs nothing.
set -euo pipefail
# shellcheck source=tests/guest/common.sh
. "$(dirname "$0")/common.sh"

ARCH=$1
shift
APT=$CACHE/$ARCH/apt

apt_get() {
	apt-get -qq -c "$APT/conf" "$@"
}

update_lists() {
	[ -z "${lists_are_fresh:-}" ] || return 0
	mkdir -p "$APT/lists/partial"
	: >"$APT/status"
	cat >"$APT/conf" <<-EOF
		#clear APT::Update::Post-Invoke-Success;
		#clear APT::Update::Post-Invoke;
		#clear APT::Architectures;
		APT::Architecture "$ARCH"; APT::Architectures { "$ARCH"; };
		APT::Install-Recommends "false"; APT::Sandbox::User "$(id -un)";
		Acquire::Retries "3"; Acquire::Languages "none";
		Dir::State "$APT"; Dir::State::Lists "$APT/lists"; Dir::State::status "$APT/status";
		Dir::Cache "$APT"; Dir::Log "$APT";
	EOF
	# A source of a third party may fail; a package that is then missing fails below.
	apt_get update || true
	lists_are_fresh=1
}

make_system() {
	local root=$1/sysroot packages package link

	mapfile -t packages <"$HERE/sysroot-packages.txt"
	mkdir -p "$root"/{dev,proc,sys,tmp,root,run,etc} "$1/debs/partial"
	apt_get -y --download-only -oDir::Cache::archives="$1/debs" install "${packages[@]}"
	for package in "$1"/debs/*.deb; do
		dpkg -x "$package" "$root"
	done
	rm -rf "$1/debs" "$root"/usr/share/{doc,info,locale,man}
	# To a cross-compiler, an absolute link would point into the host.
	find "$root" -type l -lname '/*' | while read -r link; do
		ln -sfn "$(realpath -ms --relative-to="${link%/*}" "$root$(readlink "$link")")" "$link"
	done
	printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$root/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$root/etc/group"
	# Emulated, Python would take a minute to compile what pytest imports.
	/usr/bin/python3 -m compileall -qq -s "$root" -p / --invalidation-mode unchecked-hash \
		"$root"/usr/lib/python3* || true
	mke2fs -q -t ext4 -O ^has_journal -d "$root" "$1/root.img" 2G >/dev/null
}

# Copies module $3 from the package in $1 to $2, and lists it after those that it depends on.
add_module() {
	local file dependency

	[ ! -e "$2/$3.ko" ] || return 0
	file=$(find "$1" -name "${3//[-_]/[-_]}.ko*" -print -quit)
	[ -n "$file" ] || return 0 # It is built in.
	xz -dcf "$file" >"$2/$3.ko"
	for dependency in $(tr '\0' '\n' <"$2/$3.ko" | sed -n 's/^depends=//p' | tr , ' '); do
		add_module "$1" "$2" "$dependency"
	done
	echo "$3" >>"$2/order"
}

make_kernel() {
	local version=${2%%-*} package module

	package=$(apt-cache -c "$APT/conf" pkgnames "linux-image-$version." |
		grep -E -- "[0-9]-$ARCH${2#"$version"}-unsigned\$" | sort -V | tail -1) ||
		fail "apt's sources have no Linux $2 for $ARCH; Debian 12's security updates do"
	(cd "$1" && apt_get download "$package" && dpkg -x ./*.deb package)
	mkdir "$1/modules" "$1/spare-modules"
	for module in "${BOOT_MODULES[@]}"; do
		add_module "$1/package" "$1/modules" "$module"
	done
	add_module "$1/package" "$1/spare-modules" "$SPARE_MODULE"
	mv "$1"/package/boot/vmlinuz-* "$1/vmlinuz"
	rm -rf "$1/package" "$1"/*.deb
}

# Fills folder $1 with function $2, so that it is either whole or absent.
provide() {
	[ ! -d "$1" ] || return 0
	echo "fetching Debian's packages into $1"
	update_lists
	rm -rf "$1.partial"
	mkdir "$1.partial"
	"$2" "$1.partial" "${@:3}"
	mv "$1.partial" "$1"
}

mkdir -p "$CACHE/$ARCH"
exec 9>"$CACHE/$ARCH/lock"
flock 9
provide "$(system_folder "$ARCH")" make_system
for version; do
	provide "$(kernel_folder "$ARCH" "$version")" make_kernel "$version"
done
rm -rf "$APT"
