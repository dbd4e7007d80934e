package main

import (
	"os"
	"runtime/pprof"
)

func init() {
	file, _ := os.Create("own.pprof")
	pprof.StartCPUProfile(file)
	atExit = pprof.StopCPUProfile
}
