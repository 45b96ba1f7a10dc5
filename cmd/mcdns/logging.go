package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

type loggingOptions struct {
	format    string
	verbosity *flag.Flag
}

func (o *loggingOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.format, "logging-format", "text", "text, or json for one object a line.")
	klogFlags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(klogFlags)
	o.verbosity = klogFlags.Lookup("v")
	flags.AddGoFlag(o.verbosity)
}

func (o *loggingOptions) apply() error {
	switch strings.ToLower(o.format) {
	case "text":
		return nil
	case "json":
		verbosity, err := strconv.Atoi(o.verbosity.Value.String())
		klog.SetSlogLogger(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-verbosity)})))
		return err
	default:
		return fmt.Errorf("--logging-format %q is not known: use text or json", o.format)
	}
}
