package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"syscall"
)

// The exit codes that shells use.
const (
	codeCannotRun = 126
	codeNotFound  = 127
	codeSignal    = 128
	codeKilled    = codeSignal + int(syscall.SIGKILL)
)

// Program is an executable file and its arguments, the first being its name.
type Program struct {
	Path string
	Args []string
}

// Find looks up args[0] as a shell would, so that a typo fails before any
// waiting. Its error is a [*StartError].
func Find(args []string) (Program, error) {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return Program{}, newStartError(args[0], err)
	}
	return Program{Path: path, Args: args}, nil
}

// StartError says why a command could not be started.
type StartError struct {
	Name, Reason string
	// Code is 127 if the command was not found, and otherwise 126.
	Code int
}

// Error implements error.
func (e *StartError) Error() string {
	return fmt.Sprintf("cannot run %q: %s", e.Name, e.Reason)
}

func newStartError(name string, err error) *StartError {
	for errors.Unwrap(err) != nil { // the wrappers only repeat the name
		err = errors.Unwrap(err)
	}
	e := &StartError{Name: name, Reason: err.Error(), Code: codeCannotRun}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		e.Code = codeNotFound
	case errors.Is(err, syscall.ENOEXEC):
		e.Reason += " (a script needs a #! line)"
	}
	return e
}
