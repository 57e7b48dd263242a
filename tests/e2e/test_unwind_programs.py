"""In real programs, built by others, nearly every sample reaches its thread's entry."""

import os
import pwd
import random
import re
import shutil
from pathlib import Path

import pytest

from harness import folded, has_path, need_program, run, share
from recording import finish, recording, running, wait_until
from stacks import assert_true_path, is_whole, need_bpf, record

CXX = """
#include <map>
#include <regex>
int main(int, char **argv) {
    std::map<std::string, int> seen;
    return seen[argv[0]] + std::regex_match(argv[0], std::regex("a*b"));
}
"""

SQL = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)
select i, hex(randomblob(12)) h from n;
create index by_h on t(h);
select count(distinct substr(h, 1, 4)) from t;
"""

PYTHON = """
import json, re
for i in range(3000):
    re.sub(r"\\d+", "", json.dumps(json.loads(json.dumps([{"k": [j] * 9} for j in range(60)]))))
"""

GO = """
package main

import "sync"

type tree struct{ left, right *tree }

//go:noinline
func grow(depth int) *tree {
    if depth == 0 {
        return nil
    }
    return &tree{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func leaf(n int) (sum int) {
    for i := 0; i < n; i++ {
        sum += i * i
    }
    return
}

//go:noinline
func caller() int { return leaf(3000000) + 1 }

func main() {
    var done sync.WaitGroup
    for i := 0; i < 3; i++ {
        done.Add(1)
        go func() {
            for round := 0; round < 60; round++ {
                grow(16)
                caller()
            }
            done.Done()
        }()
    }
    done.Wait()
}
"""

RUST = """
use std::collections::BTreeMap;

#[inline(never)]
fn fill(count: u64) -> usize {
    let pairs = (0..count).map(|i| (format!("{}", i * 7919 % count), i));
    pairs.collect::<BTreeMap<String, u64>>().len()
}

fn main() {
    let worker = std::thread::spawn(|| fill(900000));
    println!("{}", fill(900000) + worker.join().unwrap());
}
"""


def debian_program(name):
    return shutil.which(name, path="/usr/bin") or pytest.skip(f"{name} is not installed")


def assert_whole(stacks):
    print(f"{share(stacks, is_whole):.2%} of {sum(count for _, count in stacks)} samples are whole")
    cut = sorted((stack for stack in stacks if not is_whole(stack[0])), key=lambda stack: -stack[1])
    for frames, count in cut[:10]:
        print(count, ";".join(frames[:8]))
    assert share(stacks, is_whole) >= 0.99


def test_sqlite():
    assert_whole(record("-g", debian_program("sqlite3"), ":memory:", SQL)[1])


def test_python():
    assert_whole(record("-g", debian_program("python3"), "-c", PYTHON)[1])


def test_whole_compile():
    Path("main.cc").write_text(CXX)
    stacks = record("-g", debian_program("g++"), "-O1", "main.cc")[1]
    assert "cc1plus" in {frames[0] for frames, _ in stacks}
    assert_whole(stacks)


def test_shell_loop():
    loop = f"for i in $(seq 600); do {debian_program('env')} true; done"
    stacks = record("-g", debian_program("bash"), "-c", loop)[1]
    assert_whole(stacks)


def test_xz_with_threads():
    Path("data").write_bytes(random.Random(1).randbytes(1 << 20).hex().encode())
    assert_whole(record("-g", debian_program("xz"), "-T3", "--block-size=256KiB", "data")[1])


def test_redis_under_load():
    need_bpf()
    with running(debian_program("redis-server"), "--port", "0", "--unixsocket", "redis.sock",
                 "--save", "", "--logfile", "log") as server:
        wait_until(lambda: os.path.exists("redis.sock"))
        with recording("-g", "-p", server.pid) as recorder:
            run(debian_program("redis-benchmark"), "-s", "redis.sock", "-n", "40000", "-t",
                "set,get,lpush")
            server.terminate()
            finish(recorder)
    assert_whole(folded("--samples"))


def named_by_go(stacks):
    """Has Go's own tool name the offsets in a stripped program that is not a PIE."""
    offsets = list({name for frames, _ in stacks for name in frames
                    if name.startswith("program+0x")})
    first_segment = re.search(r"LOAD +0x0+ (0x\w+)", run("readelf", "-lW", "program").stdout)
    addresses = "".join(f"{int(first_segment[1], 16) + int(name.split('+')[1], 16):x}\n"
                        for name in offsets)
    found = run("go", "tool", "addr2line", "program", input=addresses).stdout.splitlines()[::2]
    names = dict(zip(offsets, found, strict=True))
    return [([names.get(name, name) for name in frames], count) for frames, count in stacks]


@pytest.mark.parametrize("flags", [[], ["-buildmode=pie"], ["-ldflags=-s -w"]], ids=" ".join)
def test_go(flags, tmp_path_factory):
    Path("main.go").write_text(GO)
    run(need_program("go"), "build", *flags, "-o", "program", "main.go",
        env={**os.environ, "GOCACHE": str(tmp_path_factory.getbasetemp() / "go")})
    stacks = record("-g", "./program")[1]
    if "-ldflags=-s -w" in flags:
        stacks = named_by_go(stacks)
    assert_whole(stacks)
    assert_true_path(stacks, ["main.main.func1", "main.caller", "main.leaf"])


def test_rust():
    Path("main.rs").write_text(RUST)
    # rustup's rustc finds its toolchains through HOME.
    run(need_program("rustc"), "-O", "main.rs",
        env={**os.environ, "HOME": pwd.getpwuid(os.getuid()).pw_dir})
    stacks = record("-g", "./main")[1]
    assert_whole(stacks)
    assert share(stacks, lambda frames: has_path(frames, ["main::fill"])) > 0.8
