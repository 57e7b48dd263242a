/* A program with a Go 1.20 function table of one function: a seed for fuzz_unwind. */
	.text
	.globl _start
_start:	.fill 64, 1, 0

	.section .gopclntab, "a"
header:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 1, 0, _start, names - header, 0, 0, sizes - header, index - header
names:	.asciz "runtime.main"
sizes:	.byte 0, 2, 4, 32, 50, 31, 10, 0
index:	.long 0, record - index, 64
record:	.long 0, 0, 0, 0, 1, 0, 0, 0, 0, 0
	.byte 0, 0, 0, 0
