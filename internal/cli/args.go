package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// needs accepts exactly the named arguments.
func needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usagef("missing %s", strings.Join(names[len(args):], " "))
		}
		return atMost(len(names))(cmd, args)
	}
}

// atMost accepts up to n arguments. An empty one is refused: it is a script's
// unset variable, and must not come to mean "all".
func atMost(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		for i, arg := range args {
			if i >= n {
				return usagef("unexpected argument %q", arg)
			}
			if arg == "" {
				return usagef("argument %d is empty", i+1)
			}
		}
		return nil
	}
}

// parent makes cmd a command that only holds others. Left to cobra, a missing or
// misspelt subcommand would print help and succeed.
func parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	// The flags are the subcommand's, and its name is the mistake to report.
	cmd.FParseErrWhitelist.UnknownFlags = true
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, child := range children {
			names = append(names, child.Name())
		}
		if len(args) == 0 {
			return usagef("%s needs one of: %s", cmd.Name(), strings.Join(names, ", "))
		}
		return usagef("%q is not one of: %s", args[0], strings.Join(names, ", "))
	}
	return cmd
}
