package wire

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	noNode = "\xff\xff\xff\xff\x00\xff\xff\xff\x9b" + "\xff\xff\xff\x9b"
	passed = "\x00\x00\x00\x0d\x00\x00\x00\x00\x00"
)

func FuzzAnswerTakesNoMoreThanItIsGiven(f *testing.F) {
	const children = "\x00\x00\x00\x08\x00\x00\x00\x00\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x01a"
	for _, body := range []string{children + noNode, children, noNode + noNode, "\x00\x00\x00\x08\x00\x00\x00\x00\x00\x7f\xff\xff\xff"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		list, get := &Read{Op: OpGetChildren}, &Read{Op: OpGetData}
		if err := (Reply{Body: body}).Answer([]*Read{list, get}); err != nil {
			require.ErrorIs(t, err, ErrMalformed)
		} else {
			require.GreaterOrEqual(t, len(body), 26, "two headers and two results")
		}
		require.LessOrEqual(t, 4*len(list.Children)+len(get.Data), len(body))
	})
}

func FuzzOnlyAPassedCheckIsAProbesSuccess(f *testing.F) {
	for _, body := range []string{passed, noNode, "", passed[:5], noNode[:9]} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		code, err := Reply{Body: body}.ProbeCode()
		require.Equal(t, len(body) >= len(passed) && string(body[:4]) == passed[:4], err == nil && code == OK)
	})
}

func FuzzWelcomeAndEventAreReadWholeOrRefused(f *testing.F) {
	f.Add(Session{ID: 7, Timeout: 4000, Password: "secret"}.Welcome()[LengthSize:])
	f.Add([]byte(Record{}.Int(2).Int(3).Text("/a")))
	f.Add([]byte("/1.1 400 Bad Request"))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if s, err := ParseWelcome(frame); err == nil {
			require.LessOrEqual(t, len(s.Welcome())-LengthSize, len(frame))
			require.True(t, s.ID == 0 || s.Timeout > 0)
		}
		if _, path, err := (Reply{Body: frame}).Event(); err == nil {
			require.LessOrEqual(t, 12+len(path), len(frame))
		}
	})
}

func FuzzChangesTakeNoMoreThanTheyAreGiven(f *testing.F) {
	create := Record{}.Part(OpCreate).Text("/a").Text("data").ACLs([]ACL{{31, "world", "anyone"}}).Int(FlagEphemeral)
	f.Add([]byte(create.EndParts()))
	f.Add([]byte(create[:20]))
	f.Add([]byte(Probe().Body))
	f.Fuzz(func(t *testing.T, body []byte) {
		size := 0
		for _, change := range (Request{OpMulti, body}).Changes() {
			size += 4 + len(change.Path) + len(change.Data) + len(change.ACL)
		}
		require.LessOrEqual(t, size, len(body))
	})
}
