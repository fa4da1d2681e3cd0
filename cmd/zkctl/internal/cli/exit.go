package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/guard"
	"github.com/zkrecipes/zkrecipes/recipes"
)

// The exit codes, from sysexits.h.
const (
	exitFailure     = 1
	exitUsage       = 64
	exitUnavailable = 69
	exitLost        = 74
	exitBusy        = 75
	exitPermission  = 77
	exitSignal      = 128 // plus its number
)

// usageError is a mistake in the command line or in what it names.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// quietExit sets the exit code when there is nothing more to say.
type quietExit struct {
	code int
	// interrupted passes a Ctrl-C on to the shell.
	interrupted bool
}

func (e quietExit) Error() string { return fmt.Sprint("exit status ", e.code) }

// ExitCode is what package once records of a failed tick.
func (e quietExit) ExitCode() int { return e.code }

func exitCode(err error) int {
	var quiet quietExit
	var unstarted *guard.StartError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, recipes.ErrLost):
		return exitLost
	case errors.As(err, &quiet):
		return quiet.code
	case errors.As(err, &unstarted):
		return unstarted.Code
	case errors.As(err, new(usageError)), errors.Is(err, recipes.ErrInvalidPath), errors.Is(err, recipes.ErrInvalidArgument):
		return exitUsage
	case errors.Is(err, recipes.ErrPermission):
		return exitPermission
	case errors.Is(err, recipes.ErrUnavailable): // before busy: a wait that ends with no connection is both
		return exitUnavailable
	case errors.Is(err, recipes.ErrBusy):
		return exitBusy
	}
	return exitFailure
}

// exit reports how a command ended, and returns the exit code.
func (a *app) exit(cmd *cobra.Command, err error) int {
	code := exitCode(err)
	var quiet quietExit
	switch {
	case err == nil:
	case errors.As(err, &quiet) && quiet.code == code && !errors.Is(err, recipes.ErrLost):
		if quiet.interrupted {
			guard.Interrupt()
		}
	default:
		a.note(oneLine(err))
		if errors.As(err, new(usageError)) {
			a.note("see '" + cmd.CommandPath() + " --help'")
		}
	}
	return code
}

// oneLine is for joined errors and cobra's suggestions, which have several.
func oneLine(err error) string {
	return strings.Join(strings.FieldsFunc(err.Error(), func(r rune) bool { return r == '\n' || r == '\t' }), " ")
}
