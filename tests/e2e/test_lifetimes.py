"""What the recorder and the reader remember of files and processes, and for how long."""

import shutil
from pathlib import Path

import pytest

from harness import SANITIZED, SPROF, case, folded, need_program, run, sprof
from recording import CHAIN
from stacks import assert_true_path


@pytest.mark.parametrize("mode", [["-g"], ["--call-graph", "dwarf"]], ids=" ".join)
def test_a_file_that_was_missed_once_is_unwound_when_it_is_back(mode):
    shutil.copy(case("chain"), "app")
    # The recorder is stopped for the first run, and the file is away when it catches up.
    sprof("record", *mode, "-F", 199, "bash", "-c",
          "sleep 0.3; kill -STOP $PPID; ./app 0.1; mv app away; kill -CONT $PPID; sleep 0.7; "
          "mv away app; ln -s app second; ./second 0.4")
    assert_true_path(folded("--comms", "second"), CHAIN)


def peak_megabytes(*arguments):
    run(need_program("time"), "-f", "%M", "-o", "peak", SPROF, *arguments)
    return int(Path("peak").read_text()) / 1000


@pytest.mark.skipif(SANITIZED, reason="sanitizers multiply the use of memory")
def test_children_share_the_mappings_of_their_parent():
    assert peak_megabytes("record", "-g", "-F", 99, case("fork_memory")) < 70
    assert sprof("script", "-F", "comm").stdout.count("fork_memory") > 0
    assert peak_megabytes("report", "--stdio") < 70
