"""usage: paths.py SECONDS PART...

Spends that much CPU time in each part. The functions call each other only as PATHS in
tests/e2e/python_paths.py says. The thread is called "work" while they run.
"""

import asyncio
import ctypes
import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[1])
PRCTL, QSORT = ctypes.CDLL(None).prctl, ctypes.CDLL(None).qsort
PR_SET_NAME = 15


def spin(rounds=300):
    total = 0
    for i in range(rounds):
        total += i * i  # the hot line
    return total


def left():
    return spin()


def right():
    return spin()


def plain():
    left()
    right()


def key(item):
    return spin(30) - item


def mapped(item):
    return sorted((item, 1, 2), key=key)


def callbacks():
    return list(map(mapped, (1, 2, 3)))


def inner_generator():
    yield spin()
    yield spin()


def outer_generator():
    yield from inner_generator()


def generators():
    return sum(outer_generator())


async def awaited():
    spin()
    await asyncio.sleep(0)
    spin()


async def awaiting():
    await awaited()


def coroutines():
    coroutine = awaiting()
    coroutine.send(None)
    next(coroutine.__await__(), None)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(first, second):
    return spin(100) and first - second


def through_c(items=(ctypes.c_int * 4)()):
    QSORT(items, len(items), ctypes.sizeof(ctypes.c_int), compare)


def native_leaf(data=bytes(range(256)) * 64):
    zlib.compress(data)


class Shape:
    def __init__(self):
        self.größe()

    def größe(self):
        return self.面积()

    def 面积(self):
        return spin()


def methods():
    Shape()


def descend(depth):
    return descend(depth - 1) if depth else spin(5000)


def deep():
    descend(200)


def made_and_dropped(count=[0]):
    """Successive functions get the same addresses. The caller's line tells which name is true."""
    count[0] += 1
    parity = ("even", "odd")[count[0] % 2]
    scope = {"spin": spin}
    name = f"{parity}_{count[0] % 1000:03}".ljust(8, "_")
    exec(compile(f"def {name}(): return spin(3000)", f"<{name}>", "exec"), scope)
    (call_odd if count[0] % 2 else call_even)(scope.pop(name))


def call_even(function):
    function()


def call_odd(function):
    function()


def reads():
    print("reading", flush=True)
    sys.stdin.read()


def naps():
    time.sleep(0.002)


def repeat(part, seconds):
    end = time.thread_time() + seconds
    PRCTL(PR_SET_NAME, b"work")
    while time.thread_time() < end:
        for _ in range(10):
            part()
    PRCTL(PR_SET_NAME, b"rest")


def threads():
    workers = [threading.Thread(target=repeat, args=(part, SECONDS / 2))
               for part in (plain, callbacks)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forks():
    for _ in range(5):
        if not os.fork():
            repeat(plain, SECONDS / 5)
            os._exit(0)
        os.wait()


def main():
    for name in sys.argv[2:]:
        if name in ("threads", "forks"):
            globals()[name]()
        else:
            repeat(globals()[name], SECONDS)


main()
