package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitSuccess  = 0
	exitNegative = 1
	exitError    = 2
)

// errNegative ends a command that worked, and has shown that the answer is no.
var errNegative = errors.New("the answer is no")

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit reports how a command ended, and returns its exit status.
func (a *app) exit(cmd *cobra.Command, err error) int {
	if lost := a.out.Err(); lost != nil {
		err = fmt.Errorf("writing the output: %w", lost)
	}
	switch {
	case err == nil:
		return exitSuccess
	case errors.Is(err, errNegative):
		return exitNegative
	}
	a.log.Paragraph("error: ", a.advise(err).Error())
	if _, ok := errors.AsType[usageError](err); ok || !cmd.HasParent() {
		a.log.Printf("See '%s --help'.\n", cmd.CommandPath())
	}
	return exitError
}
