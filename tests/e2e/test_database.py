"""`sprof push`, and a database as an input, against a real ClickHouse server."""

import base64
import contextlib
import gzip
import json
import os
import random
import re
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import clickhouse
from fleet import EVER, FORMATS, fixture, need_server, push, refusal, stacks_at, text
from harness import case, need_program, run, sprof
from relay import Relay

DAY = 86400
MIDNIGHT = 1740787200  # 2025-03-01T00:00Z
SAMPLE_INSERT = re.compile(r"INSERT INTO \S+samples")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A recording of several programs, with inlined code, threads, waits and an odd name."""
    path = tmp_path_factory.mktemp("mixed") / "mixed.data"
    programs = [case(name) for name in ("inlined-fp", "odd_comm-fp", "chain-fp", "off_cpu-fp")]
    sprof("record", "-g", "-e", "cpu-clock", *(["--off-cpu"] if os.geteuid() == 0 else []),
          "-o", path, "--", "sh", "-c", 'for each; do "$each" 0.2 & done; wait', "sh", *programs)
    return path


@pytest.fixture(scope="module")
def pushed(server, mixed):
    push(server.url("mixed"), mixed)
    return server.url("mixed")


def report(*arguments):
    """The lines of a report, sorted, as ties may come in any order. What a reader can do about
    code with no name differs between a file and a database."""
    lines = text("report", "--stdio", "-n", "--show-total-period", *arguments).splitlines()
    return sorted(re.sub(r"^(#.*unnamed code of \S+:|# +install its debug symbols).*", r"\1", line)
                  for line in lines)


@pytest.mark.parametrize("command", [
    "folded --annotate", "folded --samples --no-inline", "flamegraph",
    "folded --comms chain-fp,inlined-fp --focus ^main$", "folded --own",
])
def test_output_is_that_of_the_file(mixed, pushed, command):
    expected = text(*command.split(), "-i", mixed)
    assert "main" in expected
    assert text(*command.split(), "-i", pushed) == expected


@pytest.mark.parametrize("options", [
    "-g folded,0", "-g none --sort srcline,sym,dso", "-g none --sort host,cgroup,pid,tgid,state",
    "-g none --no-inline --sort srcline,sym", "-g none --comms chain-fp",
])
def test_report_is_that_of_the_file(mixed, pushed, options):
    assert report(*options.split(), "-i", pushed) == report(*options.split(), "-i", mixed)


def test_stacks_have_the_offsets_of_the_file(mixed, pushed):
    found, expected = (sorted(text("stacks", "--top", "1000", "-i", source).strip().split("\n\n"))
                       for source in (pushed, mixed))
    assert "`main+0x" in "".join(expected)
    assert {each.strip() for each in found} == {each.strip() for each in expected}


def test_summary_has_the_figures_of_the_file(mixed, pushed):
    """Which waits are idle depends on their wakers, which a database does not have."""
    def figures(source):
        said = text("summary", "-i", source)
        return [line for line in said[:said.index("Call paths")].splitlines()
                if str(source) not in line and not line.startswith(("  Command", "  Waiting"))]

    assert "innermost" in "".join(figures(mixed))
    assert figures(pushed) == figures(mixed)


def test_waits_are_stored(mixed, pushed):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    assert text("folded", "--wall", "-i", pushed) == text("folded", "--wall", "-i", mixed)


def test_exports_have_the_lines_objects_and_threads_of_the_file(mixed, pushed):
    def through_pprof(source):
        sprof("export", "-i", source, "-o", "out.pb.gz")
        assert b"inlined.c" in gzip.decompress(Path("out.pb.gz").read_bytes())
        return report("-g", "none", "--sort", "host,pid,dso,sym,srcline", "-i", "out.pb.gz")

    assert through_pprof(pushed) == through_pprof(mixed)
    for form in ("json", "speedscope", "firefox"):
        assert "inlined-fp" in str(json.loads(text("export", "--format", form, "-i", pushed)))
    page = text("export", "--format", "html", "-i", pushed)
    packed = re.search(r'id="profile"[^>]*>([^<]*)', page)
    assert b"inlined-fp" in gzip.decompress(base64.b64decode(packed[1]))


def test_a_runtimes_frames_and_short_names(url):
    recording = fixture("python-frames.data")
    push(url, recording)
    options = ("-g", "folded,0", "--sort", "dso,sym,srcline")
    assert report(*options, "-i", url, *EVER) == report(*options, "-i", recording)
    push(url, stacks_at("a", time.time(), "main;_ZNSt6vectorIiSaIiEE9push_backERKi 3"))
    assert text("folded", "--short-names", "-i", url) == "main;std::vector<...>::push_back 3\n"


def test_static_functions_of_two_builds_pair_up_whichever_ran_first(url):
    for unit in "ab":
        Path(f"{unit}.c").write_text(
            "static void f(void) { for (volatile int i = 0; i < 9999999; i++); }\n"
            f"void {unit}(void) {{ f(); }}\n")
    for first, second in "ab", "ba":
        os.mkdir(first)
        run("gcc", "-g", "-o", f"{first}/job", "a.c", "b.c", "-xc", "-",
            input=f"void a(void), b(void); int main(void) {{ {first}(); {second}(); }}")
    sprof("record", "-e", "cpu-clock:u", "--", "sh", "-c", "a/job; b/job")
    push(url, "perf.data")
    options = ("-S", "f", "--sort", "sym,srcfile")
    found = report(*options, "-i", url)
    assert found == report(*options, "-i", "perf.data")
    assert len([line for line in found if re.search(r"%.* [ab]\.c", line)]) == 2


def test_a_repeat_counts_once_and_another_host_adds(server, database, url):
    recording = fixture("version-1.data")
    once = text("folded", "-i", recording)
    server.sql("SYSTEM STOP MERGES")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: push(url, recording), range(3)))
    os.utime(recording)
    assert "counted once: 1 of 1" in push(url, recording)
    assert text("folded", "-i", url, *EVER) == once

    push(url, "--label", "fixed=yes", recording)
    push(url, "--label", "fixed=twice", recording)
    assert int(server.sql(f"SELECT countIf(is_facts = 0) FROM `{database}`.sprof_samples")) >= 3
    assert text("folded", "-i", url, *EVER) == once
    assert text("folded", "-i", url, *EVER, "--label", "fixed=twice") == once
    assert "no samples" in refusal("folded", "-i", url, *EVER, "--label", "fixed=yes")
    server.sql("SYSTEM START MERGES")

    push(url, "--host", "other", recording)
    assert text("folded", "-i", url, *EVER) == text("folded", "-i", recording, "-i", recording)


@pytest.mark.parametrize("options", [[], ["--cluster", clickhouse.CLUSTER]])
def test_a_request_that_arrives_twice_counts_once(server, database, url, options):
    """libcurl repeats a request if a reused connection dies, and so may a load balancer."""
    def repeat(request):
        if SAMPLE_INSERT.match(request.sql):
            request.answer()
        return request.answer()

    push(url, *options)
    server.sql(f"SYSTEM STOP MERGES `{database}`.sprof_samples")
    with Relay(server.port, repeat) as relay:
        push(relay.url(database), stacks_at("a", time.time(), "main;f 3"))
    assert server.sql(f"SELECT countIf(is_facts = 0) FROM `{database}`.sprof_samples") == "2"
    assert text("folded", "-i", url) == "main;f 3\n"


def test_a_copy_with_another_date_counts_once(url):
    push(url, stacks_at("a", MIDNIGHT, "main;f 3"), stacks_at("copy", MIDNIGHT + DAY, "main;f 3"),
         stacks_at("other", MIDNIGHT, "main;g 3"))
    assert text("folded", "-i", url, *EVER) == "main;f 3\nmain;g 3\n"
    assert f"touch -d @{MIDNIGHT}" in refusal("push", "--to", url, "--label", "a=b", "copy")


def test_folders_and_merged_files_are_their_parts(url, mixed):
    os.mkdir("all")
    os.link(fixture("version-1.data"), "all/old.data")
    os.link(mixed, "all/mixed.data")
    sprof("merge", "-o", "merged", "all")
    push(url, "all")
    assert re.search(r"counted once: (\d+) of \1 ", push(url, "merged"))
    assert report("-g", "none", "-i", url, *EVER) == report("-g", "none", "-i", "all")


def test_a_long_recording_is_cut_at_each_minute(url):
    """The header's pair of clocks is moved, so that a minute ends in the middle of the samples."""
    sprof("record", "-g", "-e", "cpu-clock", "-o", "a.data", case("chain-fp"), "0.2")
    times = [round(float(line.strip(" :")) * 1e9)
             for line in text("script", "-G", "--ns", "-F", "time", "-i", "a.data").splitlines()]
    data, half = bytearray(Path("a.data").read_bytes()), len(times) // 2
    clocks = [match.end() for match in re.finditer(rb"\x01\0\0\0\x01\0\0\0", data)
              if abs(int.from_bytes(data[match.end():][:8], "little") - time.time_ns()) < 1e12]
    data[clocks[0]:clocks[0] + 16] = ((MIDNIGHT * 10 ** 9).to_bytes(8, "little")
                                      + times[half].to_bytes(8, "little"))
    Path("a.data").write_bytes(data)
    assert "2 windows" in push(url, "a.data")

    def count(*when):
        lines = text("folded", "--samples", "-i", url, *when).splitlines()
        return sum(int(line.split()[-1]) for line in lines)

    assert count("--until", "2025-03-01T00:00Z") == half
    assert count("--since", "2025-03-01T00:00Z") == len(times) - half
    assert text("folded", "-i", url, *EVER) == text("folded", "-i", "a.data")


def test_ranges_of_time(url, monkeypatch):
    monkeypatch.setenv("TZ", "XXX-2")
    now = time.time()
    dates = {"eve": MIDNIGHT - 1, "midnight": MIDNIGHT, "next": MIDNIGHT + DAY,
             "earlier": now - 5400, "lately": now - 60}
    push(url, *(stacks_at(word, date, f"{word} 1") for word, date in dates.items()))

    def found(parameters, *options):
        return text("folded", "-i", url + parameters, *options).split()[::2]

    assert found("", "--since", "2h") == ["earlier", "lately"]
    assert found("", "--since", "2h", "--until", "1h") == ["earlier"]
    assert found("", "--since", time.strftime("%H:%M", time.gmtime(now + 7200 - 600))) == ["lately"]
    assert found("", "--since", "2025-03-01", "--until", "2025-03-02") == ["eve", "midnight"]
    assert found("?since=2025-03-01 02:00&until=2025-03-02T02:00:01+02:00") == ["midnight", "next"]
    assert found("?since=30m", "--since", "2h") == ["lately"]
    default = sprof("folded", "-i", url)
    assert default.stdout == "lately 1\n" and "earlier samples too" in default.stderr
    said = refusal("folded", "-i", url, "--until", "2020-01-01")
    assert len(found("", *said.split("all that it has is in ")[1].split())) == len(dates)


NAMES = ["it's", "back\\slash\\", "'); DROP TABLE x; --", "%_*?", "{a:String}", "tab\there", "日本",
         "bad\udcff", '"`', "a&b=c#d"]


def test_names_stay_text_in_every_query(url):
    for index, word in enumerate(NAMES):
        Path("in.txt").write_bytes(os.fsencode(
            f"{word} 7 1.{index}: 1 cycles:\n\t1 f{index} (/a)\n\n"))
        push(url, "--host", word, "--label", f"{word}={word}", "in.txt")
    for index, word in enumerate(NAMES):
        for option, value in ("--hosts", word), ("--label", f"{word}={word}"), ("--comms", word):
            (line,) = text("folded", "-i", url, option, value).splitlines()
            assert line.endswith(f";f{index} 1")
    assert "no sample" in sprof("folded", "-i", url, "--cgroups", NAMES[2]).stderr
    assert len(text("folded", "-i", url, "--hosts", ",".join(NAMES[:4])).splitlines()) == 4


def test_the_server_filters_cgroups_as_a_file_does(server, database, url):
    groups = ["/", "/a", "/a/b", "/a-b", "/a0", "/ab", "/c/a"]
    Path("in.txt").write_text("".join(
        f"job 7 1.{index}: {2 ** index} cycles: {group}\n\t1 f{index} (/a)\n\n"
        for index, group in enumerate(groups)))
    push(url, "in.txt")
    with Relay(server.port) as relay:
        for wanted, count in ("/a", 2), ("a", 2), ("/a/", 1), ("/", 7), ("a/b,/c", 2), ("/x", 0):
            options = ("-g", "none", "--sort", "cgroup,sym", "--cgroups", wanted)
            assert report(*options, "-i", relay.url(database)) == report(*options, "-i", "in.txt")
            sums = [each for each in relay.requests if each.sql.startswith("SELECT sum(")][-1]
            assert len(server.sql(sums.sql.replace("RowBinary", "CSV")).splitlines()) == count


def test_diff_compares_labels_and_ranges(url):
    now = time.time()
    push(url, "--label", "v=1", "--label", "app=x", stacks_at("1", now - 5400, "main;f 1000"))
    push(url, "--label", "v=2", "--label", "app=x", stacks_at("2", now, "main;f 3000"))
    push(url, "--label", "v=2", "--label", "app=y", stacks_at("3", now, "main;other 9000"))
    expected = json.loads(text("diff", "--json", "1", "2"))["functions"]
    for sides in (["-i", url, "--since", "3h", "label=v=1", "label=v=2"],
                  ["-i", url, "since=2h&until=1h", "since=1h"],
                  [f"{url}?since=2h&until=1h", url]):
        found = json.loads(text("diff", "--json", "--label", "app=x", *sides))
        assert found["functions"] == expected
    sprof("diff", "--fail-above", "10%", "1", f"{url}?label=app=x", status=1)
    assert "no samples" in refusal("diff", "-i", url, "label=v=9", "label=v=2", status=2)


@pytest.mark.parametrize("arguments, status, message", [
    ("script", 1, "single samples"), ("waits", 1, "single samples"),
    ("folded --cpu 0", 1, "CPUs"), ("report --stdio --sort time", 2, "--since"),
    ("folded --time 10%/1", 2, "--since"), ("folded --no-demangle", 1, "sprof push"),
    ("folded --since 3", 2, "not a time"), ("folded --since 1h --until 2h", 2, "ends before"),
    ("folded --label x", 2, "KEY=VALUE"), ("evlist", 2, "reads files"),
])
def test_what_a_database_cannot_answer_is_refused(pushed, arguments, status, message):
    assert message in refusal(*arguments.split(), "-i", pushed, status=status)


def test_mistakes_are_explained(server, url):
    recording = fixture("version-1.data")
    assert "nothing has been pushed" in refusal("folded", "-i", url)
    assert "not to a file" in refusal("folded", "-i", recording, "--since", "1h", status=2)
    assert "unknown parameter 'snice'" in refusal("folded", "-i", url + "?snice=1h", status=2)
    for bad in ("clickhouse://127.0.0.1", f"{url}`x", "http://127.0.0.1/db", f"{url}#x",
                "clickhouse://127.0.0.1:x/db"):
        assert "clickhouse[s]://" in refusal("push", "--to", bad, recording, status=2)
    assert "missing" in refusal("push", "--to", url, "missing")
    assert "has no samples" in refusal("folded", "-i", url)
    for reply in (200, b"<html>"), (404, b"<html>"), (302, b""):
        with Relay(server.port, lambda _, reply=reply: reply) as relay:
            assert "HTTP interface" in refusal("push", "--to", relay.url("db"), recording)


def test_a_reply_that_is_cut_short_is_an_error(server, pushed):
    with Relay(server.port) as relay:
        sprof("folded", "-i", relay.url("mixed"), *EVER)
        for spoiled in {each.sql[:30] for each in relay.requests}:
            for keep in 0, -1:
                def cut(request, spoiled=spoiled, keep=keep):
                    status, body = request.answer()
                    return status, body[:keep] if request.sql.startswith(spoiled) else body

                relay.policy = cut
                assert "cannot read" in refusal("folded", "-i", relay.url("mixed"), *EVER)


def test_a_spoiled_reply_never_crashes_the_reader(server, pushed):
    chance = random.Random(1)
    answers = {}

    def spoil(request):
        status, body = answers.get(request.sql) or answers.setdefault(request.sql, request.answer())
        body = bytearray(body)
        if chance.random() < 0.4:
            body[chance.randrange(min(len(body), 300))] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        return status, body

    with Relay(server.port, spoil) as relay:
        source = relay.url("mixed") + "?since=2001-01-01&until=2100-01-01"
        statuses = {sprof("report", "--stdio", "--sort", "host,pid,sym,srcline", "-i", source,
                          status=None).returncode for _ in range(30)}
    assert 1 in statuses and statuses <= {0, 1}


@pytest.mark.whole_server
def test_a_users_limits_never_shorten_an_answer(server, mixed, pushed):
    assert text("folded", "-i", server.url("mixed", "reader")) == text("folded", "-i", mixed)
    assert "exceeded" in refusal("folded", "-i", server.url("mixed", "limited"))


@pytest.mark.parametrize("table", ["stacks", "locations"])
def test_lost_rows_are_an_error_until_they_are_pushed_again(server, database, url, table):
    push(url, stacks_at("a", time.time(), "main;f 3"))
    server.sql(f"TRUNCATE TABLE `{database}`.sprof_{table}")
    assert f"of the {table}" in refusal("folded", "-i", url)
    push(url, "a")
    assert text("folded", "-i", url) == "main;f 3\n"


@pytest.mark.parametrize("table, moment", [
    ("locations", "half"), ("stacks", "half"), ("samples", "half"), ("samples", "stored"),
])
def test_a_server_killed_in_mid_push_ends_with_each_sample_once(server, database, url, mixed, table,
                                                                moment):
    def kill(request):
        if not request.sql.startswith(f"INSERT INTO `{database}`.sprof_{table}"):
            return request.answer()
        if moment == "stored":
            request.answer()
        with request.forward(len(request.body) // 2):
            server.kill()
        return None

    with Relay(server.port, kill) as relay:
        assert "cannot push" in refusal("push", "--to", relay.url(database), mixed)
    assert not server.process
    assert "check that the server runs" in refusal("folded", "-i", url)
    server.start()
    push(url, mixed)
    assert text("folded", "-i", url) == text("folded", "-i", mixed)


@pytest.mark.whole_server
def test_a_push_that_is_cut_between_rows_is_completed_by_a_repeat(server, database, url, mixed):
    def cut(request):
        if not SAMPLE_INSERT.match(request.sql):
            return request.answer()
        with request.forward(request.body.index(request.body[:12], 1)) as connection:
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
        return None

    with Relay(server.port, cut) as relay:
        refusal("push", "--to", relay.url(database), mixed)
    assert "Already" not in push(url, mixed)
    assert text("folded", "-i", url) == text("folded", "-i", mixed)


@pytest.mark.whole_server
def test_passwords(server, database, url, monkeypatch):
    guarded = server.url(database, "guarded")
    assert "SPROF_CLICKHOUSE_PASSWORD" in refusal("push", "--to", guarded)
    for bad in (server.url(database, "guarded:s3cret"), server.url(database, "guarded:s3cret/@"),
                server.url(database, "guarded:1/s3cret"), f"{guarded}?password=s3cret"):
        for command in ("push", "--to"), ("folded", "-i"), ("record", "--push"):
            assert "s3cret" not in refusal(*command, bad, status=2)
    monkeypatch.setenv("SPROF_CLICKHOUSE_PASSWORD", "s3cret")
    assert "s3cret" not in refusal("push", "--to", guarded)
    monkeypatch.setenv("SPROF_CLICKHOUSE_PASSWORD", clickhouse.PASSWORD)
    push(guarded, stacks_at("a", time.time(), "main 1"))
    monkeypatch.setenv("SPROF_CLICKHOUSE_PASSWORD_FILE", "password")
    assert "both set" in refusal("folded", "-i", guarded)
    monkeypatch.setenv("SPROF_CLICKHOUSE_PASSWORD", "")
    assert "password" in refusal("folded", "-i", guarded)
    for saved in "{}", "{}\n", "\ufeff{}\r\n\r\n":
        Path("password").write_bytes(saved.format(clickhouse.PASSWORD).encode())
        assert text("folded", "-i", guarded) == "main 1\n"
    Path("password").write_text(clickhouse.PASSWORD, encoding="utf-16")
    assert "UTF-8" in refusal("folded", "-i", guarded)


def certificate(path, subject):
    run(need_program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
        f"subjectAltName={subject}", "-keyout", path, "-out", path)
    return Path(path)


def test_tls_is_verified(server, database, url, monkeypatch):
    stacks = stacks_at("a", time.time(), "main 1")
    right, misnamed = certificate("right", "IP:127.0.0.1"), certificate("other", "DNS:a.invalid")
    for served, trusted in (right, ""), (right, misnamed), (misnamed, misnamed):
        monkeypatch.setenv("SPROF_CLICKHOUSE_CA_FILE", str(trusted))
        with Relay(server.port, certificate=served) as relay:
            assert "_CA_FILE" in refusal("push", "--to", relay.url(database), stacks)
            assert not relay.requests
    monkeypatch.setenv("SPROF_CLICKHOUSE_CA_FILE", str(right))
    with Relay(server.port, certificate=right) as relay:
        push(relay.url(database), stacks)
        assert text("folded", "-i", relay.url(database)) == "main 1\n"


def test_retention(server, database, url):
    now = time.time()
    push(url, *(stacks_at(f"day{age}", now - age * DAY, f"day{age} 1") for age in (0, 5, 19)))
    assert "keeps 7 days" in push(url, "--retention", "7d")
    for table in "samples", "stacks", "locations":
        server.sql(f"OPTIMIZE TABLE `{database}`.sprof_{table} FINAL")
        assert server.sql(f"SELECT uniqExact(day) FROM `{database}`.sprof_{table}") == "2"
    answer = sprof("folded", "-i", url, *EVER)
    assert answer.stdout == "day0 1\nday5 1\n" and "only the last 7 days" in answer.stderr
    assert "older than the 7 days" in refusal("push", "--to", url, "day19")
    push(url, "--retention", "forever", "day19")
    assert len(text("folded", "-i", url, *EVER).splitlines()) == 3
    assert "whole days" in refusal("push", "--to", url, "--retention", "12h", status=2)


def test_tables_of_a_later_version_are_left_alone(server, database, url):
    push(url)
    server.sql(f"INSERT INTO `{database}`.sprof_settings VALUES (2, 0, 0, '')")
    for command in ("push", fixture("version-1.data"), "--to"), ("folded", "-i"):
        assert "use a newer sprof" in refusal(*command, url)
    assert server.sql(f"SELECT count() FROM `{database}`.sprof_samples") == "0"


def test_a_database_of_version_1_opens_and_takes_more(server):
    for statement in gzip.decompress((FORMATS / "database-1.sql.gz").read_bytes()).splitlines():
        server.sql(statement)
    url = server.url("version1")
    old, python = fixture("version-1.data"), fixture("python-frames.data")
    options = ("-g", "folded,0", "--sort", "pid,cgroup,dso,sym,srcline")
    assert report(*options, "-i", url, *EVER) == report(*options, "-i", old, "-i", python)
    expected = (FORMATS / "version-1.folded").read_text()
    assert text("folded", "--samples", "-i", url, *EVER, "--label", "fixture=old") == expected
    push(url, "--host", "one", "--label", "fixture=old", old)
    assert text("folded", "--samples", "-i", url, *EVER, "--hosts", "one") == expected


def test_the_tables_of_a_cluster_give_the_same_answers(url, mixed):
    push(url, "--cluster", clickhouse.CLUSTER, "--retention", "7d", "--label", "a=b", mixed)
    assert "counted once" in push(url, "--label", "a=b", mixed)
    options = ("-g", "folded,0", "--sort", "host,cgroup,pid,sym", "--comms", "chain-fp")
    assert report(*options, "-i", f"{url}?label=a=b&since=3d") == report(*options, "-i", mixed)


@pytest.mark.whole_server
def test_two_shards(mixed, tmp_path):
    need_server()
    with contextlib.ExitStack() as stack:
        shards = [stack.enter_context(shard) for shard in clickhouse.two_shards(tmp_path)]
        first, second = (shard.url("db") for shard in shards)
        hosts = [f"host{i}" for i in range(6)]
        # These are pushed before there is a cluster, and must not count again on another shard.
        for host in hosts[:3]:
            push(first, "--host", host, mixed)
        assert "no cluster 'other'" in refusal("push", "--to", first, "--cluster", "other")
        for url in first, second:
            push(url, "--cluster", clickhouse.CLUSTER)
        for index, host in enumerate(hosts):
            push((first, second)[index % 2], "--host", host, mixed)
        push(second, stacks_at("a", time.time(), *(f"f{i} 1" for i in range(20))), "--host", "text")
        for shard in shards:
            for table in "samples", "stacks", "locations":
                assert shard.sql(f"SELECT count() FROM db.sprof_{table}") != "0"
        expected = text("folded", *["-i", mixed] * len(hosts))
        for url in first, second:
            assert text("folded", "-i", url, "--event", "cpu-clock") == expected
        counts = Counter(line.split()[1] for line in text(
            "report", "--stdio", "-n", "-g", "none", "--no-children", "--sort", "host", "--event",
            "cpu-clock", "-i", first).splitlines() if "host" in line and line[0] != "#")
        assert list(counts.values()) == [len(hosts)]

        shards[1].kill()
        for url in first, shards[0].url("db", "careless"):
            assert "a shard is down" in refusal("folded", "-i", url)
            assert "a shard is down" in refusal("push", "--to", url, "--host", "late", mixed)
        shards[1].start()
        push(first, "--host", "late", mixed)
        assert (text("folded", "-i", first, "--event", "cpu-clock")
                == text("folded", *["-i", mixed] * (len(hosts) + 1)))
