//go:build !unix

package main

import "os"

// peakBytes is not known here, so the goals for memory are not measured.
func peakBytes(*os.ProcessState) int64 { return 0 }
