"""What the recorder and the reader remember of files and processes, and for how long."""

import shutil

import pytest

from harness import case, folded, has_path, share, sprof
from recording import CHAIN


@pytest.mark.parametrize("mode", [["-g"], ["--call-graph", "dwarf"]], ids=" ".join)
def test_a_file_that_was_missed_once_is_unwound_when_it_is_back(mode):
    shutil.copy(case("chain"), "app")
    # The recorder is stopped for the first run, and the file is away when it catches up.
    sprof("record", *mode, "-F", 199, "bash", "-c",
          "sleep 0.3; kill -STOP $PPID; ./app 0.1; mv app away; kill -CONT $PPID; sleep 0.7; "
          "mv away app; ln -s app second; ./second 0.4")
    assert share(folded("--comms", "second"), lambda frames: has_path(frames, CHAIN)) > 0.9
