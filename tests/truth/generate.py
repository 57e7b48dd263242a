"""usage: generate.py SEED FOLDER

Writes mixed.c and mixed.s: a random program for this machine, in which half of the functions are
C and half are assembly with no unwind tables. Each calls later ones, of either kind.
"""

import platform
import random
import sys
from pathlib import Path

LEVELS = 7
WIDTH = 12

# Each form is a function with the places where it spins and where it calls. "{last}" is a callee
# for a tail call, and "{label}" starts a label of the function's own.
C_FORMS = [
    "{work}",
    "volatile char buffer[{size}]; buffer[0] = 0; {work} buffer[1] = buffer[0];",
    "volatile char buffer[turn % 64 + 1]; buffer[0] = 0; {work} buffer[0]++;",
    "_Alignas(64) volatile char buffer[64]; buffer[0] = 0; {work} buffer[0]++;",
    "{work} {last}(); return;",
]

X86_64_FORMS = [
    "{spin}; ret",
    "{spin}; jmp {last}",
    "{spin}; lea {last}(%rip), %rax; jmp *%rax",
    "mov %rbx, -8(%rsp); mov $1, %ebx; {spin}; mov -8(%rsp), %rbx; ret",
    "sub ${size} + 8, %rsp; {work}; add ${size} + 8, %rsp; ret",
    "push %rbx; push %rbp; push %r12; mov %rdi, %rbp; {work}; pop %r12; pop %rbp; pop %rbx; ret",
    "push %rbp; mov %rsp, %rbp; sub ${size}, %rsp; {work}; leave; ret",
    "push %rbp; mov %rsp, %rbp; mov turn(%rip), %eax; and $0x70, %eax; sub %rax, %rsp; {work};"
    "mov %rbp, %rsp; pop %rbp; ret",
    "mov %rsp, %rax; sub ${size}, %rsp; and $-64, %rsp; mov %rax, 8(%rsp); {work};"
    "mov 8(%rsp), %rsp; ret",
    "push %rbp; lea 40(%rsp), %rbp; and $-32, %rsp; {work}; lea -40(%rbp), %rsp; pop %rbp; ret",
    "mov %rsp, %r11; sub ${size}, %rsp; and $-32, %rsp; {spin}; mov %r11, %rsp; ret",
    "testb $1, turn(%rip); jz {label}0; push %rbx; {work}; pop %rbx; {label}0: {spin}; ret",
    "push %r15; {work}; pop %r15; jmp {last}",
    "push %rbx; cmpl $-1, turn(%rip); je {label}0; {work}; pop %rbx; ret; {label}0: call abort",
    "push %rbx; lea {label}0(%rip), %rax; lea {label}1(%rip), %rcx; testb $1, turn(%rip);"
    "cmovz %rcx, %rax; jmp *%rax; {label}0: {spin}; pop %rbx; ret; {label}1: {work}; pop %rbx; ret",
]

ENTER, LEAVE = "stp x29, x30, [sp, -32]!", "ldp x29, x30, [sp], 32"
ARM64_FORMS = [
    "{spin}; ret",
    "{spin}; b {last}",
    "{spin}; adr x16, {last}; br x16",
    "sub sp, sp, {size}; {spin}; add sp, sp, {size}; ret",
    "str x30, [sp, -16]!; sub sp, sp, {size}; {work}; add sp, sp, {size}; ldr x30, [sp], 16; ret",
    f"{ENTER}; mov x29, 1; {{work}}; {LEAVE}; ret",
    f"{ENTER}; mov x29, sp; {{work}}; {LEAVE}; b {{last}}",
    f"{ENTER}; mov x29, sp; sub x9, sp, {{size}}; and sp, x9, -64; {{work}}; mov sp, x29;"
    f"{LEAVE}; ret",
    "mov x12, 4096 + {size}; sub sp, sp, x12; stp x19, x30, [sp, 16]; {work};"
    "ldp x19, x30, [sp, 16]; mov x12, 4096 + {size}; add sp, sp, x12; ret",
    f"{ENTER}; mov x29, sp; cbz x29, {{label}}0; {{work}}; {LEAVE}; ret; {{label}}0: bl abort",
    f"{ENTER}; adr x9, {{label}}0; br x9; {{label}}0: {{work}}; {LEAVE}; ret",
]

# The forms, a loop of "{turns}", and a call.
ASSEMBLY = {
    "x86_64": (X86_64_FORMS, "mov ${turns}, %ecx; 1: dec %ecx; jnz 1b", "call {}"),
    "aarch64": (ARM64_FORMS, "mov x9, {turns}; 1: subs x9, x9, 1; b.ne 1b", "bl {}"),
}


def fill(chance: random.Random, form: str, name: str, callees: list[str], spin: str,
         call: str) -> str:
    spin = spin.format(turns=chance.randint(1, 4))
    calls = [call.format(callee) for callee in chance.sample(callees, min(len(callees), 2))]
    return form.format(spin=spin, work="; ".join([spin, *calls, spin]) + ";", label=f".L{name}_",
                       size=16 * chance.randint(1, 40), last=chance.choice(callees))


def main() -> None:
    chance = random.Random(int(sys.argv[1]))
    forms, spin, call = ASSEMBLY[platform.machine()]
    levels = [[f"f{level}_{i}" for i in range(WIDTH)] for level in range(LEVELS)] + [["last"]]
    c = ["volatile unsigned turn;", "void last(void) {}"]
    c += [f"void {name}(void);" for level in levels for name in level]
    assembly = [".section .note.GNU-stack, \"\", %progbits", ".text"]
    for level, callees in zip(levels, levels[1:]):
        for name in level[::2]:
            body = fill(chance, chance.choice(C_FORMS), name, callees,
                        "for (int i = 0; i < {turns}; i++) turn++", "{}()")
            c.append(f"__attribute__((noipa)) void {name}(void) {{ {body} turn++; }}")
        for name in level[1::2]:
            body = fill(chance, chance.choice(forms), name, callees, spin, call)
            assembly.append(f".p2align {chance.choice([2, 4])}; .globl {name};"
                            f".type {name}, %function; {name}: {body}; .size {name}, . - {name}")
    calls = " ".join(f"{name}();" for name in levels[0])
    c.append(f"__attribute__((noipa)) void work(void) {{ {calls} turn++; }}")
    c.append("int main(void) { for (int i = 0; i < 100000; i++) work(); }")
    Path(sys.argv[2], "mixed.c").write_text("\n".join(c) + "\n")
    Path(sys.argv[2], "mixed.s").write_text("\n".join(assembly) + "\n")


if __name__ == "__main__":
    main()
