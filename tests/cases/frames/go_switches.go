// Spends its time where Go's runtime leaves a goroutine's stack. argv[1] says where:
//
//	grow	main.grow > main.deep > ... > runtime.morestack > runtime.newstack
//	system	main.main > main.walk > runtime.Callers > runtime.callers > runtime.systemstack
//	cgo	main.callC > ... > c_outer > ... > main.goCallback > main.deep, and c_outer > c_leaf
//	signal	main.main > main.kill > ... > runtime.sigtramp > runtime.sighandler
//
// With any argv[2], it writes Go's own profile of the run to that file.
package main

/*
void goCallback(void);

static __attribute__((noipa)) void c_leaf(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

static __attribute__((noipa)) void c_outer(void)
{
	goCallback();
	c_leaf();
	__asm__ volatile("");
}
*/
import "C"

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

//go:noinline
func deep(n int) int {
	var pad [16]int
	pad[n&15] = n
	if n == 0 {
		return 0
	}
	return deep(n-1) + pad[3]
}

func grow(done chan int) {
	done <- deep(1000)
}

//go:noinline
func walk() {
	pcs := make([]uintptr, 32)
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, pcs)
	}
}

// The stack grows, and so moves, while C code is under way.
//
//export goCallback
func goCallback() {
	deep(100)
}

//go:noinline
func callC(done chan int) {
	C.c_outer()
	done <- 0
}

//go:noinline
func kill() {
	pid, tid := syscall.Getpid(), syscall.Gettid()
	for i := 0; i < 1000; i++ {
		syscall.Tgkill(pid, tid, syscall.SIGWINCH)
	}
}

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func main() {
	limit := int64(400e6)
	if len(os.Args) > 2 {
		file, err := os.Create(os.Args[2])
		if err != nil || pprof.StartCPUProfile(file) != nil {
			os.Exit(1)
		}
		defer pprof.StopCPUProfile()
		limit *= 2
	}
	done := make(chan int)
	for cpuNanoseconds() < limit {
		switch os.Args[1] {
		case "grow":
			go grow(done)
			<-done
		case "system":
			walk()
		case "cgo":
			go callC(done)
			<-done
		case "signal":
			runtime.LockOSThread()
			kill()
		}
	}
}
