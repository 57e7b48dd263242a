"""The HTML page, in a browser."""

import functools
import re
from pathlib import Path

import pytest

import profiles
from browser import chromium
from harness import case, sprof
from page import at_frame, children, choose_threads, drag, show_page, table, tooltip
from profiles import write_folded
from stacks import need_bpf


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


@pytest.fixture
def show(browser):
    yield functools.partial(show_page, browser)
    assert browser.errors() == []


def test_the_table_sorts_and_gives_callers_and_callees(browser, show):
    show("-i", write_folded("small", profiles.SMALL))
    assert [row[:3] for row in table(browser, "functions")] == [
        ["40.00%", "40.00%", "lex"], ["28.00%", "28.00%", "draw"], ["20.00%", "20.00%", "Lex"],
        ["70.00%", "10.00%", "parse"], ["30.00%", "2.00%", "render"], ["100.00%", "0.00%", "main"]]
    browser.click("th[data-key=name]")
    assert list(children(browser)) == ["Lex", "draw", "lex", "main", "parse", "render"]
    browser.click("th[data-key=name]")
    assert list(children(browser))[0] == "render"
    browser.click("th[data-key=children]")
    browser.click("#functions tbody tr:nth-child(2)")
    assert browser.text("#chosen") == "parse"
    assert table(browser, "callers") == [["70.00%", "main"], ["20.00%", "parse"]]
    assert sorted(table(browser, "callees")) == [
        ["20.00%", "Lex"], ["20.00%", "parse"], ["40.00%", "lex"]]
    browser.click("#callers tbody tr")
    assert browser.text("#chosen") == "main"
    assert not browser.find("#timeline").is_displayed()
    assert not browser.find("#thread").is_displayed()


def test_the_flame_graph_zooms_reverses_and_searches(browser, show):
    show("-i", write_folded("small", profiles.SMALL))
    assert tooltip(browser, 0.9, 2)[::2] == ["render", "1,500 samples, 30.00%"]
    at_frame(browser, 0.1, 2).click().perform()
    assert [tooltip(browser, 0.9, 2)[0], browser.text("#chosen")] == ["parse", "parse"]
    browser.click("#unzoom")
    assert tooltip(browser, 0.9, 2)[0] == "render"
    browser.click("#reverse")
    assert [tooltip(browser, 0.1, depth)[0] for depth in range(3)] == ["all", "Lex", "parse"]
    browser.find("#search").send_keys("^lex")
    assert browser.text("#matched") == "Matched: 40.00%"
    browser.click("#ignore-case")
    assert browser.text("#matched") == "Matched: 60.00%"
    assert list(children(browser)) == ["lex", "Lex"]
    browser.find("#search").send_keys("|parse")
    assert browser.text("#matched") == "Matched: 70.00%"


def test_threads_and_times_select_samples(browser, show):
    show("-i", profiles.write_timed("timed.txt"))
    assert children(browser)["parse"] == "37.50%"
    drag(browser, 0.6, 0.9)
    assert "parse" not in children(browser)
    assert float(children(browser)["render"][:-1]) == pytest.approx(75, abs=1)
    choose_threads(browser, "app 10 (75.00%)")
    assert children(browser) == dict.fromkeys(["work", "main", "render"], "100.00%")
    browser.click("#clear-range")
    assert children(browser)["parse"] == "50.00%"
    assert browser.text("#selection") == "200 samples selected, 75.00% of the profile"


def test_hosts_with_unrelated_clocks_start_together(browser, show):
    show("-i", profiles.write_timed("a"), "-i", profiles.write_timed("b", "beta", 90000))
    assert "800 samples in 1.991 s · alpha, beta" in browser.text("#summary")
    choose_threads(browser, "beta (50.00%)")
    assert browser.text("#selection").startswith("400 samples")


def test_a_recording_shows_its_header_and_what_it_lacks(browser, show):
    sprof("record", "-q", "--call-graph", "fp", case("chain-fp"), 0.2)
    Path("cut.data").write_bytes(Path("perf.data").read_bytes()[:-20])
    show()
    assert "chain-fp" in browser.text("h1") and "os release" in browser.text("#header")
    assert "main" in children(browser)
    warning = sprof("folded", "-i", "cut.data").stderr.splitlines()[0]
    show("-i", "cut.data")
    assert warning[-30:] in browser.text("#notes")


def test_a_wait_counts_for_the_part_of_it_in_the_range(browser, show):
    need_bpf()
    sprof("record", "-g", "--off-cpu", "sleep", 1)
    assert "nanosleep" in sprof("folded", "--wall").stdout
    show("--wall")
    assert "blocked" in browser.text("#legend")
    drag(browser, 0.4, 0.6)
    assert 0 < float(re.search(r"([\d.]+)%", browser.text("#selection"))[1]) < 50
    assert re.fullmatch(r"running|blocked|waiting for a CPU", tooltip(browser, 0.5, 1)[-1])


def test_hostile_names_stay_text_and_nothing_is_fetched(browser, show):
    show("-i", write_folded("<img src=x>@STYLE@", profiles.hostile()))
    assert set(children(browser)) == {"main", "leaf", *profiles.HOSTILE_NAMES[:-1],
                                      browser.text("[data-name^='日本語']")}
    assert browser.text("h1") == "<img src=x>@STYLE@"
    assert tooltip(browser, 0.25, 2)[0] == profiles.HOSTILE_NAMES[0]
    assert browser.run("return [window.broken, document.querySelector('img, svg'),"
                       "performance.getEntriesByType('resource')]") == [None, None, []]
    assert not re.search("https?://", Path("page.html").read_text())


def test_the_page_stays_small_and_exact_on_200000_samples(browser, show):
    stacks = profiles.random_stacks(100000, 20, 3000)
    show("-i", write_folded("many", profiles.as_folded(stacks)))
    assert browser.run("return document.querySelectorAll('*').length") < 2000
    browser.run("const field = document.querySelector('#search'); field.value = '^fn1.$';"
                "field.dispatchEvent(new Event('input'))")
    names = {f"fn1{digit}" for digit in range(10)}
    share = sum(n for frames, n in stacks if names & set(frames)) / sum(n for _, n in stacks)
    assert browser.text("#matched") == f"Matched: {share:.2%}"
