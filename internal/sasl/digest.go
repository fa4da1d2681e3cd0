package sasl

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

const (
	// digestURI is the same on every ZooKeeper server.
	digestURI = "zookeeper/zk-sasl-md5"
	// firstUse counts the uses of a nonce. Each connection gets a new one.
	firstUse = "00000001"
)

var errChallenge = fmt.Errorf("%w: the server's SASL challenge is not DIGEST-MD5 with plain authentication", errs.ErrPermission)

// DigestMD5 is the mechanism of RFC 2831, with no security layer, since ZooKeeper has none.
func DigestMD5(user, password string) Mechanism {
	return func(context.Context, string) (Exchange, error) {
		return digest{user: user, password: password, uri: digestURI, cnonce: rand.Text()}.exchange, nil
	}
}

// digest is one exchange.
type digest struct {
	user, password, uri, cnonce string
	realm, nonce                string // from the challenge
}

func (d digest) exchange(send Send) error {
	challenge, err := send(nil)
	if err != nil {
		return Explain(err, "it does not offer DIGEST-MD5: either its FIPS mode is on, as by default in recent versions "+
			"(set zookeeper.fips-mode=false), or it uses Kerberos")
	}
	if len(challenge) == 0 {
		return fmt.Errorf("%w, and for DIGEST-MD5 zookeeper.fips-mode must be off", ErrNotOffered)
	}
	response, err := d.respond(string(challenge))
	if err != nil {
		return err
	}
	proof, err := send([]byte(response))
	// A server that lets failed clients stay answers them with nothing.
	if err == nil && len(proof) == 0 {
		err = ErrRejected
	}
	if err != nil {
		return Explain(err, "wrong user or password for DIGEST-MD5")
	}
	return d.verify(string(proof))
}

func (d *digest) respond(challenge string) (string, error) {
	offer := parseDirectives(challenge)
	protections := strings.FieldsFunc(cmp.Or(offer["qop"], "auth"), isSeparator)
	if offer["nonce"] == "" || offer["algorithm"] != "md5-sess" || !slices.Contains(protections, "auth") {
		return "", errChallenge
	}
	d.realm, d.nonce = offer["realm"], offer["nonce"]
	// Java's server always offers UTF-8.
	return fmt.Sprintf("charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=auth",
		quote(d.user), quote(d.realm), quote(d.nonce), firstUse, quote(d.cnonce), quote(d.uri), d.sum("AUTHENTICATE")), nil
}

func (d *digest) verify(proof string) error {
	if subtle.ConstantTimeCompare([]byte(parseDirectives(proof)["rspauth"]), []byte(d.sum(""))) != 1 {
		return fmt.Errorf("%w: it does not know the password", ErrUnproven)
	}
	return nil
}

// sum is our response, or with no method the server's proof.
func (d *digest) sum(method string) string {
	secret := hash(narrow(d.user), narrow(d.realm), narrow(d.password))
	a1, a2 := hash(secret, d.nonce, d.cnonce), hash(method, d.uri)
	return toHex(hash(toHex(a1), d.nonce, firstUse, d.cnonce, "auth", toHex(a2)))
}

func hash(parts ...string) string {
	sum := md5.Sum([]byte(strings.Join(parts, ":")))
	return string(sum[:])
}

func toHex(sum string) string { return fmt.Sprintf("%x", sum) }

// narrow gives text in ISO 8859-1 if all of it fits, which is how the RFC has it hashed.
func narrow(text string) string {
	var latin []byte
	for _, r := range text {
		if r > unicode.MaxLatin1 {
			return text
		}
		latin = append(latin, byte(r))
	}
	return string(latin)
}
