package testkit

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Module is the library's module path.
const Module = "github.com/zkrecipes/zkrecipes"

// Race reports whether this binary has the race detector.
func Race() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Run runs a command in dir, requires it to succeed, and returns what it printed.
func Run(t testing.TB, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = dir, &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "%v\n%s%s", command, out, &complaints)
	return strings.TrimSpace(string(out))
}

// Root is the directory of the checkout.
func Root(t testing.TB) string { return Run(t, "", "go", "list", "-m", "-f", "{{.Dir}}", Module) }

// Edit replaces one piece of a file, which is named from the root. With no Old, New is a whole new file.
type Edit struct{ File, Old, New string }

// Overlay returns the flag with which the go command builds the library as if it had these edits.
func Overlay(t testing.TB, edits ...Edit) string {
	t.Helper()
	root, dir, edited := Root(t), t.TempDir(), map[string]string{}
	for _, edit := range edits {
		original := filepath.Join(root, edit.File)
		source := edit.New
		if edit.Old != "" {
			text, err := os.ReadFile(cmp.Or(edited[original], original))
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(text), edit.Old), "%s must have %q once; if it has changed, update this edit", edit.File, edit.Old)
			source = strings.Replace(string(text), edit.Old, edit.New, 1)
		}
		edited[original] = filepath.Join(dir, strings.ReplaceAll(edit.File, "/", "_"))
		require.NoError(t, os.WriteFile(edited[original], []byte(source), 0o600))
	}
	overlay := filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": edited})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	return "-overlay=" + overlay
}
