"""A recording names its code whatever becomes of the files, and never by the wrong file."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (ROOT, SPROF, case, folded, need_mount_namespace, need_program, need_root,
                     run, share, sprof)
from naming import (INLINED, SECONDS, assert_only_offsets, assert_path, build, build_id,
                    copy_with_libraries, names, perf_record, record, report,
                    split_debug_file, stacks_in)
from recording import CHAIN, finish, ordinary_user, recording, running, samples, wait_until

RENAMED = ["-Dhot=rebuilt_hot", "-Dinner=rebuilt_inner"]
IDENTITIES = pytest.mark.parametrize("identity", ["-Wl,--build-id", "-Wl,--build-id=none"])
EVENT = ["-g", "-e", "cpu-clock:u"]


def has_started(pid, name):
    return Path(f"/proc/{pid}/comm").read_text().strip() == name


def record_for_a_while(*arguments, more=300, **options):
    """Records until there are enough samples, and until then the target is sure to live."""
    with recording(*EVENT, *arguments, **options) as recorder:
        wait_until(lambda: samples() >= more)
        return finish(recorder, signal.SIGINT)


@pytest.mark.guest(once=True)
def test_deleted_after_the_run():
    shutil.copy(case("inlined"), "app")
    record("./app", SECONDS)
    before = report("--sort", "symbol,srcline")
    os.unlink("app")
    assert_path("app", INLINED)
    assert "inlined.c:6" in before
    assert report("--sort", "symbol,srcline") == before


@pytest.mark.guest
def test_deleted_before_attaching():
    shutil.copy(case("chain"), "app")
    with running("./app", "600") as app:
        wait_until(lambda: has_started(app.pid, "app"))
        os.unlink("app")
        record_for_a_while("-p", app.pid)
    assert_path("app", CHAIN)


def test_an_ordinary_user_names_a_deleted_program():
    with ordinary_user(case("chain")) as user, running("./chain", "600", **user) as app:
        wait_until(lambda: has_started(app.pid, "chain"))
        os.unlink("chain")
        with recording(*EVENT, "-p", app.pid, program="./sprof", **user) as recorder:
            script = ["./sprof", "script", "-G"]
            wait_until(lambda: run(*script, status=None, **user).stdout.count("\n") >= 100)
            finish(recorder, signal.SIGINT)
        assert_path("chain", CHAIN, "-f")


@IDENTITIES
def test_rebuilt_after_the_run(identity):
    record(build("app", identity), SECONDS)
    build("app", identity, *RENAMED)
    assert_path("app", CHAIN)


@IDENTITIES
def test_rebuilt_in_place_during_the_run(identity):
    build("app", identity)
    build("next", identity, *RENAMED)
    script = "./app 600 & read go; kill $!; wait; cat next > app; ./app 0.2"
    with recording(*EVENT, "sh", "-c", script, stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: samples() >= 300)
        recorder.stdin.write("\n")
        finish(recorder)
    lines = sprof("script", "--dsos", "app", "-G", "-F", "pid,ip,sym", "--no-inline").stdout
    hot_by_pid = {}
    for pid, *_, name in (line.split() for line in lines.splitlines() if line.endswith("hot")):
        hot_by_pid.setdefault(pid, set()).add(name)
    assert list(hot_by_pid.values()) == [{"hot"}, {"rebuilt_hot"}]
    assert share(stacks_in("app"), lambda frames: {"hot", "rebuilt_hot"} & set(frames)) >= 0.9


@IDENTITIES
def test_only_in_a_container(identity, tmp_path):
    need_mount_namespace()
    copy_with_libraries(build("app", identity, "-g", source="inlined.c"), tmp_path / "image")
    os.unlink("app")
    os.mkdir("root")
    script = ("mount -t tmpfs none root && cp -r image/* root && rm -r image && "
              "exec chroot root /app 600")
    with running("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
                 script) as outer:
        children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
        pid = wait_until(lambda: children.read_text().strip())
        wait_until(lambda: has_started(pid, "app"))
        record_for_a_while("-p", pid)
    assert_path("app", INLINED)


def test_a_container_that_starts_and_ends_during_the_run(tmp_path):
    need_mount_namespace()
    copy_with_libraries(case("chain"), tmp_path / "image")
    os.mkdir("root")
    script = ("mount -t tmpfs none root && cp -r image/* root && rm -r image && "
              "{ chroot root /chain 600 & read go; }")
    with recording(*EVENT, "unshare", "--mount", "--pid", "--fork", "sh", "-c", script,
                   stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: samples() >= 1000)
        recorder.stdin.write("\n")
        finish(recorder)
    assert_path("chain", CHAIN)


@pytest.mark.guest(once=True)
def test_main_thread_has_exited():
    shutil.copy(case("main_exited"), "app")
    with running("./app", "600") as app:
        wait_until(lambda: ") Z " in Path(f"/proc/{app.pid}/stat").read_text())
        os.unlink("app")
        record_for_a_while("-p", app.pid)
    assert_path("app", ["worker", "hot"])


@pytest.mark.guest(once=True)
def test_libraries_at_one_address_keep_their_own_names():
    record(case("dlopen_reuse"), "0.4", case("liba.so"), case("libb.so"))
    assert_path("liba.so", ["entry", "hot_a"])
    assert_path("libb.so", ["entry", "hot_b"])


@pytest.mark.guest(once=True)
def test_vdso_and_kernel_are_stored():
    need_mount_namespace()
    sprof("record", "-g", "-e", "cpu-clock", "sh", "-c",
          f"{case('vdso')} 0.2; dd if=/dev/zero of=/dev/null bs=64k count=20000")
    stacks = folded("--symfs", "nowhere", "--annotate")
    assert any(name.endswith("_clock_gettime") for name in names(stacks))
    assert "vfs_read_[k]" in names(stacks)
    hidden = run("unshare", "-m", "sh", "-c", 'mount --bind /dev/null /proc/kallsyms && "$@"', "-",
                 SPROF, "folded", "--annotate").stdout
    assert hidden == sprof("folded", "--annotate").stdout


def test_a_kept_recording_still_has_its_inlines_and_lines():
    kept = ["-f", "-i", ROOT / "tests/fixtures/formats/version-1.data"]
    assert_path("inlined", INLINED, *kept)
    assert "inlined.c:6" in report(*kept, "--sort", "srcline")


@IDENTITIES
def test_without_stored_symbols_another_file_is_never_used(identity):
    perf_record(build("app", identity), SECONDS)
    assert_path("app", CHAIN)
    build("app", identity, *RENAMED, "-O1")
    assert_only_offsets("app")
    assert "differs from the recorded file" in report()


def test_without_stored_symbols_a_file_replaced_during_the_run_is_never_used():
    build("app")
    build("next", *RENAMED, "-O1")
    perf_record("sh", "-c", "./app 0.2; mv next app; sleep 0.05")
    assert_only_offsets("app")
    assert "was replaced while it was being recorded" in report()


def test_symfs_supplies_the_recorded_file(tmp_path):
    app = build("app")
    perf_record(app, SECONDS)
    moved = tmp_path / "root" / app.relative_to("/")
    moved.parent.mkdir(parents=True)
    app.rename(moved)
    assert_only_offsets("app")
    assert "--symfs" in report()
    assert_path("app", CHAIN, "--symfs", "root")


def test_debug_symbols_installed_later_serve_a_recording(tmp_path):
    app = build("app", "-g", source="inlined.c")
    identity = build_id(app)
    split_debug_file(app, f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    record(app, SECONDS)
    app.unlink()
    assert_only_offsets("app")
    assert_path("app", INLINED, "--symfs", "root")


@pytest.mark.parametrize("plant", ["fifo", "device", "link out of the root"])
def test_planted_debug_files_are_not_opened(plant, tmp_path):
    need_root()
    split_debug_file(build("app", "-static"), "app.debug")
    run("objcopy", "--add-gnu-debuglink=app.debug", "app")
    copy_with_libraries("app", tmp_path / "root")
    if plant == "fifo":
        os.mkfifo("root/app.debug")
    elif plant == "device":
        os.mknod("root/app.debug", 0o20666, os.stat("/dev/zero").st_rdev)
    else:
        os.symlink(tmp_path / "app.debug", "root/app.debug")
    with running(need_program("chroot"), "root", "/app", "600") as app:
        wait_until(lambda: has_started(app.pid, "app"))
        record_for_a_while("-p", app.pid)
    assert_only_offsets("app")


def test_a_debug_file_inside_a_container_is_found(tmp_path):
    need_root()
    split_debug_file(build("app", "-static"), "root/elsewhere/app.debug")
    run("objcopy", "--add-gnu-debuglink=root/elsewhere/app.debug", "app", "root/app")
    os.symlink("/elsewhere/app.debug", "root/app.debug")
    with running(need_program("chroot"), "root", "/app", "600") as app:
        wait_until(lambda: has_started(app.pid, "app"))
        record_for_a_while("-p", app.pid)
    assert_path("app", CHAIN)


def test_a_fifo_in_place_of_split_dwarf_does_not_block():
    app = build("app", "-g", "-gsplit-dwarf", source="inlined.c")
    for path in Path().glob("*.dwo"):
        path.unlink()
        os.mkfifo(path)
    record(app, SECONDS)
    assert_path("app", ["main", "outer"])


def test_a_mapped_file_that_shrinks_does_no_harm():
    for name in ("liba.so", "libb.so"):
        shutil.copy(case(name), name)
    with running(case("dlopen_reuse"), "2400", stdout=subprocess.DEVNULL) as app:
        wait_until(lambda: "liba.so" in Path(f"/proc/{app.pid}/maps").read_text())
        with recording(*EVENT, "-p", app.pid) as recorder:
            wait_until(lambda: samples() >= 300)
            os.truncate("liba.so", 100)
            finish(recorder)
    assert_path("liba.so", ["entry", "hot_a"])
