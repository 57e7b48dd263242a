// True paths: main.main > main.top > main.mid > main.leaf, and main.main > ... > c_outer > c_leaf.
// Its C code has Go use the system's linker, which moves and merges Go's sections.
package main

/*
static volatile unsigned long sink;

__attribute__((noinline)) void c_leaf(void)
{
	for (int i = 0; i < 1000000; i++)
		sink += i;
}

__attribute__((noinline)) void c_outer(void)
{
	c_leaf();
	sink++;
}
*/
import "C"

import "syscall"

var sum uint64

//go:noinline
func leaf(x uint64) uint64 {
	for i := 0; i < 50; i++ {
		x = x*6364136223846793005 + 1
	}
	return x
}

//go:noinline
func mid(x uint64) uint64 {
	var values [40]uint64
	for i := range values {
		values[i] = leaf(x + uint64(i))
	}
	return values[x%40]
}

//go:noinline
func top() {
	for i := 0; i < 2000; i++ {
		sum += mid(uint64(i))
	}
}

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano()
}

func main() {
	for cpuNanoseconds() < 500e6 {
		top()
		C.c_outer()
	}
}
