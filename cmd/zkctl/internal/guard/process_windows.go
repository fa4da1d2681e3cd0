package guard

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

func uptime() time.Duration { return windows.DurationSinceBoot() }

func executable() (string, error) { return os.Executable() }

func rename(string) {}

func startWatchdog(cmd *exec.Cmd, pipes ...*os.File) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	for _, p := range pipes {
		h := syscall.Handle(p.Fd())
		if err := syscall.SetHandleInformation(h, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, h)
	}
	return cmd.Start()
}

func keepFromChildren(fd int) { syscall.CloseOnExec(syscall.Handle(fd)) }

func startCommand(p plan) (*os.Process, error) {
	return os.StartProcess(p.Program.Path, p.Program.Args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
}

func await(proc *os.Process, _ func(report)) ending {
	state, err := proc.Wait()
	if err != nil {
		return ending{Code: codeKilled}
	}
	return ending{Code: state.ExitCode()}
}
