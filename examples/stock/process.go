package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// saleVariable carries a sale to a copy of this program, making it a buyer.
const saleVariable = "STOCK_SALE"

// patience ends a sale or a buyer that is stuck.
const patience = time.Minute

// buyer returns the command of a process that takes part in s.
func (s sale) buyer(ctx context.Context) (*exec.Cmd, error) {
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env = append(os.Environ(), saleVariable+"="+string(encoded))
	cmd.Stderr = os.Stderr
	// If we die while it is stopped, the kernel hangs up its orphaned group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd, nil
}

func isBuyer() bool { return os.Getenv(saleVariable) != "" }

func runBuyer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	var s sale
	if err := json.Unmarshal([]byte(os.Getenv(saleVariable)), &s); err != nil {
		return err
	}
	return s.buy(ctx)
}
