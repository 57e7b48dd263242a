"""make install, uninstall and deb, all inside scratch folders."""

import os
from pathlib import Path

import pytest

from harness import ROOT, case, need_program, need_root, run, sprof
from project import commands, make

COMPLETIONS = {"share/bash-completion/completions/sprof", "share/zsh/site-functions/_sprof",
               "share/fish/vendor_completions.d/sprof.fish"}


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_layout(prefix):
    manuals = {f"share/man/man1/sprof-{name}.1" for name in commands()}
    assert {name for name in files_under(prefix) if not name.startswith("share/doc/sprof/")} == {
        "bin/sprof", "share/man/man1/sprof.1", *manuals, *COMPLETIONS,
        "lib/systemd/system/sprof-record.service", "etc/sprof-record.conf"}
    assert (prefix / "share/doc/sprof/docs/install.md").is_file()


def test_uninstall_removes_what_install_put_and_nothing_else(tmp_path):
    stage = tmp_path / "a stage"
    for _ in range(2):
        make("install", f"DESTDIR={stage}", "PREFIX=/opt/p")
    check_layout(stage / "opt/p")
    (stage / "opt/p/bin/other").touch()
    make("uninstall", f"DESTDIR={stage}", "PREFIX=/opt/p")
    assert files_under(stage) == {"opt/p/bin/other"}


@pytest.mark.parametrize("target", ["install", "uninstall"])
def test_another_program_of_the_name_is_left_alone(tmp_path, target):
    other = tmp_path / "usr/bin/sprof"
    other.parent.mkdir(parents=True)
    other.write_text("Read and display shared object profiling data.")
    assert "left alone" in make(target, f"DESTDIR={tmp_path}", "PREFIX=/usr", status=2).stderr
    assert files_under(tmp_path) == {"usr/bin/sprof"}
    assert other.read_text().startswith("Read")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    need_program("dpkg-shlibdeps")
    folder = tmp_path_factory.mktemp("deb")
    make("deb", f"DEB_DIR={folder}")
    (path,) = folder.glob("sprof_*.deb")
    return path


def test_the_package_declares_its_needs_and_keeps_to_usr_local(package, tmp_path):
    def field(name):
        return run("dpkg-deb", "--field", package, name).stdout.strip()

    assert f"sprof {field('Version')}\n" == sprof("--version").stdout
    assert {"libc6", "libdw1", "libzstd1"} <= set(field("Depends").replace("t64", "").split())
    assert field("Replaces") == field("Conflicts") == ""
    assert run("dpkg-deb", "--info", package, "conffiles").stdout.split() == [
        "/usr/local/etc/sprof-record.conf"]
    run("dpkg-deb", "--extract", package, tmp_path)
    check_layout(tmp_path / "usr/local")
    assert all(name.startswith("usr/local/") for name in files_under(tmp_path))


def test_removing_the_package_keeps_the_folders_of_the_system(package, tmp_path):
    def dpkg(*arguments):
        run("dpkg", f"--root={tmp_path}", f"--log={tmp_path}/log", "--force-depends",
            "--force-not-root", "--force-script-chrootless", "--force-bad-path", *arguments)

    dpkg("--install", package)
    check_layout(tmp_path / "usr/local")
    dpkg("--purge", "sprof")
    assert not files_under(tmp_path / "usr")
    assert (tmp_path / "usr/local/bin").is_dir()


def test_the_packaged_program_works_without_the_checkout(package, tmp_path):
    need_root()
    if run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    run("dpkg-deb", "--extract", package, tmp_path)
    run("cp", case("chain"), ".")
    script = """mount -t tmpfs none "$0" && test ! -e "$0/Makefile" &&
        sprof record -F 997 --call-graph dwarf,64000 -g -o out.data ./chain 0.3 &&
        sprof script -i out.data && sprof flamegraph -i out.data -o flame.svg"""
    env = {**os.environ, "PATH": f"{tmp_path}/usr/local/bin:{os.environ['PATH']}"}
    said = run("unshare", "-m", "sh", "-c", script, ROOT, env=env).stdout
    assert " hot+0x" in said and " outer+0x" in said
    assert "<script" in Path("flame.svg").read_text()
