// Stripped or not, the stacks are main.main;main.hot;main.outer;main.inner, on the line marked HOT.
package main

var sink uint64

func inner(n uint64) uint64 {
	return n * n % 7919 * n % 104729 * n % 1299709 // HOT
}

func outer(n uint64) uint64 {
	return inner(n) + 1
}

//go:noinline
func hot() {
	for i := uint64(0); i < 30000000; i++ {
		sink = outer(sink + i)
	}
}

func main() { hot() }
