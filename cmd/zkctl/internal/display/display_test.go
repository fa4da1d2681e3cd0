package display

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"plain \"é\"", "\x1b]0;title\a", "\xff\x7f\u009b\u202e\U000e0001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var encoded bytes.Buffer
		require.NoError(t, JSON(&encoded, text))
		for _, shown := range []string{Escape(text), strings.TrimSuffix(encoded.String(), "\n")} {
			require.True(t, utf8.ValidString(shown))
			require.False(t, strings.ContainsFunc(shown, func(r rune) bool { return !strconv.IsPrint(r) }), "%q", shown)
		}
		var decoded string
		require.NoError(t, json.Unmarshal(encoded.Bytes(), &decoded))
		require.Equal(t, string([]rune(text)), decoded)
	})
}

func TestColumnsLineUp(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("a é日😀\t\x1b")))
	rapid.Check(t, func(t *rapid.T) {
		table := NewTable("A", "|")
		for _, cell := range rapid.SliceOf(text).Draw(t, "cells") {
			table.Add(Short(cell, 10), Text("|"))
		}
		require.LessOrEqual(t, table.Width(), 10+gutter+1)
		for _, line := range table.Lines(new(Screen)) {
			require.Equal(t, table.Width(), width(line), line)
		}
	})
}

func TestAFittedTableFitsAndKeepsWhatItMust(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a é日😀\x1b")), 0, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
		table := NewTable("A", "OPTIONAL", "B", "|")
		names := rapid.SliceOfN(text, 0, 5).Draw(t, "names")
		for _, name := range names {
			table.Add(Text(name), Text("optional"), Text(text.Draw(t, "b")), Text("|"))
		}
		columns, before := rapid.IntRange(2*(narrowest+gutter)+1, 150).Draw(t, "columns"), table.Width()
		table.Fit(columns, []string{"OPTIONAL"}, "A", "B")
		require.LessOrEqual(t, table.Width(), columns)
		if before <= columns {
			require.Equal(t, before, table.Width())
		}
		lines := table.Lines(new(Screen))[1:]
		for _, name := range names {
			require.True(t, strings.HasPrefix(lines[0], Escape(name)), "the first cell is whole")
			if !strings.HasSuffix(lines[0], "|") {
				lines = lines[1:]
			}
			require.Equal(t, table.Width(), width(lines[0]), lines[0])
			lines = lines[1:]
		}
		require.Empty(t, lines)
	})
	require.Equal(t, "billi...-x2k4q", clip("billing-7d9f8b6c5-x2k4q", 14))
}

func TestWrappingLosesNoWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[a日]{1,8}`), 1, 30).Draw(t, "words")
		columns := rapid.IntRange(18, 80).Draw(t, "columns")
		lines := wrap(strings.Join(words, " "), "  ", columns)
		require.Equal(t, words, strings.Fields(strings.Join(lines, " ")))
		for _, line := range lines {
			require.LessOrEqual(t, width(line), columns)
		}
	})
}

func TestAge(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Hour: "0s", time.Minute - 1: "59s", time.Minute: "1m00s", 3599 * time.Second: "59m59s", time.Hour: "1h00m",
	} {
		require.Equal(t, want, Age(d))
	}
}
