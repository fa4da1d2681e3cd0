package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/semver"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
)

// user is a module outside the checkout.
type user struct {
	*testing.T
	dir string
	env []string
}

// newUser starts a module that imports these packages of ours.
func newUser(t *testing.T, env []string, packages ...string) user {
	if testing.Short() {
		t.Skip("fetches and builds modules")
	}
	t.Parallel()
	u := user{t, t.TempDir(), append(env, "GOWORK=off")}
	u.sh("go mod init user")
	source := "package user\n"
	for _, pkg := range packages {
		source += fmt.Sprintf("import _ %q\n", pkg)
	}
	require.NoError(t, os.WriteFile(filepath.Join(u.dir, "user.go"), []byte(source), 0o600))
	return u
}

func (u user) sh(script string) string {
	u.Helper()
	return testkit.Run(u, u.dir, append(append([]string{"env"}, u.env...), "sh", "-ec", script)...)
}

// readme returns the README's block of commands that starts with this comment.
func readme(t *testing.T, comment string) string {
	text := pages(t)["../../README.md"]
	block := regexp.MustCompile("(?s)```sh\n# " + comment + ".*?\n(.*?)```").FindStringSubmatch(text)
	require.NotNil(t, block, comment)
	return block[1]
}

func publicPackages(t *testing.T) (public []string) {
	for _, pkg := range strings.Fields(testkit.Run(t, testkit.Root(t), "go", "list", "./...", "./zktest")) {
		if !strings.Contains(pkg, "/internal/") && !strings.Contains(pkg, "/cmd/") {
			public = append(public, pkg)
		}
	}
	return public
}

func TestTheMutexBringsFewModulesAndUpgradesNone(t *testing.T) {
	u := newUser(t, nil, testkit.Module+"/session", testkit.Module+"/recipes/mutex")
	u.sh(strings.ReplaceAll(readme(t, "From a clone"), "/path/to/clone", testkit.Root(t)))

	summed := strings.Fields(u.sh("cut -d ' ' -f 1 go.sum | sort -u"))
	require.Contains(t, summed, "github.com/go-zookeeper/zk")
	require.LessOrEqual(t, len(summed), 20, summed)
	require.NotRegexp(t, `prometheus|redis|pgx|opentelemetry|krb5`, summed)

	graph := u.sh("go mod graph")
	require.NotRegexp(t, `docker|moby|testcontainers`, graph)
	for module, newest := range map[string]string{ // as of January 2025
		"github.com/jackc/pgx/v5": "v5.7.2", "github.com/redis/go-redis/v9": "v9.7.0",
		"github.com/prometheus/client_golang": "v1.20.5", "go.opentelemetry.io/otel": "v1.33.0",
	} {
		for _, required := range regexp.MustCompile(` `+module+`@(\S+)`).FindAllStringSubmatch(graph, -1) {
			require.LessOrEqual(t, semver.Compare(required[1], newest), 0, required[0])
		}
	}
}

func TestEverythingInstallsFromAClone(t *testing.T) {
	u := newUser(t, nil, publicPackages(t)...)
	u.sh(strings.ReplaceAll(readme(t, "From a clone"), "/path/to/clone", testkit.Root(t)))
	u.sh("go list -deps .")
}

// This one compiles, and so checks the old releases that our go.mod asks for.
func TestEverythingInstallsFromAGitURL(t *testing.T) {
	home := t.TempDir()
	repo := filepath.Join(home, "repo")
	u := newUser(t, []string{"GIT_CONFIG_GLOBAL=" + filepath.Join(home, "gitconfig"), "GOBIN=" + home}, publicPackages(t)...)
	u.sh(fmt.Sprintf(`git config --global user.name test; git config --global user.email test@example.com
		git init -q --bare -b main %q
		export GIT_DIR=%[1]q GIT_WORK_TREE=%q; cd "$GIT_WORK_TREE"; git add -A; git commit -qm test`, repo, testkit.Root(t)))
	script := strings.ReplaceAll(readme(t, "From a git URL"), "file:///path/to/repo", "file://"+repo)
	u.sh(script + "go build .")
	require.Contains(t, u.sh(filepath.Join(home, "zkctl")+" --help"), "status")
}
