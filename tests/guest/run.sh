#!/bin/bash
# usage: run.sh arm64-6.1|arm64-6.12|x86_64-6.1|x86_64-6.12 COMMAND
#
# Builds sprof and the workloads for a guest, boots it with no network, runs the shell COMMAND as
# root, and returns its exit status: 124 after GUEST_TIMEOUT seconds, 125 if the guest died.
#
# The command starts in /work, which holds copies of tests/ and of the build, as build/. sprof is on
# its PATH. Only /share, which is the host's build/guest/share, outlives the guest.
# GUEST_CPU replaces QEMU's -cpu, GUEST_TARGETS names more things to build, and GUEST_FILES more
# things to copy to /work. QEMU interrupts only between runs of straight code, unless
# GUEST_SINGLE_STEP is set, which is several times slower. GUEST_BUILD replaces the folder of the
# build, for a guest of the host's architecture.
set -euo pipefail
# shellcheck source=tests/guest/common.sh
. "$(dirname "$0")/common.sh"
cd "$HERE/../.."

[ $# = 2 ] || fail "usage: run.sh GUEST COMMAND"
choose_guest "$1"
read -ra targets <<<"all cases ${GUEST_TARGETS:-}"
make_for_guest "${targets[@]}"

share=build/guest/share
stage=build/guest/stage
kernel=$(kernel_folder "$ARCH" "$KERNEL")
system=$(system_folder "$ARCH")
mkdir -p "$share"
exec 9>build/guest/lock
flock 9
rm -rf "$stage" "$share/.status"
mkdir -p "$stage"/initramfs/{bin,dev,root} "$stage/work/build"
trap 'rm -rf "$stage"' EXIT

cp "$system/sysroot/bin/busybox" "$stage/initramfs/bin"
cp -r "$kernel/modules" "$stage/initramfs"
install "$HERE/init" "$stage/initramfs"
(cd "$stage/initramfs" && find . | cpio -o -H newc -R 0:0 --quiet) >"$stage/initramfs.cpio"

# A disk is many times faster than 9p, and has the inodes and mappings of a real machine.
read -ra files <<<"tests ${GUEST_FILES:-}"
cp -r "${files[@]}" "$kernel/spare-modules" "$stage/work"
programs=(sprof cases)
[ ! -d "$BUILD/truth" ] || programs+=(truth)
[ ! -d "$BUILD/tests/unit" ] || programs+=(tests/unit)
tar -C "$BUILD" -c --exclude '*.[od]' "${programs[@]}" | tar -C "$stage/work/build" -x
chmod -R a+rX "$stage/work"
mke2fs -q -t ext4 -O ^has_journal -d "$stage/work" "$stage/work.img" 2G >/dev/null
printf '%s\n' "$2" >"$share/.command"

timeout --foreground -k 5 "${GUEST_TIMEOUT:-600}" "qemu-system-$MACHINE" -accel tcg \
	${GUEST_SINGLE_STEP:+-singlestep} -M "$BOARD" -cpu "${GUEST_CPU:-$CPU}" -smp 3 -m 2048 \
	-nodefaults -nic none -display none -serial stdio -no-reboot \
	-kernel "$kernel/vmlinuz" -initrd "$stage/initramfs.cpio" \
	-append "console=$CONSOLE loglevel=1 panic=-1 no_timer_check cryptomgr.notests" \
	-drive "file=$system/root.img,format=raw,if=virtio,snapshot=on" \
	-drive "file=$stage/work.img,format=raw,if=virtio,cache=unsafe" \
	-virtfs "local,path=$share,mount_tag=share,security_model=none" </dev/null |
	sed -u 's/\r$//; /reboot: /d'
exit "$(cat "$share/.status" 2>/dev/null || echo 125)"
