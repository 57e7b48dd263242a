"""The flame graph: as a file, and in a browser."""

import re
from collections import Counter, namedtuple
from pathlib import Path
from xml.etree import ElementTree

import pytest

import profiles
from browser import ESCAPE, chromium
from harness import case, folded, shared, sprof
from profiles import write_folded

SVG = "{http://www.w3.org/2000/svg}"
Frame = namedtuple("Frame", "name samples tooltip path x y width fill label")


def draw(*arguments):
    sprof("flamegraph", "-o", "graph.svg", *arguments)
    return Path("graph.svg")


def text_of(graph, name):
    return "".join(ElementTree.parse(graph).find(f".//*[@id='{name}']").itertext())


def frames_of(graph):
    frames, path = [], []
    for group in ElementTree.parse(graph).find(".//*[@id='frames']"):
        tooltip, rect = group.findtext(SVG + "title"), group.find(SVG + "rect")
        name, samples = re.match(r"(.*) \(([\d,]+) samples, [\d.]+%\)$", tooltip, re.M).groups()
        path[int(group.get("data-f").split()[2]):] = [name]
        frames.append(Frame(name, int(samples.replace(",", "")), tooltip, ";".join(path[1:]),
                            float(rect.get("x")[:-1]), int(rect.get("y")),
                            float(rect.get("width")[:-1]), bytes.fromhex(rect.get("fill")[1:]),
                            group.findtext(SVG + "text")))
    return frames


def by_path(graph):
    return {frame.path: frame for frame in frames_of(graph)}


def strongest_channel(frame):
    return "rgb"[frame.fill.index(max(frame.fill))]


@pytest.fixture
def small():
    return write_folded("small.folded", profiles.SMALL)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


def test_frames_have_their_tooltips_places_and_labels(small):
    assert [(f.tooltip, f.x, f.width, f.label) for f in frames_of(draw("-i", small))] == [
        ("all (5,000 samples, 100%)", 0, 100, "all"),
        ("main (5,000 samples, 100.00%)", 0, 100, "main"),
        ("parse (3,500 samples, 70.00%)", 0, 70, "parse"),
        ("lex (2,000 samples, 40.00%)", 0, 40, "lex"),
        ("parse (1,000 samples, 20.00%)", 40, 20, "parse"),
        ("Lex (1,000 samples, 20.00%)", 40, 20, "Lex"),
        ("render (1,500 samples, 30.00%)", 70, 30, "render"),
        ("draw (1,400 samples, 28.00%)", 70, 28, "draw"),
    ]
    assert text_of("graph.svg", "title") == "Flame Graph"
    assert text_of("graph.svg", "caveats") == ""


def test_a_label_loses_its_template_arguments_before_its_end():
    name = f"std::vector<{'std::string, ' * 30}int>::push_back"
    assert frames_of(draw("-i", write_folded("cxx", f"{name} 1\n")))[1].label == \
        "std::vector<...>::push_back"


def test_reverse_inverted_and_title(small):
    upright = by_path(draw("-i", small))
    assert upright["main"].y > upright["main;parse"].y
    turned = by_path(draw("-i", small, "--reverse", "--inverted", "--title", "a <b> & \x01"))
    assert turned["lex"].y < turned["lex;parse"].y
    assert turned["lex;parse;main"].samples == 2000 and turned["parse"].samples == 500
    assert text_of("graph.svg", "title") == "a <b> & \\x01"


def test_widths_follow_periods_and_the_kernel_has_its_own_colour():
    frames = by_path(draw("-i", profiles.write_timed("timed.txt")))
    assert frames["app"].tooltip == "app (200 samples, 75.00%)"
    assert strongest_channel(frames["io;start;write"]) == "r"
    assert strongest_channel(frames["io;start;write;k_write"]) == "b"
    assert "kernel" in text_of("graph.svg", "legend")


def test_a_recording_gives_the_stacks_of_folded():
    sprof("record", "-q", "--call-graph", "fp", case("chain-fp"), 0.2)
    expected = Counter()
    for frames, samples in folded("--samples"):
        for depth in range(len(frames) + 1):
            expected[";".join(frames[:depth])] += samples
    drawn = Counter()
    for frame in frames_of(draw()):
        drawn[frame.path] += frame.samples
    assert drawn == expected and any("main" in path.split(";") for path in drawn)


def test_a_deep_stack_is_drawn_whole():
    deep = write_folded("deep.folded", ";".join(f"f{depth}" for depth in range(3000)) + " 1\n")
    assert frames_of(draw("-i", deep))[-1].name == "f2999"


def test_public_text_with_odd_names_gives_valid_xml():
    graph = draw("-i", shared("public/script/flamegraph/perf-vertx-stacks-01.txt"))
    assert len(frames_of(graph)) > 100


def test_diff_colours_what_changed_beyond_noise():
    before = write_folded("before", "main;parse 1000\nmain;render 1000\nmain;io 900\nmain;old 100")
    after = write_folded("after", "main;parse 3000\nmain;render 1010\nmain;io 300\nmain;new 200")
    frames = by_path(draw("-i", after, "--diff", before))
    assert frames["main;parse"].tooltip.endswith("\n+200.0% from 1,000 samples")
    assert frames["main;render"].tooltip.endswith("\n+1.0% from 1,000 samples, within noise")
    assert frames["main;new"].tooltip.endswith("\nnot sampled before")
    assert [strongest_channel(frames[f"main;{name}"]) for name in ("parse", "io")] == ["r", "b"]
    assert max(frames["main;render"].fill) - min(frames["main;render"].fill) < 10
    assert "3.33% of the weight before" in text_of("graph.svg", "caveats")


def test_normalize_compares_shares(small):
    doubled = write_folded("doubled", profiles.SMALL * 2)
    assert not any("noise" in f.tooltip for f in frames_of(draw("-i", doubled, "--diff", small)))
    graph = draw("-i", doubled, "--diff", small, "--normalize")
    assert all("+0.0%" in frame.tooltip for frame in frames_of(graph))


def test_diff_matches_a_renamed_program():
    before = profiles.write_timed("before")
    after = write_folded("after", before.read_text().replace("app 10/", "v2 10/")
                         .replace("io 10/", "io2 10/"))
    assert "+0.0%" in by_path(draw("-i", after, "--diff", before))["main;parse"].tooltip


@pytest.mark.parametrize("arguments, status, cause", [
    (["--focus", "absent"], 1, "no samples"),
    (["--normalize"], 2, "needs --diff"),
    (["--width", "5"], 2, "between"),
    (["--percent-limit", "101"], 2, "100%"),
    (["--diff", "absent"], 1, "absent"),
    (["--diff", "graph.svg"], 2, "would be overwritten"),
    (["-o", "small.folded"], 2, "would be overwritten"),
    (["-o", "/dev/full"], 1, "No space left"),
])
def test_a_failure_names_its_cause_and_spoils_no_file(small, arguments, status, cause):
    earlier = write_folded("graph.svg", "earlier")
    result = sprof("flamegraph", "-i", small, "-o", earlier, *arguments, status=status)
    assert cause in result.stderr
    assert earlier.read_text() == "earlier" and small.read_text() == profiles.SMALL


def test_pipes(small):
    assert sprof("flamegraph", "-i", "-", input=profiles.SMALL).stdout == \
        draw("-i", small).read_text()


def rect_of(browser, tooltip):
    return browser.run("return [...document.querySelectorAll('#frames title')]"
                       ".find((t) => t.textContent.startsWith(arguments[0])).nextSibling", tooltip)


def share_of_width(browser, tooltip):
    width = "return arguments[0].getBoundingClientRect().width"
    return browser.run(width, rect_of(browser, tooltip)) / browser.run(
        width, rect_of(browser, "all ("))


def search(browser, pattern):
    browser.type(ESCAPE)
    browser.click("#search")
    browser.type(pattern)
    return browser.text("#matched")


def test_zoom_and_reset(browser, small):
    browser.open(draw("-i", small))
    browser.click(rect_of(browser, "parse (3,500"))
    assert browser.text("#details") == "parse (3,500 samples, 70.00%)"
    assert [share_of_width(browser, name) for name in ("main", "parse (3", "lex", "render")] == \
        pytest.approx([1, 1, 4 / 7, 0], abs=0.01)
    browser.click("#unzoom")
    assert share_of_width(browser, "render") == pytest.approx(0.3, abs=0.01)
    assert browser.errors() == []


def test_zoom_gives_a_narrow_frame_its_label(browser):
    browser.open(draw("-i", write_folded("narrow", "main;wide 990\nmain;a_narrow_one;leaf 10\n")))
    label = "return arguments[0].nextSibling?.textContent ?? ''"
    assert browser.run(label, rect_of(browser, "leaf")) == ""
    browser.click(rect_of(browser, "a_narrow_one"))
    assert browser.run(label, rect_of(browser, "leaf")) == "leaf"


def test_search_counts_nested_matches_once(browser, small):
    browser.open(draw("-i", small))
    assert search(browser, "parse") == "Matched: 70.00%"
    assert browser.run("return document.querySelectorAll('.match').length") == 2
    assert search(browser, "parse|lex|draw") == "Matched: 98.00%"
    assert search(browser, "^all$|samples") == "Matched: 0.00%"
    assert search(browser, "(") == "Not found, and not a valid regular expression"
    assert search(browser, "^lex") == "Matched: 40.00%"
    browser.click("#ignorecase")
    assert browser.text("#matched") == "Matched: 60.00%"
    browser.type(ESCAPE)
    assert browser.text("#matched") == ""
    browser.open(Path("graph.svg"), "?s=render")
    assert browser.text("#matched") == "Matched: 30.00%"
    assert browser.errors() == []


def test_search_counts_frames_too_narrow_to_draw(browser):
    stacks = profiles.random_stacks(5000, 12, 20)
    graph = draw("-i", write_folded("many", profiles.as_folded(stacks)))
    assert 1000 < len(frames_of(graph)) <= 20000
    assert "left out" in text_of(graph, "caveats")

    def true_percent(names):
        return 100 * sum(n for frames, n in stacks if names & set(frames)) / sum(
            n for _, n in stacks)

    def figures(pattern):
        browser.open(graph, f"?s={pattern}")
        return [float(figure) for figure in re.findall(r"([\d.]+)%", browser.text("#matched"))]

    total, drawn = figures("^fn7$")
    assert drawn < total == pytest.approx(true_percent({"fn7"}), abs=0.006)
    least, most, drawn = figures("^fn[78]$")
    assert drawn < least < true_percent({"fn7", "fn8"}) < most
    assert figures("main") == [100]


def test_hostile_names_stay_text(browser):
    graph = draw("-i", write_folded("hostile", profiles.hostile()))
    frames = frames_of(graph)
    assert {frame.name for frame in frames} == {"all", "main", "leaf", *profiles.HOSTILE_NAMES}
    assert all(frame.name.startswith(frame.label.split("..")[0]) for frame in frames)
    browser.open(graph)
    assert search(browser, "2%\\)$|onerror") == "Matched: 33.33%"
    browser.click(rect_of(browser, "</script>"))
    assert browser.text("#details").startswith(profiles.HOSTILE_NAMES[0])
    assert browser.run("return [window.broken, document.querySelector('img')]") == [None, None]
    assert browser.errors() == []


def test_the_controls_of_a_tall_graph_stay_in_sight(browser):
    browser.open(draw("-i", write_folded("tall", "f;" * 400 + "leaf 1\n")))
    in_sight = ("const box = arguments[0].getBoundingClientRect();"
                "return box.top >= 0 && box.bottom <= window.innerHeight")
    for element in rect_of(browser, "all ("), browser.find("#search"), browser.find("#legend"):
        assert browser.wait(lambda: browser.run(in_sight, element))


def test_it_has_a_size_as_an_image(browser, small):
    draw("-i", small, "--width", 900)
    browser.open(write_folded("page.html", '<img src="graph.svg">'))
    assert browser.run("return document.images[0].naturalWidth") == 900
