package sasl

import (
	"io"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// The example of RFC 2831, section 4.
const (
	challenge = `realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",qop="auth",algorithm=md5-sess,charset=utf-8`
	response  = `charset=utf-8,username="chris",realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",nc=00000001,` +
		`cnonce="OA6MHXh6VqTrRk",digest-uri="imap/elwood.innosoft.com",response=d388dad90d4bbd760a152321f2143af7,qop=auth`
	proof = `rspauth=ea40f60335c427b5527b84dbabcdfffd`
)

var chris = digest{user: "chris", password: "secret", uri: "imap/elwood.innosoft.com", cnonce: "OA6MHXh6VqTrRk"}

// converse runs an exchange with a server that gives these answers, and then fails with last.
func converse(exchange Exchange, last error, answers ...string) (sent []string, _ error) {
	err := exchange(func(token []byte) ([]byte, error) {
		sent = append(sent, string(token))
		if len(sent) > len(answers) {
			return nil, last
		}
		return []byte(answers[len(sent)-1]), nil
	})
	return sent, err
}

func TestDigestAgreesWithTheRFC(t *testing.T) {
	for _, challenge := range []string{
		challenge,
		` Realm = "elwood\.innosoft.com" ,, nonce=OA6MG9tEQGm2hh, qop="auth-int, auth",algorithm=md5-sess,`,
		`realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",charset=utf-8,algorithm=md5-sess`,
	} {
		sent, err := converse(chris.exchange, io.EOF, challenge, proof)
		require.NoError(t, err, challenge)
		require.Equal(t, []string{"", response}, sent)
	}
}

func TestDigestNamesWhatWentWrong(t *testing.T) {
	for _, c := range []struct {
		cause   string
		answers []string
	}{
		{"FIPS mode", nil},
		{"JAAS", []string{""}},
		{"challenge", []string{`nonce="open`}},
		{"challenge", []string{`algorithm=md5-sess`}},
		{"challenge", []string{`nonce=1,algorithm=md5-sess,qop="auth-conf"`}},
		{"wrong user or password", []string{challenge}},
		{"wrong user or password", []string{challenge, ""}},
		{"does not know the password", []string{challenge, "rspauth=d388dad90d4bbd760a152321f2143af7"}},
		{"does not know the password", []string{challenge, "welcome"}},
	} {
		_, err := converse(chris.exchange, ErrRejected, c.answers...)
		require.ErrorIs(t, err, errs.ErrPermission, c.answers)
		require.ErrorContains(t, err, c.cause, c.answers)
	}
}

func TestALostConnectionIsNoRefusal(t *testing.T) {
	for _, answers := range [][]string{nil, {challenge}} {
		_, err := converse(chris.exchange, io.EOF, answers...)
		require.Equal(t, io.EOF, err)
	}
}

func TestAProofServesOnlyOneExchange(t *testing.T) {
	mechanism, responses := DigestMD5("chris", "secret"), map[string]bool{}
	for range 2 {
		exchange, err := mechanism(t.Context(), "zk1")
		require.NoError(t, err)
		sent, _ := converse(exchange, io.EOF, challenge)
		responses[sent[1]] = true
	}
	require.Len(t, responses, 2)
}

func FuzzChallenge(f *testing.F) {
	for _, seed := range []string{challenge, proof, "", `a="\`, `a="b"c`, `nonce="\",qop=x",algorithm=md5-sess`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sent, err := converse(chris.exchange, io.EOF, text, text)
		require.ErrorIs(t, err, errs.ErrPermission, "a challenge passed for a proof")
		if len(sent) == 2 && utf8.ValidString(text) {
			// Nothing in a challenge can add a directive to the response, or change one.
			got := parseDirectives(sent[1])
			require.Len(t, got, len(parseDirectives(response)))
			require.Equal(t, parseDirectives(text)["nonce"], got["nonce"])
			require.Equal(t, "chris", got["username"])
		}
	})
}
