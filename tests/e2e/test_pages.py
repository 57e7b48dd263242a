"""The HTML page and the SVG as people work them, in Chromium and in Firefox."""

import os
import re
from pathlib import Path

import pytest

import profiles
from browser import (BROWSERS, CONTROL, DOWN, END, ENTER, ESCAPE, LEFT, RIGHT, SHIFT, TAB, UP,
                     WINDOW)
from harness import SANITIZED, case, sprof
from page import (FRAME_HEIGHT, at_frame, children, choose_threads, drag, point, show_page, table,
                  tooltip, wait_for_page)
from profiles import write_folded
from stacks import need_bpf

NAMES = profiles.awkward_names()
LANE_HEIGHT = 18
MATCH, RUNNING, BLOCKED = [232, 121, 249], [252, 181, 102], [164, 206, 247]
MARK = {"light": [30, 58, 138], "dark": [255, 255, 255]}
PHONE = (390, 844)

# Types each text into a search field, and gives the matched shares.
SEARCH_ALL = """
const [field, texts] = [document.querySelector(arguments[0]), arguments[1]];
return texts.map((text) => {
  field.value = text;
  field.dispatchEvent(new Event("input"));
  return document.getElementById("matched").textContent;
});"""

# Firefox runs only these, unless make test-browsers asks for all.
IN_FIREFOX = re.compile("finds_itself|keyboard|told_apart")


def pytest_generate_tests(metafunc):
    # A second browser shows the sanitizers nothing new.
    in_both = "SPROF_ALL_BROWSERS" in os.environ or (
        IN_FIREFOX.search(metafunc.function.__name__) and not SANITIZED)
    metafunc.parametrize("started", BROWSERS if in_both else ["chromium"], indirect=True,
                         scope="module")


@pytest.fixture(scope="module")
def started(request, tmp_path_factory):
    with BROWSERS[request.param](tmp_path_factory.mktemp(request.param)) as opened:
        yield opened


@pytest.fixture
def browser(started):
    started.resize(*WINDOW)
    started.set_scheme("light")
    yield started
    assert started.errors() == []


@pytest.fixture
def small():
    return write_folded("small", profiles.SMALL)


@pytest.fixture
def timed():
    return profiles.write_timed("timed.txt")


@pytest.fixture
def awkward():
    """Each name has as many samples as its place in the list."""
    return write_folded("awkward", "".join(
        f"main;{name};leaf {place}\n" for place, name in enumerate(NAMES, 1)))


def true_match(text):
    samples = sum(place for place, name in enumerate(NAMES, 1) if text in name)
    return f"Matched: {samples / sum(range(len(NAMES) + 1)):.2%}"


def show_graph(browser, path, address=""):
    sprof("flamegraph", "-i", path, "-o", "graph.svg")
    browser.open(Path("graph.svg"), address)


def pixel(browser, canvas, across, y):
    """The colour that a canvas shows over its panel. A negative y counts from its foot."""
    return browser.run("""
        const [selector, across, y] = arguments;
        const canvas = document.querySelector(selector);
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.fillStyle = getComputedStyle(canvas.closest("section")).backgroundColor;
        copy.fillRect(0, 0, 1, 1);
        copy.drawImage(canvas, -Math.round(canvas.width * across), y < 0 ? -y - canvas.height : -y);
        return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);""", canvas, across, y)


def lane_pixel(browser, lane, across):
    return pixel(browser, "#lanes", across, (lane + 1) * LANE_HEIGHT - 3)


def lanes(browser):
    return browser.run("return [...document.querySelectorAll('#lane-names button')]"
                       ".map((button) => button.firstChild.textContent)")


def is_in_sight(browser, selector):
    """Whether an element's middle is in the window, with nothing over it."""
    return browser.run("const target = document.querySelector(arguments[0]);"
                       "const {x, y, width, height} = target.getBoundingClientRect();"
                       "return target.contains("
                       "  document.elementFromPoint(x + width / 2, y + height / 2))", selector)


def tab_to(browser, selector):
    for _ in range(20):
        browser.type(TAB)
        if browser.run("return document.activeElement.matches(arguments[0])", selector):
            return
    pytest.fail(f"Tab does not reach {selector}")


def test_every_name_of_the_page_finds_itself(browser, awkward):
    browser.resize(*PHONE)
    show_page(browser, "-i", awkward)
    shown = dict(browser.run("return [...document.querySelectorAll('#functions [data-name]')]"
                             ".map((name) => [name.dataset.name, name.innerText])"))
    assert set(shown) == {*NAMES, "main", "leaf"}
    assert browser.run(SEARCH_ALL, "#search", NAMES) == [true_match(name) for name in NAMES]
    lists_itself = """
        return Object.entries(arguments[0]).filter(([name, text]) => {
          const field = document.querySelector("#search");
          field.value = text;
          field.dispatchEvent(new Event("input"));
          return ![...document.querySelectorAll("#functions [data-name]")].some(
            (row) => row.dataset.name === name);
        })"""
    assert browser.run(lists_itself, shown) == []
    assert browser.run(SEARCH_ALL, "#search", ["absent[", " operator++\t", r"^liblzma.*\d$"]) == [
        "Not found, and not a valid regular expression", true_match("operator++"),
        true_match("liblzma")]
    assert browser.text("#search-kind") == "as a regular expression"


def test_every_name_of_the_svg_finds_itself(browser, awkward):
    show_graph(browser, awkward)
    assert browser.run(SEARCH_ALL, "#pattern", NAMES) == [true_match(name) for name in NAMES]
    assert browser.run("""
        const labels = [...document.querySelectorAll("#frames text")].slice(1);
        return [labels.some((label) => label.textContent.includes("…")), labels.filter((label) => {
          const field = document.querySelector("#pattern");
          field.value = label.textContent;
          field.dispatchEvent(new Event("input"));
          return field.value && !label.parentNode.matches(".match");
        }).map((label) => label.textContent)]""") == [True, []]


@pytest.mark.parametrize("window", [(800, 800), PHONE], ids=["800", "phone"])
def test_rows_are_told_apart_and_callers_come_into_view(browser, awkward, window):
    browser.resize(*window)
    show_page(browser, "-i", awkward)
    browser.click("#functions tbody tr")
    assert browser.text("#chosen") == "leaf"
    assert is_in_sight(browser, "#callers tbody tr") and is_in_sight(browser, "tr.chosen")
    for name in "functions", "callers":
        rows = browser.run("return [...document.querySelectorAll(arguments[0])].map((name) =>"
                           "[name.dataset.name, name.innerText, name.getClientRects().length,"
                           " name.parentNode.scrollWidth - name.parentNode.clientWidth])",
                           f"#{name} [data-name]")
        assert len({text for _, text, _, _ in rows}) == len(rows) >= len(NAMES)
        assert all(lines <= 4 and hidden <= 0 for _, _, lines, hidden in rows)
        assert all(text.endswith(whole.rsplit("::", 1)[1]) for whole, text, _, _ in rows
                   if "_Rb_tree" in whole)
    assert browser.run("return document.documentElement.scrollWidth") <= window[0]
    browser.click("#unchoose")
    browser.run("scrollTo(0, 0)")
    at_frame(browser, 0.5, 1).click().perform()
    assert browser.text("#chosen") == "main" and is_in_sight(browser, "#callers tbody tr")


def page_view(browser):
    return (browser.run("return [...document.querySelectorAll('input, select')]"
                        ".map((input) => input.type === 'checkbox' ? input.checked : input.value)"),
            *(browser.text(f"#{part}") for part in ("matched", "selection", "range", "chosen")),
            table(browser, "functions"),
            browser.run("return document.querySelector('#flame canvas').toDataURL()"))


def test_the_address_of_the_page_keeps_its_view(browser, timed):
    show_page(browser, "-i", timed)
    views = [page_view(browser)]
    for step in (lambda: at_frame(browser, 0.1, 3).click().perform(),
                 lambda: browser.find("#search").send_keys("work|par"),
                 lambda: drag(browser, 0.2, 0.7),
                 lambda: choose_threads(browser, "app 10 (75.00%)"),
                 lambda: browser.click("th[data-key=name]")):
        step()
        assert page_view(browser) not in views
        views.append(page_view(browser))
    address = browser.run("return location.hash")
    browser.driver.refresh()
    wait_for_page(browser)
    assert page_view(browser) == views[-1]
    for earlier in reversed(views[:-1]):
        browser.go(-1)
        browser.wait(lambda: page_view(browser) == earlier)
    show_page(browser, "-i", timed, address=address)
    assert page_view(browser) == views[-1]
    show_page(browser, "-i", timed, address="#zoom=2-x&function=y&threads=z&range=9-1&sort=%")
    assert page_view(browser) == views[0]


def graph_view(browser):
    return browser.text("#matched"), browser.run(
        "return [...document.querySelectorAll('#frames g:not(.hidden) text')]"
        ".map((label) => label.textContent)")


def test_the_svg_works_by_keyboard_and_its_address_keeps_its_view(browser, small):
    show_graph(browser, small)
    whole = graph_view(browser)
    tab_to(browser, "#frames")
    browser.type(UP + UP + RIGHT)
    assert browser.text("#details") == "render (1,500 samples, 30.00%)"
    browser.type(ENTER)
    zoomed = ("", ["all", "main", "render", "draw"])
    assert graph_view(browser) == zoomed
    tab_to(browser, "#search")
    browser.type(ENTER + "DRAW")
    tab_to(browser, "#ignorecase")
    browser.type(ENTER)
    browser.driver.refresh()
    assert graph_view(browser) == ("Matched: 28.00%", zoomed[1])
    for earlier in ("Matched: 0.00%", zoomed[1]), zoomed, whole:
        browser.go(-1)
        browser.wait(lambda: graph_view(browser) == earlier)


def test_the_page_works_by_keyboard(browser, timed):
    show_page(browser, "-i", timed)
    tab_to(browser, "#timeline")
    browser.type(END + LEFT)
    browser.type(RIGHT, held=SHIFT)
    assert browser.text("#range").startswith("1.911 s to 1.991 s")
    assert "render" in children(browser) and "parse" not in children(browser)
    browser.type(ESCAPE)
    tab_to(browser, "#lane-names button")
    browser.type(DOWN + ENTER)
    assert set(children(browser)) == {"start", "write", "k_write"}
    browser.type(ENTER)
    tab_to(browser, "#flame canvas")
    browser.type(DOWN * 3 + RIGHT)
    assert browser.text("#tooltip b") == "render" and browser.shows("#tooltip")
    browser.type(ENTER + LEFT)
    assert browser.text("#chosen") == browser.text("#tooltip b") == "render"
    tab_to(browser, "#functions tbody tr")
    browser.type(DOWN + ENTER)
    assert browser.text("#chosen") == "k_write"
    tab_to(browser, "#callers tbody tr")
    browser.type(ENTER + ENTER)
    assert browser.text("#chosen") == "start"


def test_the_timeline_shows_when_a_function_ran(browser, timed):
    def halves():
        return [[pixel(browser, "#timeline", x, -20), lane_pixel(browser, 0, x),
                 lane_pixel(browser, 1, x)] for x in (0.25, 0.75)]

    show_page(browser, "-i", timed)
    assert lanes(browser) == ["app", "io"]
    assert halves() == [[RUNNING] * 3] * 2
    browser.find("#search").send_keys("render")
    assert [[colour == MATCH for colour in half] for half in halves()] == [
        [False, False, False], [True, True, False]]
    show_page(browser, "-i", timed)
    at_frame(browser, 0.1, 3).click().perform()
    assert [[colour == MARK["light"] for colour in half] for half in halves()] == [
        [True, True, False], [False, False, False]]


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """A shell that runs, waits for most of the time, and runs again."""
    need_bpf()
    path = tmp_path_factory.mktemp("waiting") / "perf.data"
    spin = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    sprof("record", "-q", "--off-cpu", "-o", path, "sh", "-c", f"{spin}; sleep 0.5; {spin}")
    return path


@pytest.mark.parametrize("options", [[], ["--wall"]], ids=["running", "wall"])
def test_a_lane_shows_running_and_waiting(browser, waiting, options):
    show_page(browser, "-i", waiting, *options)
    assert lanes(browser)[0] == "sh"
    colours = browser.run("const lanes = document.querySelector('#lanes');"
                          "return lanes.getContext('2d').getImageData(0, arguments[0], lanes.width,"
                          "1).data.join()", LANE_HEIGHT - 3)
    running, blocked = (",".join(map(str, colour)) for colour in (RUNNING, BLOCKED))
    assert re.search(f"{running}.*({blocked},255,){{20}}.*{running}", colours)
    assert "blocked" in browser.text("#timeline-legend")


def test_processes_are_listed_with_their_commands(browser):
    text = "".join(profiles.script_sample(comm, pid, tid, 1 + tid / 100, 10, ["main"])
                   for comm, pid, tid in [("worker", 5, 6), ("server", 5, 5), ("cron", 7, 7)])
    show_page(browser, "-i", write_folded("two", text))
    assert browser.run("return [...document.querySelector('optgroup[label=Processes]').children]"
                       ".map((option) => option.text)") == [
        "server, pid 5 (66.67%)", "cron, pid 7 (33.33%)"]


def test_processes_of_a_recording_are_listed_with_their_arguments(browser):
    sprof("record", "-q", "sh", "-c", f"{case('chain')} 0.03; {case('chain')} 0.04")
    show_page(browser)
    listed = browser.text("optgroup[label=Processes]")
    assert "chain 0.03, pid" in listed and "chain 0.04, pid" in listed


def test_a_name_among_callers_can_be_selected_and_is_copied_whole(browser, awkward):
    show_page(browser, "-i", awkward)
    browser.click("#functions tbody tr")
    name = browser.find("#callers [data-name]")
    shown = browser.text("#callers [data-name]")
    browser.run("addEventListener('copy', (event) => {"
                "  window.copied = event.clipboardData.getData('text/plain'); })")
    point(point(browser.actions(), name, 0.1, 7).click_and_hold(), name, 0.6, 7).release().perform()
    assert browser.run("return getSelection().toString()") in shown
    assert browser.run("return getSelection().toString().length") > 10
    browser.run("getSelection().empty()")
    point(browser.actions(), name, 0.1, 7).double_click().perform()
    browser.run("getSelection().selectAllChildren(arguments[0])", name)
    browser.type("c", held=CONTROL)
    assert browser.run("return window.copied") == NAMES[-1] != shown
    assert browser.run("return new Promise((done) => setTimeout(done, 450))"
                       ".then(() => document.querySelector('#chosen').textContent)") == "leaf"
    browser.run("getSelection().empty()")
    point(browser.actions(), name, 0.8, 7).click().perform()
    browser.wait(lambda: browser.text("#chosen") == NAMES[-1])


@pytest.mark.parametrize("scheme", MARK)
def test_what_is_chosen_or_matches_stands_out(browser, small, scheme):
    def contrast(across):
        """Of a frame of the third row with the panel."""
        frame = pixel(browser, "#flame canvas", across, 2 * FRAME_HEIGHT + 8)
        return abs(sum(frame) - sum(pixel(browser, "#flame canvas", 0.999, -2)))

    browser.set_scheme(scheme)
    show_page(browser, "-i", small)
    plain = contrast(0.5)
    browser.find("#search").send_keys("render")
    assert pixel(browser, "#flame canvas", 0.9, 2 * FRAME_HEIGHT + 8) == MATCH
    assert contrast(0.5) < plain / 2
    browser.click("#functions tbody tr")
    browser.find("#search").send_keys(ESCAPE)
    assert pixel(browser, "#flame canvas", 0.9, 2 * FRAME_HEIGHT + 8) == MARK[scheme]
    assert contrast(0.9) > 1.5 * contrast(0.5)


def test_the_table_returns_to_its_top(browser):
    text = "".join(profiles.script_sample(f"t{n % 2}", 1, n % 2 + 1, 1 + n / 100, 10, [f"f{n}"])
                   for n in range(120))
    show_page(browser, "-i", write_folded("long", text))
    scroller = "document.querySelector('#functions').parentNode.scrollTop"
    for step in (lambda: browser.click("th[data-key=name]"),
                 lambda: choose_threads(browser, "t1 2 (50.00%)")):
        assert browser.run(f"{scroller} = 300; return {scroller}") == 300
        step()
        assert browser.run(f"return {scroller}") == 0


def test_typing_a_search_does_not_scroll_the_page(browser, timed):
    browser.resize(800, 600)
    show_page(browser, "-i", timed)
    assert browser.run("scrollTo(0, 300); return scrollY") == 300
    browser.type("/work")
    assert browser.text("#matched") == "Matched: 75.00%"
    assert browser.run("return new Promise(requestAnimationFrame).then(() => scrollY)") > 280


def test_tooltips_ranges_and_empty_selections(browser, timed):
    browser.resize(800, 600)
    show_page(browser, "-i", timed)
    assert "sprof report" in browser.text("#self-note")
    drag(browser, 0.2, 0.4)
    chosen = browser.text("#range")
    point(browser.actions(), browser.find("#timeline"), 0.8, 20).context_click().perform()
    assert browser.text("#range") == chosen
    show_page(browser, "-i", timed)
    assert tooltip(browser, 0.1, 1)[0] == "app" and browser.shows("#tooltip")
    assert browser.run("return new Promise((done) => {"
                       "  addEventListener('scroll', () => done(tooltipBox.hidden));"
                       "  const tooltipBox = document.querySelector('#tooltip');"
                       "  scrollBy(0, 20); })")
    show_page(browser, "-i", timed, address="#range=2000000-3000000")
    assert browser.text("#selection").startswith("0 samples")
    assert browser.shows("#no-samples") and not browser.shows("#flame")
    browser.click("#clear-range")
    assert tooltip(browser, 0.1, 1)[0] == "app"
