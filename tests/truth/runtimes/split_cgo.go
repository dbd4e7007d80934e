package main

// static volatile long total;
// void count(void) { for (long i = 0; i < 1000000; i++) total += i; }
import "C"

func callC() {
	C.count()
}

func init() {
	modes["cgo"] = callC
}
