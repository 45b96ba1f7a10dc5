package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/mcdns/mcdns/pkg/cli/drain"
)

func newDrainCommand() *cobra.Command {
	var o drain.Options
	command := &cobra.Command{
		Use:   "drain NAME",
		Short: "Take a member out of every record that another cluster serves",
		Args:  oneArgument("the member's name"),
	}
	command.Flags().BoolVar(&o.Wait, "wait", false, "Return once the change is published and the TTL has run out.")
	command.Flags().DurationVar(&o.Timeout, "timeout", 5*time.Minute, "How long --wait waits for the providers.")
	client := addClientFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		host, err := client.host(command)
		if err != nil {
			return err
		}
		o.Name = args[0]
		return drain.Drain(command.Context(), host, o)
	}
	return command
}

func newUndrainCommand() *cobra.Command {
	command := &cobra.Command{Use: "undrain NAME", Short: "Put a drained member back into DNS", Args: oneArgument("the member's name")}
	client := addClientFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		host, err := client.host(command)
		if err == nil {
			err = drain.Set(command.Context(), host, args[0], false)
		}
		if err == nil {
			host.Say("Member %s takes traffic again, as each record's policy allows.", args[0])
		}
		return err
	}
	return command
}
