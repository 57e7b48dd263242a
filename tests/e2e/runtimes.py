"""What the tests of language runtimes share: the versions to run, and where to find them."""

import os
import shutil
from pathlib import Path

import pytest

from harness import ROOT, need_program, run

SYSTEM = "system"


def environments():
    """Yields the program, name, mark and packages of each line of environments.txt."""
    for line in (ROOT / "tests/runtimes/environments.txt").read_text().splitlines():
        if words := line.partition("#")[0].split():
            yield *words[:3], words[3:]


def versions(program):
    """Runs a test with each `version` of program: the system's, or those of make test-runtimes."""
    wanted = os.environ.get("SPROF_RUNTIMES", "").split()
    names = [name for owner, name, mark, _ in environments() if owner == program and
             ("all" in wanted or name in wanted or (mark == "end" and "ends" in wanted))]
    parameters = pytest.mark.parametrize("version", names if wanted else [SYSTEM])
    return lambda test: pytest.mark.versions(parameters(test))


def runtime_program(program, version):
    """The path of program in that version, which is fetched if it is not in the cache."""
    if version == SYSTEM:
        return Path(shutil.which(program, path="/usr/bin") or need_program(program))
    folder = Path(os.environ["SPROF_RUNTIMES_DIR"], version)
    if not (folder / "bin" / program).exists():
        (packages,) = (packages for _, name, _, packages in environments() if name == version)
        run(need_program("micromamba"), "create", "--yes", "--quiet", "--prefix", folder,
            "--root-prefix", folder.parent / "micromamba", "--override-channels",
            "--channel", "conda-forge", *packages, timeout=1200)
    return folder / "bin" / program
