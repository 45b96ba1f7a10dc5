package main

import (
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"k8s.io/klog/v2"
)

// gcPercent is half of Go's default, since most of the heap is a cache that stays.
const gcPercent = 50

// limitMemory sets what GOGC and GOMEMLIMIT leave open: the latter to 90% of the container's limit.
func limitMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if _, err := memlimit.Set(memlimit.WithLogger(slog.New(slog.DiscardHandler))); err != nil {
		klog.V(1).InfoS("The container's memory limit is unknown", "err", err)
	}
}
