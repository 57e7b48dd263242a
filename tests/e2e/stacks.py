"""What the tests of unwinding share."""

import ctypes
import errno
import functools
import os
import platform
import re
import struct
from pathlib import Path

import pytest

from harness import SPROF, case_source, folded, has_path, need_program, run, share, sprof

PT_LOAD = 1
CLONE_SIZE = 0x60
LOADER_START_SIZE = 0x60
TRUNCATED = "[truncated]"
OMITTED = "[omitted]"
# Where a thread begins: in a program, the dynamic loader, the C library or Go's runtime. Go's
# scheduler starts afresh on an empty stack at each runtime.mcall.
ENTRY = re.compile(r"_start|_dl_start_user|(__GI_)?_*clone3?|thread_start|"
                   r"runtime\.(goexit|mstart|mcall|rt0_go|clone)(\.abi0)?")
KERNEL_ENTRY = re.compile(r"entry_SYSCALL\w+|asm_\w+|el0t_\w+|ret_from_fork\w*")
# A thread in one of these kernel functions may have no user stack at all.
WITHOUT_USER_STACK = {"do_exit", "load_elf_binary", "kthread"}


def bpf_load_error():
    """Loads the smallest BPF program for perf events, without sprof. Returns the errno, or 0."""
    load_program, perf_event_type = 5, 7
    return_zero = ctypes.create_string_buffer(struct.pack("<QQ", 0xb7, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    request = struct.pack("IIQQ", perf_event_type, 2, ctypes.addressof(return_zero),
                          ctypes.addressof(licence))
    number = {"x86_64": 321, "aarch64": 280}[platform.machine()]
    descriptor = ctypes.CDLL(None, use_errno=True).syscall(number, load_program, request,
                                                           len(request))
    if descriptor < 0:
        return ctypes.get_errno()
    os.close(descriptor)
    return 0


@functools.cache
def why_no_bpf():
    """What this build, kernel or user lacks for BPF."""
    if os.environ.get("NO_BPF"):
        return "this build has no BPF"
    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if release < (6, 1):
        return "BPF needs Linux 6.1"
    if release < (6, 4) and "can deadlock" in sprof("doctor", status=None).stdout:
        return "this kernel can deadlock in BPF"
    if not os.path.exists("/sys/kernel/btf/vmlinux"):
        return "the kernel has no BTF"
    error = bpf_load_error()
    assert error in (0, errno.EPERM, errno.ENOSYS), os.strerror(error)
    return "this user may not load BPF programs" if error else None


def need_bpf():
    """Skips where no such program could load. Anywhere else, sprof's programs must load."""
    if reason := why_no_bpf():
        pytest.skip(reason)


def record(mode, *command, options=(), **settings):
    """Records a command, and returns what sprof said and the stacks, weighted by samples."""
    if mode in ("bpf", "-g"):
        need_bpf()
    flags = ["-g"] if mode == "-g" else ["--call-graph", mode]
    settings.setdefault("timeout", 600)
    said = run(settings.pop("program", SPROF), "record", *flags, *options, "--", *command,
               **settings).stderr
    return said, folded("--samples", "--no-inline", "-f")


def within(stacks, function):
    return [(frames, weight) for frames, weight in stacks if function in frames[1:]]


def entry_offset(path):
    """The file offset of a 64-bit ELF program's entry point, or None."""
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"\x7fELF\2"):
        entry, table, count = struct.unpack_from("<QQ16xH", start, 24)
        for kind, offset, address, size in struct.iter_unpack("<I4xQQ8xQ16x",
                                                              start[table:table + 56 * count]):
            if kind == PT_LOAD and address <= entry < address + size:
                return entry - address + offset
    return None


@functools.cache
def entry_offsets(program):
    """Of the installed programs of that name, gcc's own and the dynamic loader included."""
    folders = [*map(Path, os.get_exec_path()), *Path("/usr/lib/gcc").glob("*/*"),
               *Path("/lib").glob("*-linux-gnu")]
    return {entry_offset(folder / program) for folder in folders if (folder / program).is_file()}


@functools.cache
def clone_offset():
    maps = Path("/proc/self/maps").read_text()
    base = int(re.search(r"^(\w+)-.*/libc\.so\.6$", maps, re.M)[1], 16)
    return ctypes.cast(ctypes.CDLL(None).clone, ctypes.c_void_p).value - base


def is_entry(name):
    """Whether a thread begins there. A stripped program's `_start` is named by its offset."""
    if stripped := re.fullmatch(r"(.+)\+0x([0-9a-f]+)", name):
        program, offset = stripped[1], int(stripped[2], 16)
        if program == "libc.so.6":
            # Without debug symbols, the new thread's half of clone has no name.
            return 0 < offset - clone_offset() < CLONE_SIZE
        if program.startswith("ld-linux"):
            # Nor has _dl_start_user, which is the rest of the loader's _start.
            return any(0 <= offset - entry < LOADER_START_SIZE for entry in entry_offsets(program))
        return offset in entry_offsets(program)
    return bool(ENTRY.fullmatch(name.split("@")[0]))


def is_whole(frames):
    """Whether a stack, from comm to leaf, begins at its thread's entry."""
    if len(frames) < 2 or TRUNCATED in frames:
        return False
    if KERNEL_ENTRY.fullmatch(frames[1]):
        return not WITHOUT_USER_STACK.isdisjoint(frames)
    return is_entry(frames[1])


def assert_true_path(stacks, path, least=0.99):
    """Of the samples in the last function of path, nearly all have all of it, up to an entry."""
    hot = within(stacks, path[-1])
    right = share(hot, lambda frames: has_path(frames, path) and is_whole(frames))
    assert right >= least, "\n".join(f"{';'.join(frames[:40])} {n}" for frames, n in hot[:20])


def ways(said):
    """How many samples were finished in the kernel, and how many from copies."""
    return [int(n) for n in re.search(r"(\d+) in the kernel, (\d+) from", said).groups()]


def compile_case(name, output, *flags, compiler="gcc"):
    """Builds a workload with other flags. Only a missing compiler or linker is a skip."""
    for flag in flags:
        if flag.startswith("-fuse-ld="):
            need_program("ld." + flag.removeprefix("-fuse-ld="))
    run(need_program(compiler), "-O2", "-g", "-fno-optimize-sibling-calls", "-fomit-frame-pointer",
        *flags, "-o", output, case_source(f"{name}.c"))
    return f"./{output}"


def compile_32_bit_case(name, *flags):
    if not os.path.isabs(run("gcc", "-m32", "-print-file-name=32/libgcc.a").stdout):
        pytest.skip("gcc's 32-bit libraries are not installed")
    program = compile_case(name, name, "-m32", *flags, "-idirafter",
                           "/usr/include/x86_64-linux-gnu")
    try:
        run(program, "0")
    except OSError as error:
        pytest.skip(f"cannot run 32-bit programs: {error}")
    return program


def script_stacks(*arguments):
    """The address and the name of each sample's frames."""
    text = sprof("script", "-F", "tid,time,ip,sym,dso", "--no-inline", *arguments).stdout
    return [block.strip().splitlines() for block in text.split("\n\n") if block.strip()]
