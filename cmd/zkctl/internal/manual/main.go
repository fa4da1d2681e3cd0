// Command manual writes zkctl's man pages and shell completions into a directory.
// It is apart from zkctl so that zkctl links no Markdown code.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIRECTORY")
	}
	man, completions := filepath.Join(os.Args[1], "man1"), filepath.Join(os.Args[1], "completions")
	root := cli.Command()
	root.DisableAutoGenTag = true
	if err := errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Source: "zkrecipes", Manual: "zkctl manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "zkctl.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_zkctl")),
		root.GenFishCompletionFile(filepath.Join(completions, "zkctl.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "zkctl.ps1")),
	); err != nil {
		log.Fatal(err)
	}
}
