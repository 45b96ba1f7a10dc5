package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker where the build has no Git history, as in an image.
var version string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			recorded := "(devel)"
			if info, ok := debug.ReadBuildInfo(); ok {
				recorded = cmp.Or(info.Main.Version, recorded)
			}
			fmt.Fprintf(command.OutOrStdout(), "mcdns %s %s %s/%s\n", cmp.Or(version, recorded), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
