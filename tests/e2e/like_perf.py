"""What the tests share that hold sprof's text against the installed perf's."""

import re

import peers
from harness import case


def perf(*arguments):
    return peers.perf(*arguments).stdout


def record(folder, options, *workload, program="branches-static"):
    path = folder / "perf.data"
    peers.perf_record("-o", path, *options.split(), "--", case(program), *workload)
    return path


def steady_part(path):
    """Options that leave out start-up and exit, where the C library has no frame pointers."""
    samples = perf("script", "-i", path, "--ns", "-F", "time,ip,sym").split("\n\n")
    times = [sample.split(":")[0].strip() for sample in samples
             if re.search(r" (parse|eval)\n", sample)]
    return ["-i", path, "--time", f"{times[0]},{times[-1]}"]


def body(report):
    """Without our notes, and what perf prints at random: a tip, and a mark on remainders."""
    report = report.replace("[...] (inlined)", "[...]")
    report = re.sub(r"# Note: .*\n(#  .*\n)*#\n", "", report)
    return re.sub(r"#\n# \(.*\)\n#\n$", "", report).split("\n")


def rows(report):
    """The words of each line that is not a comment."""
    return [tuple(line.split()) for line in report.split("\n") if line and line[0] != "#"]
