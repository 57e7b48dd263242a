# shellcheck shell=bash
# What the guest scripts share.

PATH=$PATH:/usr/sbin:/sbin
HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# Outside the checkout, so that every clone shares the downloads.
CACHE=${SPROF_GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sprof/guests}

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# The folder of an architecture's sysroot and root image. A new package list gets a new one.
system_folder() {
	echo "$CACHE/$1/system-$(sha256sum <"$HERE/sysroot-packages.txt" | cut -c1-12)"
}

kernel_folder() {
	echo "$CACHE/$1/kernel-$2"
}

# Sets ARCH (as Debian spells it), MACHINE (as uname does), KERNEL and the QEMU command for a guest.
# shellcheck disable=SC2034 # The scripts use them.
choose_guest() {
	KERNEL=${1#*-}
	case $1 in
	arm64-6.1) QEMU=(qemu-system-aarch64 -M virt -cpu "${GUEST_CPU:-cortex-a72}") ;;
	# With SVE, and pointer authentication by an algorithm that is quick to emulate.
	arm64-*) QEMU=(qemu-system-aarch64 -M virt -cpu "${GUEST_CPU:-max,pauth-impdef=on,sve256=on}") ;;
	x86_64-*) QEMU=(qemu-system-x86_64 -M q35 -cpu "${GUEST_CPU:-Nehalem}") ;;
	*) fail "unknown guest '$1'; the guests are arm64-6.1, arm64-6.12 and x86_64-6.1" ;;
	esac
	case $1 in
	arm64-*) ARCH=arm64 MACHINE=aarch64 CONSOLE=ttyAMA0 ;;
	*) ARCH=amd64 MACHINE=x86_64 CONSOLE=ttyS0 ;;
	esac
	# A guest of the host's architecture runs the host's own build.
	BUILD=build
	[ "$MACHINE" = "$(uname -m)" ] || BUILD=build/$MACHINE-linux-gnu
}

# Runs make for the chosen guest, with the given targets.
make_for_guest() {
	local sysroot

	"$HERE/fetch.sh" "$ARCH" "$KERNEL"
	sysroot=$(system_folder "$ARCH")/sysroot
	if [ "$BUILD" = build ]; then
		make -s -j"$(nproc)" "$@"
		return
	fi
	PKG_CONFIG_SYSROOT_DIR=$sysroot \
		PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$MACHINE-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig \
		make -s -j"$(nproc)" BUILD="$BUILD" CROSS_COMPILE="$MACHINE-linux-gnu-" \
		CC="$MACHINE-linux-gnu-gcc --sysroot=$sysroot" "$@"
}
