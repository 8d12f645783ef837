// Goroutines whose stacks grow, with a collection, a sleep and a recovered panic.
package main

import (
	"fmt"
	"runtime"
	"time"
)

func depth(n int) int {
	if n == 0 {
		runtime.Gosched()
		return 0
	}
	return depth(n-1) + 1
}

func work(n int, results chan<- int) {
	defer func() { results <- recover().(int) }()
	time.Sleep(time.Millisecond)
	panic(depth(n))
}

func main() {
	results := make(chan int)
	for n := 100; n <= 400; n += 100 {
		go work(n, results)
	}
	runtime.GC()
	fmt.Println(<-results + <-results + <-results + <-results)
}
