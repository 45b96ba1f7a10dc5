// Command mcdns serves DNS records for services that run in several Kubernetes clusters.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/klog/v2"
)

func main() {
	root := &cobra.Command{
		Use:           "mcdns",
		Short:         "DNS for services that run in several Kubernetes clusters",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(newServeCommand())

	err := root.ExecuteContext(genericapiserver.SetupSignalContext())
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mcdns:", strings.Join(strings.Fields(err.Error()), " "))
		os.Exit(1)
	}
}
