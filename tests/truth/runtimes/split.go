// Spends three times as long in heavy() as in light(), which are both inlined.
package main

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

type node struct{ left, right *node }

var result uint64
var tree *node

// Other files of the package may add to these.
var modes = map[string]func(){"split": split, "collect": collect, "clock": clock}
var atExit = func() {}

func spin(x, rounds uint64) uint64 {
	for ; rounds > 0; rounds-- {
		x = (x^x>>7)*6364136223846793005 + 1
	}
	return x
}

func heavy(x uint64) uint64 {
	return spin(x, 3*(50000+x%1024))
}

func light(x uint64) uint64 {
	return spin(x, 50000+x%1024)
}

// It has no frame, so frame pointers would skip its caller.
//
//go:noinline
func leaf(x uint64) uint64 {
	x = heavy(x)
	return light(x)
}

func split() {
	result = leaf(result)
}

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	left := grow(depth - 1)
	return &node{left, grow(depth - 1)}
}

func collect() {
	tree = grow(15)
	runtime.GC()
}

// The clock is read on the scheduler's stack.
func clock() {
	for i := 0; i < 10000; i++ {
		result += uint64(time.Now().Nanosecond())
	}
}

func usedMs() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

// Its arguments are the milliseconds of CPU to use in each mode, and the modes.
func main() {
	each, _ := strconv.ParseInt(os.Args[1], 10, 64)
	for _, mode := range os.Args[2:] {
		for end := usedMs() + each; usedMs() < end; {
			modes[mode]()
		}
	}
	atExit()
}
