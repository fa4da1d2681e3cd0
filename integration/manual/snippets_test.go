// Package manual checks the README and the pages under docs/.
package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/imports"
)

var (
	goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	link    = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
)

func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"../../docs/*.md", "../../*.md"} {
		names, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, name := range names {
			text, err := os.ReadFile(name)
			require.NoError(t, err)
			texts[name] = string(text)
		}
	}
	return texts
}

// header imports all that a block may use beside the standard library. goimports drops the
// unused; left to search, it would pick whichever version the module cache happens to have.
func header() ([]byte, error) {
	paths, err := exec.Command("go", "list", "-f", `{{if ne .Name "main"}}import "{{.ImportPath}}"{{end}}`,
		"../../session/...", "../../recipes/...", "../../fence/...", "../../metrics/...", "../../inspect", "../../znode", "../../zktest",
		"github.com/redis/go-redis/v9", "github.com/robfig/cron/v3", "github.com/prometheus/client_golang/prometheus",
		"github.com/stretchr/testify/require", "go.opentelemetry.io/otel", "go.uber.org/zap", "golang.org/x/sync/errgroup").Output()
	return append([]byte("package snippet\n"), paths...), err
}

// A Go block is a whole file, or top-level declarations without their imports.
func TestGoBlocksCompile(t *testing.T) {
	// Inside the module, for its dependencies; "./..." skips a name with an underscore.
	root, err := os.MkdirTemp(".", "_snippets")
	require.NoError(t, err)
	defer os.RemoveAll(root)
	head, err := header()
	require.NoError(t, err)
	vet := exec.Command("go", "vet")
	for page, text := range pages(t) {
		for i, block := range goBlock.FindAllStringSubmatch(text, -1) {
			dir := filepath.Join(root, fmt.Sprint(strings.TrimSuffix(filepath.Base(page), ".md"), i+1))
			file, source := filepath.Join(dir, "snippet.go"), []byte(block[1])
			require.NoError(t, os.Mkdir(dir, 0o700))
			if !strings.HasPrefix(block[1], "package ") {
				source, err = imports.Process(file, slices.Concat(head, source), nil)
				require.NoError(t, err, dir)
			}
			require.NoError(t, os.WriteFile(file, source, 0o600))
			vet.Args = append(vet.Args, "./"+dir)
		}
	}
	require.Greater(t, len(vet.Args), 2, "no Go block was found")
	out, err := vet.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for page, text := range pages(t) {
		for _, target := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), target[1]))
			require.NoError(t, err, page)
		}
	}
}
