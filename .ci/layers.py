"""usage: layers.py ROOT

Checks that each module includes only the public headers of modules in earlier rows, that only
cli writes to the standard streams or exits, that only base/thread.c creates threads, and
that no folder is crowded.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROWS = [
    ["base"],
    ["arch", "event", "object", "profile"],
    ["perfdata", "collect", "task", "symbol"],
    ["unwind", "probe"],
    ["runtime", "fleet"],
    ["record", "load"],
    ["analysis", "session"],
    ["render", "tui"],
    ["cli"],
]
ROW_OF = {module: row for row, modules in enumerate(ROWS) for module in modules}
MOST_SOURCES_IN_A_FOLDER = 16

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)
PRINT_OR_EXIT = re.compile(r"(?<![\w.>])((v?printf|puts|putchar|perror|exit)(?=\()|stderr\b)")
THREAD_CREATION = re.compile(r"\b(pthread|thrd)_create\b")


def include_fault(module: str, header: str) -> str | None:
    parts = header.split("/")
    if ".." in parts:
        return f"{header} reaches out of its folder"
    if parts[0] in ROW_OF and parts[0] != module and len(parts) > 1:
        return f"{header} is private to {parts[0]}"
    if parts[0] != "sprof" or parts[1] == module:
        return None
    if ROW_OF.get(parts[1], len(ROWS)) >= ROW_OF[module]:
        return f"{module} may not include {parts[1]}, which is not in an earlier row"
    return None


def faults(module: str, name: str, text: str) -> Iterator[tuple[int, str]]:
    if module not in ROW_OF:
        yield 1, f"{module} is in no row"
        return
    code = COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, (line, code_line) in enumerate(zip(text.split("\n"), code.split("\n")), 1):
        include = INCLUDE.match(line)
        if include and (fault := include_fault(module, include[1])):
            yield number, fault
        if module != "cli" and (call := PRINT_OR_EXIT.search(code_line)):
            yield number, f"only cli may use {call[0]}"
        if (module, name) != ("base", "thread.c") and THREAD_CREATION.search(code_line):
            yield number, "only thread_start() may create a thread"


def crowded_folders(root: Path) -> list[tuple[Path, int]]:
    sources = (path for top in ("src", "bpf", "tests") for path in (root / top).rglob("*.c"))
    counts = Counter(path.parent for path in sources)
    return sorted(item for item in counts.items() if item[1] > MOST_SOURCES_IN_A_FOLDER)


def main(root: Path) -> int:
    status = 0
    for folder, count in crowded_folders(root):
        print(f"{folder}: {count} C sources are too many for one folder")
        status = 1
    for top in (root / "src", root / "include/sprof"):
        for path in sorted(top.glob("*/**/*.[ch]")):
            module = path.relative_to(top).parts[0]
            for number, fault in faults(module, path.name, path.read_text()):
                print(f"{path}:{number}: {fault}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
