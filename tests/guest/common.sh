# shellcheck shell=bash
# What the guest scripts share.

PATH=$PATH:/usr/sbin:/sbin
HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# Outside the checkout, so that every clone shares the downloads.
CACHE=${SPROF_GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sprof/guests}

# Each opens the recordings that the earlier ones of the other architecture leave.
GUESTS=(arm64-6.1 x86_64-6.1 arm64-6.12)
# These mount the disks and the shared folder.
BOOT_MODULES=(virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p)
# A test loads this one while it records.
SPARE_MODULE=brd

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# A folder's name holds a digest of what is in it, so that a new list gets a new folder.
digest() {
	sha256sum | cut -c1-12
}

system_folder() {
	echo "$CACHE/$1/system-$(digest <"$HERE/sysroot-packages.txt")"
}

kernel_folder() {
	echo "$CACHE/$1/kernel-$2-$(digest <<<"${BOOT_MODULES[*]} $SPARE_MODULE")"
}

# Sets ARCH (as Debian spells it), MACHINE (as uname does), KERNEL and what QEMU needs.
# shellcheck disable=SC2034 # The scripts use them.
choose_guest() {
	case $1 in
	arm64-6.1) MACHINE=aarch64 KERNEL=6.1 CPU=cortex-a72 ;;
	# Pages of 16 KiB, SVE, and pointer authentication by an algorithm that is quick to emulate.
	arm64-6.12) MACHINE=aarch64 KERNEL=6.12-16k CPU=max,sve256=on,pauth-impdef=on ;;
	x86_64-6.1) MACHINE=x86_64 KERNEL=6.1 CPU=Nehalem ;;
	x86_64-6.12) MACHINE=x86_64 KERNEL=6.12 CPU=Nehalem ;;
	# Only on request, as it needs Debian 11 among the sources of apt.
	arm64-5.10) MACHINE=aarch64 KERNEL=5.10 CPU=cortex-a72 ;;
	*) fail "unknown guest '$1'; the guests are ${GUESTS[*]}" ;;
	esac
	case $MACHINE in
	aarch64) ARCH=arm64 BOARD=virt CONSOLE=ttyAMA0 ;;
	x86_64) ARCH=amd64 BOARD=q35 CONSOLE=ttyS0 ;;
	esac
	# A guest of the host's architecture runs the host's own build.
	BUILD=${GUEST_BUILD:-build}
	[ "$MACHINE" = "$(uname -m)" ] || BUILD=build/$MACHINE-linux-gnu
}

# Runs make for the chosen guest, with the given targets.
make_for_guest() {
	local sysroot jobs=("-j$(nproc)")

	# A make above us may have its own jobs to share.
	[[ ${MAKEFLAGS:-} != *jobserver* ]] || jobs=()
	"$HERE/fetch.sh" "$ARCH" "$KERNEL"
	sysroot=$(system_folder "$ARCH")/sysroot
	if [ "$MACHINE" = "$(uname -m)" ]; then
		make -s "${jobs[@]}" BUILD="$BUILD" "$@"
		return
	fi
	PKG_CONFIG_SYSROOT_DIR=$sysroot \
		PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$MACHINE-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig \
		make -s "${jobs[@]}" BUILD="$BUILD" CROSS_COMPILE="$MACHINE-linux-gnu-" \
		CC="$MACHINE-linux-gnu-gcc --sysroot=$sysroot" "$@"
}
