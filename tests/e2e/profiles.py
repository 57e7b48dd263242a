"""Profiles in text whose every figure is known, for the tests of graphs and exports."""

import random
from pathlib import Path

HOSTILE_NAMES = ["</script><img src=x onerror=window.broken=1>", "]]><svg onload='x'>", "<!--",
                 "a&ampb \"q\" \\ @PROFILE@", "f(int) (1 samples, 2%)", "日本語の関数" * 40]

SMALL = """\
main;parse;lex 2000
main;parse;parse;Lex 1000
main;parse 500
main;render;draw 1400
main;render 100
"""


def write_folded(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def hostile():
    return "".join(f"main;{name};leaf 10\n" for name in HOSTILE_NAMES)


def random_stacks(count, depth, functions):
    """A list of (frames from the root, samples), in which nearly all stacks differ."""
    choose = random.Random(1)
    names = [f"fn{number}" for number in range(functions)]
    return [(["main", *choose.choices(names, k=depth)], choose.randint(1, 3))
            for _ in range(count)]


def as_folded(stacks):
    return "".join(f"{';'.join(frames)} {samples}\n" for frames, samples in stacks)


def script_sample(comm, pid, tid, time, period, frames):
    """One sample as `perf script` prints it. The frames go from the root, and k_ marks kernel."""
    lines = [f"{comm} {pid}/{tid} [000] {time:.6f}: {period} cycles:"]
    for name in reversed(frames):
        offset = sum(name.encode())
        where = (f"{0xffffffff81000000 + offset:x} {name}+0x1 ([kernel.kallsyms])"
                 if name.startswith("k_") else f"{0x400000 + offset:x} {name}+0x1 (/usr/bin/app)")
        lines.append(f"\t{where}")
    return "\n".join(lines) + "\n\n"


def write_timed(name, host="alpha", start=100):
    """Two seconds: `app` parses in the first and renders in the second, and `io` writes in both.

    app has 200 samples of period 30, and io 200 of period 10.
    """
    text = f"# ========\n# hostname : {host}\n# ========\n#\n"
    for step in range(200):
        time = start + step / 100
        work = "parse" if step < 100 else "render"
        text += script_sample("app", 10, 10, time, 30, ["main", work, "work"])
        text += script_sample("io", 10, 11, time + 0.001, 10, ["start", "write", "k_write"])
    return write_folded(name, text)


STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"


def awkward_names():
    """Names that are broken regular expressions, or that differ only deep in their arguments."""
    names = ["operator[]", "operator++", "operator()", "operator*", "operator<<", "operator|",
             "_M_construct<char*>", "liblzma.so.5+0x15990", "liblzma.so.5+0x15991", "[unknown]",
             "net/http.(*conn).serve", "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop",
             "java.util.concurrent.ConcurrentHashMap$TreeBin.find", "<lambda>", "a^b$c\\d?",
             "(anonymous namespace)::f::{lambda(auto:1&, int)#2}::operator()<int>", "two  spaces",
             "unclosed<list(of", "𠮷野家" * 30 + "1", "𠮷野家" * 30 + "2"]
    names += [f"{'very_long_' * 8}{digit}{'_and_on' * 9}" for digit in range(2)]
    for first in "float", "double":
        for second in "int", "long":
            pair = f"std::pair<{STRING} const, std::vector<std::pair<{first}, {STRING} > > >"
            tree = f"std::_Rb_tree<{STRING}, {pair}, std::_Select1st<{pair} >, less<{second}> >"
            names += [f"{tree}::{method}" for method in ("find", "_M_erase", "operator<")]
    return names
