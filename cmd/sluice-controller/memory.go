package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
)

// memoryVariable has the container's memory limit in bytes. The chart sets it.
const memoryVariable = "SLUICE_MEMORY_LIMIT"

// limitMemory has Go collect garbage before the container runs out, unless GOMEMLIMIT says when.
// A quarter is left for git's processes and the program's own code, which count in the same limit.
func limitMemory() error {
	text := os.Getenv(memoryVariable)
	if text == "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	limit, err := strconv.ParseInt(text, 10, 64)
	if err != nil || limit <= 0 {
		return fmt.Errorf("%s is %q, and must be a number of bytes", memoryVariable, text)
	}
	debug.SetMemoryLimit(limit / 4 * 3)
	return nil
}
