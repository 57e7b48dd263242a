"""diff on profiles with known counts, and on a real program."""

import json
from pathlib import Path

import pytest
from harness import case, sprof

BEFORE = "main;parse;work 1000\nmain;render 1000\nmain;rare 2\n"
AFTER = "main;parse;work 3000\nmain;render 1010\nmain;rare 6\n"


def diff(before, after, *options, status=0):
    Path("before").write_text(before)
    Path("after").write_text(after)
    return sprof("diff", "before", "after", *options, status=status)


def functions(result):
    return {function["name"]: function for function in json.loads(result.stdout)["functions"]}


def row(result, name):
    return next(line for line in result.stdout.splitlines() if line.endswith(f" {name}"))


def test_changes_are_absolute_and_ranked():
    result = diff(BEFORE, AFTER)
    names = [line.split()[-1] for line in result.stdout.splitlines() if line[0] != "#"]
    assert names == ["main", "work", "parse", "render"]
    assert "+200.0%" in row(result, "parse") and "3.00x" in row(result, "parse")
    assert "within noise" in row(result, "render")


def test_json_holds_every_function_with_its_margin():
    result = diff(BEFORE, AFTER, "--json")
    assert json.loads(result.stdout)["version"] == 1
    parse, rare = functions(result)["parse"], functions(result)["rare"]
    assert parse["children"]["change"] == 2000 and parse["self"]["change"] == 0
    # Five functions: 2.576 standard deviations of the difference of two Poisson counts.
    assert parse["children"]["margin"] == pytest.approx(2.576 * 4000 ** 0.5, rel=1e-3)
    assert rare["children"]["within_noise"] and not parse["children"]["within_noise"]


@pytest.mark.parametrize("before, after, gate, status", [
    (BEFORE, AFTER, "10%", 1), (BEFORE, AFTER, "200%", 0), (AFTER, BEFORE, "0", 0),
    (BEFORE, BEFORE, "0", 0), (BEFORE, BEFORE + "main;new 3\n", "10%", 0),
    (BEFORE, BEFORE + "main;new 400\n", "10%", 1), (BEFORE, "", "10%", 2), (BEFORE, AFTER, "x", 2),
])
def test_the_gate(before, after, gate, status):
    result = diff(before, after, "--fail-above", gate, status=status)
    assert ("\n!" in result.stdout) == ("beyond noise" in result.stderr) == (status == 1)


@pytest.mark.parametrize("after, failing", [
    pytest.param("main;load;bisect 200\nmain;rest 20000\n", set(), id="quicker"),
    pytest.param("main;load;search 1000\nmain;rest 20000\n", set(), id="renamed"),
    pytest.param("main;load;scan 600\nmain;load;part 400\nmain;rest 20000\n", set(), id="split"),
    pytest.param("main;load;search;inner 1500\nmain;rest 19500\n", {"search", "inner", "load"},
                 id="its caller grew"),
    pytest.param("main;load;scan 1000\nmain;rest 20000\nthread;extra 1500\n", {"thread", "extra"},
                 id="the total grew"),
    pytest.param("main;load;scan 1500\nmain;rest 2000\n", set(), id="a side effect of a gain"),
    pytest.param("main;load;scan 3000\nmain;rest 2000\n", {"load", "scan"}, id="more than that"),
])
def test_a_function_fails_only_if_it_adds_work(after, failing):
    result = diff("main;load;scan 1000\nmain;rest 20000\n", after, "--json", "--fail-above", "5%",
                  status=int(bool(failing)))
    assert {name for name, each in functions(result).items() if each["fails"]} == failing


def test_the_gate_names_what_grew_most_first():
    assert "parse, work, main grew" in diff(BEFORE, AFTER, "--fail-above", "10", status=1).stderr


def test_the_gate_allows_for_the_number_of_functions():
    others = "".join(f"f{number} 100\n" for number in range(1000))
    diff("f 100\n", "f 145\n", "--fail-above", "0", status=1)
    diff("f 100\n" + others, "f 145\n" + others, "--fail-above", "0")


def test_normalize_compares_shares():
    double = "main;parse;work 2000\nmain;render 2000\nmain;rare 4\n"
    diff(BEFORE, double, "--fail-above", "10%", status=1)
    result = diff(BEFORE, double, "--fail-above", "0", "--normalize", "--json")
    assert {function["children"]["change"] for function in functions(result).values()} == {0}


def test_unlike_events_are_refused():
    sample = "a 1 1.0: 10 {}: \n\t10 main+0x0 (/a)\n\n"
    result = diff(sample.format("cycles"), sample.format("page-faults"), status=2)
    assert "'cycles' and 'page-faults'" in result.stderr


def test_a_real_slowdown_is_found_across_a_rename():
    """The machine's speed may differ between the runs, so parse is judged against render."""
    sprof("record", "-q", "-g", "-e", "cpu-clock:u", case("before_after"), 0.5)
    sprof("record", "-q", "-g", "-e", "cpu-clock:u", case("before_after-fp"), 0.5, "slow")
    changes = {name: function["children"]
               for name, function in functions(sprof("diff", "--json")).items()}
    parse, render = (changes[name]["after"] / changes[name]["before"]
                     for name in ("parse", "render"))
    assert 1.5 < parse / render < 6
