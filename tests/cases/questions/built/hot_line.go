// Right answer: the marked line is the hottest of this file. Its time is in the standard library.
package main

import (
	"fmt"
	"sort"
)

func main() {
	var keys []string
	for i := 0; i < 20000; i++ {
		keys = append(keys, fmt.Sprintf("k%d", i*7919%10007))
	}
	for round := 0; round < 40; round++ {
		sorted := append([]string(nil), keys...)
		sort.Strings(sorted) // HOT
	}
}
