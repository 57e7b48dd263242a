"""The build on other systems than this one, each played by a stand-in."""

import os
import re
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, need_program, run

BPF_OBJECT = "bpf/walker.bpf.o"
BROKEN_WRAPPER = "echo 'WARNING: bpftool not found for kernel 6.8.0-1' >&2; exit 2"


@pytest.fixture(autouse=True)
def plain_build_only():
    if SANITIZED:
        pytest.skip("the plain build covers the make targets")


def script(path, text):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def environment(**more):
    """Puts the folder bin first in PATH."""
    return {"PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}", **more}


def build(target, *settings, status=0):
    folder = Path("build").absolute()
    return run("make", "-C", ROOT, f"BUILD={folder}", "WERROR=1", *settings, folder / target,
               env=environment(), status=status)


def need_bpf_tools():
    if "NO_BPF" in os.environ:
        pytest.skip("this build has no BPF programs")


def test_another_clang_rebuilds_the_programs():
    need_bpf_tools()

    def clang(name, version):
        script(f"bin/{name}", f'[ "$1" != -dumpversion ] || exec echo {version}\n'
                              'while [ "$1" != -o ]; do shift; done; echo "$0" > "$2"')

    def is_rebuilt(name):
        return "walker.bpf.c" in build(BPF_OBJECT, f"CLANG={name}").stdout

    clang("one", 14)
    clang("other", 14)
    assert [is_rebuilt(name) for name in ("one", "one", "other")] == [True, False, True]
    clang("other", 19)
    assert is_rebuilt("other")


def test_ubuntu_s_wrapper_is_passed_over():
    need_bpf_tools()
    script("bin/bpftool", BROKEN_WRAPPER)
    script("tools/6.8.0-9/bpftool", "exit 0")
    script("tools/6.8.0-11/bpftool", BROKEN_WRAPPER)
    newest_that_runs = script("tools/6.8.0-10/bpftool", "exit 0")
    build("bpf/settings", f"BPFTOOL_PLACES=bpftool {Path.cwd()}/tools/*/bpftool")
    assert str(newest_that_runs) in Path("build/bpf/settings").read_text()


def test_a_wrapper_alone_counts_as_missing():
    need_bpf_tools()
    script("bin/bpftool", BROKEN_WRAPPER)
    said = build(BPF_OBJECT, "BPFTOOL_PLACES=bpftool", status=2).stderr
    assert "without: bpftool" in said and "linux-tools-generic" in said


def test_red_hat_s_place_for_the_demangler():
    headers = Path("include").absolute()
    headers.mkdir()
    for header in [*Path("/usr/include").iterdir(), *Path("/usr/include/libiberty").glob("*")]:
        if header.name != "libiberty" and not (headers / header.name).is_symlink():
            (headers / header.name).symlink_to(header)
    own = run("gcc", "-print-file-name=include").stdout.strip()
    machine = run("gcc", "-print-multiarch").stdout.strip()
    build("src/symbol/demangle/demangle.o", "NO_BPF=1", "CC=gcc",
          f"CPPFLAGS=-nostdinc -isystem {own} -isystem {headers} -isystem {headers}/{machine}")


def test_capstone_6_has_the_old_names_only_on_request():
    Path("capstone.h").write_text("""
#pragma GCC system_header
#include_next <capstone.h>
#ifndef CAPSTONE_AARCH64_COMPAT_HEADER
#pragma GCC poison CS_ARCH_ARM64 cs_arm64 ARM64_INS_BL ARM64_INS_BLR ARM64_OP_IMM
#endif
int built_with_the_stand_in;
""")
    target = "src/analysis/annotate/disassemble.o"
    build(target, "NO_BPF=1", f"CPPFLAGS=-I{Path.cwd()}")
    assert b"built_with_the_stand_in" in Path("build", target).read_bytes()


def packages_for(os_release, *lists):
    """What .ci/setup would install on a system that has nothing."""
    need_program("dpkg")
    Path("os-release").write_text(os_release.replace(";", "\n"))
    script("bin/dpkg-query", "")
    script("bin/apt-get", "")
    script("bin/id", "echo 0")
    said = run(ROOT / ".ci/setup", *lists, env=environment(OS_RELEASE="./os-release")).stdout
    return set(said.split("apt-get: ")[1].split())


@pytest.mark.parametrize("os_release, wanted", [
    ("ID=debian;VERSION_ID=12", "bpftool"),
    ("ID=debian", "bpftool"),
    ("ID=ubuntu;VERSION_ID=24.04;ID_LIKE=debian", "linux-tools-generic"),
    ("ID=linuxmint;ID_LIKE='ubuntu debian'", "linux-tools-generic"),
])
def test_each_system_gets_its_own_bpftool(os_release, wanted):
    assert packages_for(os_release, "bpf") & {"bpftool", "linux-tools-generic"} == {wanted}


def test_the_manual_names_what_setup_installs_on_ubuntu():
    command = re.search(r"install --no-install-recommends ([^`]*)",
                        (ROOT / "docs/install.md").read_text())[1]
    # Where another flavour of libcurl is installed, as it may be here, setup leaves that one.
    assert set(command.split()) - {"\\"} == packages_for("ID=ubuntu", "build", "bpf") | {
        "libcurl4-openssl-dev"}
