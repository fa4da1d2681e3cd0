package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHelpFitsEightyColumns(t *testing.T) {
	root := Command()
	for _, cmd := range append(root.Commands(), root) {
		for line := range strings.SplitSeq(cmd.Long+"\n"+cmd.Example, "\n") {
			assert.LessOrEqual(t, len(line), 80, line)
		}
	}
}
