"""Prints the C source of the benchmark's workload, which is the same on every run.

It has 3,000 functions in 24 layers. Each calls one of three in the next layer, chosen at random,
down to a random depth, so stacks are about 20 deep and most are distinct.
"""

import random

LAYERS = 24
WIDTH = 125
CALLEES = 3

PROLOGUE = f"""\
/* usage: generated ROUNDS [SECONDS]. It stops after either; the seconds are of CPU time. */
#include <stdlib.h>
#include <time.h>

#define DESCENTS_A_ROUND 1000
#define LAYERS {LAYERS}
#define SHALLOWEST 13
#define SPINS 4000
#define FUNCTION(name) __attribute__((noipa)) static void name(unsigned long state, int depth)
/* Each step waits for the last, so a busy sibling hyperthread changes its speed little. */
#define SPIN() for (int i = 0; i < SPINS; i++) __asm__ volatile("" : : "r"(state = next(state)))

static inline __attribute__((always_inline)) unsigned long next(unsigned long state)
{{
\treturn state * 6364136223846793005UL + 1442695040888963407UL;
}}
"""

EPILOGUE = """
int main(int argc, char **argv)
{
\tunsigned long state = 1;

\tfor (long rounds = argc > 1 ? atol(argv[1]) : 100; rounds > 0; rounds--) {
\t\tfor (int i = 0; i < DESCENTS_A_ROUND; i++) {
\t\t\tint depth = SHALLOWEST + (state >> 20) % (LAYERS - SHALLOWEST + 1);

\t\t\tstate = next(state);
\t\t\troots[(state >> 40) % (sizeof(roots) / sizeof(*roots))](state ^ state >> 29, depth);
\t\t}
\t\tif (argc > 2 && clock() > atof(argv[2]) * CLOCKS_PER_SEC)
\t\t\tbreak;
\t}
}"""


def name(layer: int, index: int) -> str:
    return f"layer{layer:02}_function{index:03}"


def function(layer: int, index: int, callees: list[int]) -> str:
    lines = [f"FUNCTION({name(layer, index)})", "{", "\tstate = next(state);"]
    for choice, callee in enumerate(callees):
        lines += [f"\tif (depth > 1 && (state >> 40) % {CALLEES} == {choice})",
                  f"\t\treturn {name(layer + 1, callee)}(state, depth - 1);"]
    return "\n".join(lines + ["\tSPIN();", "}"])


def main() -> None:
    chance = random.Random(1)
    print(PROLOGUE)
    for layer in reversed(range(LAYERS)):
        for index in range(WIDTH):
            # Calling the function straight below leaves none unreached.
            callees = [index] + [int(chance.random() * WIDTH) for _ in range(CALLEES - 1)]
            print(function(layer, index, callees if layer + 1 < LAYERS else []))
    roots = ", ".join(name(0, index) for index in range(WIDTH))
    print(f"static void (*const roots[])(unsigned long, int) = {{ {roots} }};")
    print(EPILOGUE)


if __name__ == "__main__":
    main()
