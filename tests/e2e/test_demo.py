"""What a new user does first."""

from xml.etree import ElementTree

from harness import folded, has_path, share
from project import make


def test_the_demo_records_reports_and_draws(tmp_path):
    said = make("demo-run", f"DEMO_DIR={tmp_path}").stdout
    assert "Overhead" in said and "most_frequent_word" in said
    assert "Hottest lines of your own code" in said and "wordcount.c:" in said
    assert "most_frequent_word" in "".join(ElementTree.parse("flame.svg").getroot().itertext())
    assert share(folded(), lambda frames: has_path(frames, ["main", "most_frequent_word"])
                 or has_path(frames, ["main", "write_text"])) > 0.9
