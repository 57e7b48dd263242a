// Writes each kind of profile that Go has into the current folder, from known call paths.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var sink uint64
var kept [][]byte

// The compiler inlines this.
func mix(value uint64) uint64 {
	value = value*6364136223846793005 + 1442695040888963407
	return value ^ value>>29
}

//go:noinline
func spin(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		value := sink
		for i := 0; i < 1000000; i++ {
			value = mix(value)
		}
		sink = value
	}
}

//go:noinline
func heavy() { spin(300 * time.Millisecond) }

//go:noinline
func light() { spin(100 * time.Millisecond) }

//go:noinline
func allocate() {
	kept = make([][]byte, 100)
	for i := range kept {
		kept[i] = block()
	}
}

//go:noinline
func block() []byte { return make([]byte, 4096) }

//go:noinline
func contend() {
	var lock sync.Mutex
	lock.Lock()
	time.AfterFunc(30*time.Millisecond, lock.Unlock)
	lock.Lock()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 1
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	check(pprof.StartCPUProfile(create("cpu.pprof")))
	heavy()
	light()
	pprof.StopCPUProfile()
	allocate()
	contend()
	runtime.GC()
	for _, name := range []string{"heap", "allocs", "block", "mutex", "goroutine"} {
		check(pprof.Lookup(name).WriteTo(create(name+".pprof"), 0))
		check(pprof.Lookup(name).WriteTo(create(name+".txt"), 1))
	}
}
