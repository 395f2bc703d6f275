// Command sprocket is a document database that runs Cosmos DB's server-side JavaScript.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:               "sprocket",
		Short:             "A document database that runs Cosmos DB stored procedures, triggers and UDFs",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnvironment(cmd.Flags()) },
	}
	root.AddCommand(serveCommand())
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "sprocket:", err)
		os.Exit(1)
	}
}
