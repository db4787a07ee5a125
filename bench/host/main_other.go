//go:build !linux

package main

import "log"

func main() { log.Fatal("this benchmark reads /proc, so it needs Linux") }
