package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
)

const module = testkit.Module

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	return strings.Fields(testkit.Run(t, "", append([]string{"go", "list", "-e"}, args...)...))
}

func TestTheEngineImportsNoPublicPackageButMetrics(t *testing.T) {
	t.Parallel()
	imported := goList(t, "-f", `{{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`, module+"/internal/...")
	require.Contains(t, imported, module+"/metrics")
	for _, pkg := range imported {
		if own, is := strings.CutPrefix(pkg, module); is {
			require.Regexp(t, `^/(internal/.*|metrics)$`, own)
		}
	}
}

func TestOnlyTheAdapterImportsGoZookeeper(t *testing.T) {
	t.Parallel()
	const format = `{{$pkg := .ImportPath}}{{range .Imports}}{{if eq . "github.com/go-zookeeper/zk"}}{{$pkg}}{{end}}{{end}}`
	importers := goList(t, "-f", format, module+"/...")
	require.Contains(t, importers, module+"/internal/zkconn")
	for _, pkg := range importers {
		require.Regexp(t, `^/(internal/zkconn|integration/testkit|bench(/.*)?)$`, strings.TrimPrefix(pkg, module))
	}
}
