"""The sections of the benchmark. Each runs in a scratch folder of its own."""

import os
import re
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from measure import (BUILD, HERE, MEGABYTE, PROGRAMS, SPROF, Absent, Command, Cost, cpu_row,
                     growth_row, heading, in_turn, megabytes, need, output_of, row, run, samples_in,
                     speed_row, target, words)

SAMPLES = 218_000
STACK_COPIES = 22_000
DWARF_BYTES = 100e6
ENDLESS_ROUNDS = 10 ** 9
WORKLOADS = HERE / "workloads"

# Named, so that machines with and without a PMU do the same work.
AT_4_KHZ = ["-e", "cpu-clock", "-F", 4000]


@dataclass
class Settings:
    runs: int
    scale: float

    def scaled(self, count: float) -> int:
        return max(1, round(count * self.scale))


def record(tool: object, path: str, workload: Command, *options: object) -> Command:
    return [tool, "record", "-q", *AT_4_KHZ, *(options or ["-g"]), "-o", path, "--", *workload]


def report(tool: object, path: str, *options: object) -> Command:
    """perf is at its fastest without inlined frames. sprof keeps them."""
    return [tool, "report", "--stdio", *(["--no-inline"] if tool == "perf" else []), *options,
            "-i", path]


def floor_row(runs: int, path: str) -> None:
    """`--stats` reads, decompresses and decodes every record, and does nothing else."""
    cost, = in_turn(runs, [SPROF, "report", "--stats", "-i", path])
    row("  the floor: decoding that file alone", f"{cost.seconds:.3g} s")


def record_quickly(path: str, samples: int, program: Command, *options: object,
                   hertz: int = 20_000, processes: int = 1) -> int:
    """Has perf sample a program, whose last argument is its seconds. Returns the count."""
    hertz = min(hertz, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
    copies = ["sh", "-c", '"$@" & ' * processes + "wait", "sh"] if processes > 1 else []
    run([need("perf"), "record", "-q", "-e", "cpu-clock", "-F", hertz, *(options or ["-g"]),
         "-o", path, "--", *copies, *program, samples / hertz / processes])
    return samples_in(path)


def reports(settings: Settings) -> None:
    samples = record_quickly("fp.data", settings.scaled(SAMPLES),
                             [PROGRAMS / "generated-fp", ENDLESS_ROUNDS])
    heading(f"Reports on {samples:,} samples of the generated program, recorded by perf")
    ours, theirs = in_turn(settings.runs, report(SPROF, "fp.data"), report("perf", "fp.data"),
                           patience=0)
    speed_row("report --stdio", ours, "perf", theirs, least=150)
    saving = theirs.peak_bytes / ours.peak_bytes
    row("  its memory", megabytes(ours.peak_bytes), f"perf: {megabytes(theirs.peak_bytes)}",
        f"{saving:.1f}x as small", target(saving, least=20))
    ours, theirs = in_turn(settings.runs, *(report(tool, "fp.data", "--no-children")
                                            for tool in (SPROF, "perf")))
    speed_row("report --stdio --no-children", ours, "perf", theirs, least=25)
    views = ["script", "folded", "flamegraph -o flame.svg"]
    theirs, *costs = in_turn(settings.runs, ["perf", "script", "--no-inline", "-i", "fp.data"],
                             *([SPROF, *view.split(), "-i", "fp.data"] for view in views))
    for view, ours in zip(views, costs):
        speed_row(view.split()[0], ours, "perf script", theirs, least=20)
    floor_row(settings.runs, "fp.data")


def copies(settings: Settings) -> None:
    samples = record_quickly("dwarf.data", settings.scaled(STACK_COPIES),
                             [PROGRAMS / "generated", ENDLESS_ROUNDS], "--call-graph", "dwarf",
                             hertz=4000)
    heading(f"Unwinding {samples:,} stack copies of the generated program, recorded by perf")
    commands: list[Command] = [[SPROF, "folded", "-i", "dwarf.data"],
                               ["perf", "script", "--no-inline", "-i", "dwarf.data"]]
    if samply := shutil.which("samply"):
        commands.append([samply, "import", "--save-only", "-o", "samply.json", "dwarf.data"])
    ours, perf, *others = in_turn(settings.runs, *commands)
    speed_row("folded", ours, "perf script", perf, least=12)
    if others:
        speed_row("folded", ours, "samply", others[0], least=5)
    else:
        print("  samply is not in PATH, so its row is skipped; conda-forge has it")
    floor_row(settings.runs, "dwarf.data")


def compare_recording(runs: int, workload: Command, most: float = 0) -> Cost:
    """Leaves ours.data and theirs.data."""
    ours, theirs = in_turn(runs, record(SPROF, "ours.data", workload),
                           record(need("perf"), "theirs.data", workload))
    cpu_row("CPU time of workload and record -g", ours, "perf", theirs, most)
    return ours


def bytes_a_sample(path: str) -> float:
    return os.path.getsize(path) / samples_in(path)


def compare_sizes(workload: Command, most: float = 0) -> None:
    """Reads ours.data, and leaves copies.data."""
    run(record("perf", "copies.data", workload, "--call-graph", "dwarf"))
    ours, theirs = bytes_a_sample("ours.data"), bytes_a_sample("copies.data")
    row("  bytes a sample, with whole stacks", f"{ours:.1f}", f"perf: {theirs:,.0f}",
        f"{theirs / ours:.0f}x as small", target(ours, most=most, unit=" bytes"))


def recording(settings: Settings) -> None:
    heading("Recording the generated program at 4 kHz")
    workload = [PROGRAMS / "generated-fp", settings.scaled(1000)]
    ours = compare_recording(settings.runs, workload, most=1.03)
    cpu_row("the same", ours, "no recorder", in_turn(settings.runs, workload)[0])
    compare_sizes(workload, most=60)
    ours, theirs = in_turn(settings.runs, *([tool, "record", "-g", "-o", "true.data", "true"]
                                            for tool in (SPROF, "perf")))
    ratio = ours.seconds / theirs.seconds
    row("  record -g true, start to exit", f"{ours.seconds:.3f} s",
        f"perf: {theirs.seconds:.3f} s", f"{ratio:.3f}x", target(ratio, most=0.25))
    cpu_row("its CPU time", ours, "perf", theirs, most=0.5)


def compile_templates() -> Command:
    return [need("g++"), "-std=c++17", "-O2", "-g", "-fno-gnu-unique", "-c",
            WORKLOADS / "templates.cc"]


def real(settings: Settings) -> None:
    queries = [need("sqlite3"), ":memory:", f".read '{WORKLOADS / 'queries.sql'}'"]
    for name, workload in (("A g++ build", compile_templates()), ("sqlite3", queries)):
        heading(f"{name} at 4 kHz")
        compare_recording(settings.runs, workload, most=1.05)
        compare_sizes(workload)
        ours, theirs = in_turn(settings.runs, report(SPROF, "ours.data"),
                               report("perf", "copies.data"))
        speed_row("report --stdio, each on its whole stacks", ours, "perf", theirs)
        floor_row(settings.runs, "ours.data")


def growth(settings: Settings) -> None:
    kinds: list[tuple[str, int, Command]] = [
        ("most stacks distinct", SAMPLES, [PROGRAMS / "generated-fp", ENDLESS_ROUNDS]),
        ("few distinct stacks", SAMPLES // 4, [BUILD / "cases/chain-fp"])]
    for name, count, program in kinds:
        few, many = (
            record_quickly(path, settings.scaled(samples), program, hertz=40_000, processes=2)
            for path, samples in (("small.data", count), ("large.data", 10 * count)))
        heading(f"From {few:,} to {many:,} samples ({megabytes(os.path.getsize('large.data'))}), "
                f"{name}")
        large, small = in_turn(settings.runs, report(SPROF, "large.data"),
                               report(SPROF, "small.data"))
        growth_row("report --stdio", large, small, most=11)
        row("  its memory", megabytes(large.peak_bytes), "", "",
            target(large.peak_bytes / MEGABYTE, most=500, unit=" MB"))
        floor_row(settings.runs, "large.data")


def start_processes(count: int) -> Command:
    return ["sh", "-c", f'i=0; while [ $((i += 1)) -le {count} ]; do "$0"; done', need("true")]


def compare_reports(runs: int) -> None:
    """Reads large.data and small.data."""
    ours, theirs, small = in_turn(runs, report(SPROF, "large.data"), report("perf", "large.data"),
                                  report(SPROF, "small.data"))
    speed_row("report --stdio on perf's recording", ours, "perf", theirs)
    growth_row("the same", ours, small, most=11)
    floor_row(runs, "large.data")


def processes(settings: Settings) -> None:
    count = settings.scaled(10_000)
    heading(f"{count:,} short processes")
    compare_recording(settings.runs, start_processes(count), most=1.05)
    os.rename("theirs.data", "large.data")
    run(record("perf", "small.data", start_processes(count // 10)))
    compare_reports(settings.runs)


def jit(settings: Settings) -> None:
    count = settings.scaled(200_000)
    heading(f"A JIT map of {count:,} functions")
    made = [run(record(tool, path, [PROGRAMS / "jit", functions]), keep_output=True)
            for tool, path, functions in ((SPROF, "ours.data", count),
                                          (need("perf"), "large.data", count),
                                          ("perf", "small.data", max(1, count // 10)))]
    try:
        cpu_row("CPU time of workload and record -g", made[0], "perf", made[1])
        compare_reports(settings.runs)
    finally:
        for cost in made:
            os.unlink(cost.output.strip())


def dwarf_size(path: str) -> int:
    """Without the strings, which the linker merges."""
    sections = re.findall(r"^\.debug_(\w+) +(\d+)", output_of("size", "-A", path), re.M)
    return sum(int(size) for name, size in sections if not name.endswith("str"))


def dwarf(settings: Settings) -> None:
    run(compile_templates())
    run(["ld", "-r", "--force-group-allocation", "-o", "unit.o", "templates.o"])
    run(["objcopy", "--keep-global-symbol=main", "unit.o"])
    Path("main.cc").write_text("int main() {}\n")
    units = settings.scaled(DWARF_BYTES) // dwarf_size("unit.o") + 1
    run(["g++", "-o", "large", "main.cc", *["unit.o"] * units])
    heading(f"Inlines and lines of a C++ program with {megabytes(dwarf_size('large'))} of DWARF "
            f"in {units} units, all sampled")
    ours, theirs = in_turn(
        1, record(SPROF, "ours.data", ["./large"]),
        record(need("perf"), "copies.data", ["./large"], "--call-graph", "dwarf"))
    speed_row("record with whole stacks", ours, "perf", theirs)
    stored, ours, lines, theirs = in_turn(
        settings.runs, report(SPROF, "ours.data"), report(SPROF, "copies.data"),
        report(SPROF, "copies.data", "--sort", "srcline"), report("perf", "copies.data"))
    speed_row("report --stdio, each on its own recording", stored, "perf", theirs)
    speed_row("report --stdio on perf's recording", ours, "perf", theirs)
    row("  the same with --sort srcline", f"{lines.seconds:.3g} s, {megabytes(lines.peak_bytes)}")
    floor_row(settings.runs, "copies.data")


def off_cpu(settings: Settings) -> None:
    trips = settings.scaled(300_000)
    heading(f"A pipe ping-pong of {trips:,} round trips on one CPU")
    game = [PROGRAMS / "ping_pong", trips]
    ways = [game, record(SPROF, "on.data", game),
            record(SPROF, "off.data", game, "-g", "--off-cpu")]
    rounds = [[float(output_of(*way)) / trips * 1e6 for way in ways] for _ in range(settings.runs)]
    alone, *recorded = (statistics.median(column) for column in zip(*rounds))
    for options, each in zip(("-g", "-g --off-cpu"), recorded):
        row(f"  a round trip under record {options}", f"{each:.2f} us",
            f"no recorder: {alone:.2f} us", f"{each / alone:.2f}x")


def show_program(title: str, name: str) -> None:
    heading(title)
    for line in output_of(PROGRAMS / name).splitlines():
        print(f"  {line}")


def walk(settings: Settings) -> None:
    show_program("The cost of unwinding", "walk_cost")


def rings(settings: Settings) -> None:
    show_program("The recorder's pipeline on synthetic rings of 128 CPUs", "many_cpus")


def memory_of(pid: int) -> int:
    """What is resident, and what its ring buffers, BPF maps and programs hold in the kernel."""
    # Kernels differ in whether a ring counts as resident. A map is counted below.
    resident = 1024 * sum(
        int(size if name.endswith("[perf_event]") else 0 if name.endswith("bpf-map") else rss)
        for name, size, rss in re.findall(r"^(.*)\nSize: +(\d+) kB\n(?:.*\n)*?Rss: +(\d+) kB",
                                          Path(f"/proc/{pid}/smaps").read_text(), re.M))
    details = subprocess.run(["grep", "-rhs", "^memlock:", f"/proc/{pid}/fdinfo"], text=True,
                             stdout=subprocess.PIPE).stdout
    return resident + sum(map(int, re.findall(r"\d+", details)))


def memory(settings: Settings) -> None:
    if os.geteuid() != 0:
        raise Absent("recording the whole machine needs root")
    interval = settings.scaled(60)
    heading(f"The recorder's memory over {10 * interval} s of -a -g, with process churn")
    churn = ["timeout", 10 * interval + 2, "sh", "-c",
             "while :; do ls -l /usr/bin | sort | gzip | wc; done >/dev/null"]
    sizes = []
    with subprocess.Popen(words(record(SPROF, "all.data", churn, "-a", "-g"))) as recorder:
        for step in range(1, 11):
            time.sleep(interval)
            if recorder.poll() is not None:
                raise RuntimeError(f"the recorder ended early, with status {recorder.returncode}")
            sizes.append(memory_of(recorder.pid))
            row(f"  after {step * interval} s", megabytes(sizes[-1]))
    ratio = sizes[-1] / sizes[1]
    row("  the last against the second", "", "", f"{ratio:.2f}x", target(ratio, most=1.1))
