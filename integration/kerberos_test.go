package integration

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/integration/testserver"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/session/kerberos"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// realm is a scene with a KDC, and a principal of its own.
type realm struct {
	*scene
	kdc               *testserver.KDC
	principal, keytab string
}

func (r realm) option(mechanism session.SASLMechanism, err error) session.Option {
	r.t.Helper()
	require.NoError(r.t, err)
	return session.WithSASL(mechanism)
}

func (r realm) withKeytab(options ...kerberos.Option) session.Option {
	return r.option(kerberos.FromKeytab(r.keytab, "", append([]kerberos.Option{kerberos.WithConfig(r.kdc.Config())}, options...)...))
}

// withCache logs in, and returns the cache too.
func (r realm) withCache(args ...string) (_ session.Option, cache string) {
	cache = filepath.Join(r.t.TempDir(), "cache")
	require.NoError(r.t, r.kdc.Kinit(r.principal, r.keytab, cache, args...))
	return r.option(kerberos.FromCache("FILE:"+cache, kerberos.WithConfig(r.kdc.Config()))), cache
}

// silentKDC returns the address of one that never answers.
func (r realm) silentKDC() string {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, silent.Close()) })
	return silent.Addr().String()
}

// withKDCAt is withKeytab for a realm whose KDCs are at these addresses, over TCP.
func (r realm) withKDCAt(addresses ...string) session.Option {
	config := filepath.Join(r.t.TempDir(), "krb5.conf")
	text := fmt.Appendf(nil, "[libdefaults]\nudp_preference_limit = 1\n[realms]\n%s = {\nkdc = %s\n}\n", testserver.Realm, strings.Join(addresses, "\nkdc = "))
	require.NoError(r.t, os.WriteFile(config, text, 0o600))
	return r.withKeytab(kerberos.WithConfig(config))
}

func TestOnAServerThatDemandsKerberos(t *testing.T) {
	t.Parallel()
	kdc, err := testserver.StartKDC(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, kdc.Close()) })
	const server = "zookeeper/127.0.0.1@" + testserver.Realm
	keytab, err := kdc.Add(server)
	require.NoError(t, err)
	e := startDemandingSASL(t, zktest.WithKerberos(server, keytab))

	as := func(t *testing.T, name string, args ...string) realm {
		keytab, err := kdc.Add(name, args...)
		require.NoError(t, err)
		return realm{beginAsStranger(t, e), kdc, name + "@" + testserver.Realm, keytab}
	}
	parallel := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}

	// This one has ended before the parallel ones start.
	t.Run("a KDC that is down costs no hold, and is waited for", func(t *testing.T) {
		r := as(t, "outage")
		a := r.client(r.withKeytab())
		h := r.hold(a.mutex().Lock)
		cached, _ := r.withCache("-S", server)
		require.NoError(t, kdc.Kill())
		a.reset()
		r.unlock(h)
		a.expire()
		r.client(cached).requireUndisturbed()

		newcomer := testkit.Go(r.ctx, opening(e.ConnectString(), r.withKeytab(), session.WithTimeout(roomy)))
		newcomer.Waits(t)
		require.NoError(t, kdc.Restart())
		require.NoError(t, newcomer.Succeeds(t).Close())
	})
	parallel("a keytab holds through a reconnect and an expiry", func(t *testing.T) {
		r := as(t, "payments/host")
		r.requireSASLHolds(r.withKeytab(), r.principal, "KeyValue")
	})
	parallel("a ticket cache holds through a reconnect and an expiry", func(t *testing.T) {
		r := as(t, "anna")
		option, _ := r.withCache()
		r.requireSASLHolds(option, r.principal, "KeyValue")
	})
	parallel("a keytab serves after its tickets expire, and after it is rotated", func(t *testing.T) {
		r := as(t, "rotated", "-maxlife", "2 seconds")
		option := r.withKeytab()
		a := r.client(option)
		h := r.hold(a.mutex().Lock)
		require.NoError(t, kdc.Rotate(r.principal, filepath.Join(t.TempDir(), "elsewhere")))
		awaitTime(time.Now().Add(2 * time.Second))
		require.Regexp(t, "login of rotated@.*PREAUTH_FAILED", r.requireRefusedAtOnce(option))
		require.NoError(t, kdc.Rotate(r.principal, r.keytab))
		a.reset()
		r.unlock(h)
	})
	parallel("an expired ticket cache serves again once its owner renews it", func(t *testing.T) {
		r, other := as(t, "renewed"), as(t, "other")
		option, cache := r.withCache("-l", "1s")
		awaitTime(time.Now().Add(time.Second))
		require.Regexp(t, "expired.*run kinit", r.requireRefusedAtOnce(option))
		require.NoError(t, kdc.Kinit(other.principal, other.keytab, cache))
		require.ErrorContains(t, r.requireRefusedAtOnce(option), "is now of other@")
		require.NoError(t, kdc.Kinit(r.principal, r.keytab, cache))
		r.client(option).requireUndisturbed()
	})
	parallel("a keytab with only SHA-2 keys will do", func(t *testing.T) {
		r := as(t, "modern", "-e", "aes256-sha2:normal")
		r.client(r.withKeytab()).requireUndisturbed()
	})
	parallel("a service that the KDC or the server does not know is named", func(t *testing.T) {
		r := as(t, "misled/127.0.0.1")
		require.Regexp(t, "unknown/127.0.0.1@.*S_PRINCIPAL_UNKNOWN", r.requireRefusedAtOnce(r.withKeytab(kerberos.WithService("unknown"))))
		require.Regexp(t, "server rejected.*ticket for misled/127.0.0.1@", r.requireRefusedAtOnce(r.withKeytab(kerberos.WithService("misled"))))
	})
	parallel("a silent KDC is an outage", func(t *testing.T) {
		r := as(t, "unheard")
		option := r.withKDCAt(r.silentKDC())
		require.ErrorContains(t, refusal(r.ctx, t, opening(e.ConnectString(), option, session.WithTimeout(2*time.Second)), recipes.ErrUnavailable), "KDC")

		ctx, cancel := context.WithTimeout(r.ctx, 100*time.Millisecond)
		defer cancel()
		started := time.Now()
		refused(ctx, t, opening(e.ConnectString(), r.withKDCAt(r.silentKDC())), context.DeadlineExceeded)
		require.Less(t, time.Since(started), 5*time.Second, "it waited for gokrb5 to give up")
	})
	parallel("one KDC that answers is enough", func(t *testing.T) {
		r := as(t, "persistent")
		option := r.withKDCAt(r.silentKDC(), r.silentKDC(), kdc.Addr())
		started := time.Now()
		r.client(option)
		require.Less(t, time.Since(started), 5*time.Second, "it waited for gokrb5 to give up")
	})
	parallel("the wrong mechanism is named", func(t *testing.T) {
		require.ErrorContains(t, beginOn(t, e).requireRefusedAtOnce(withSASLAnna), "it uses Kerberos")
		r := as(t, "hopeful")
		require.ErrorContains(t, beginOn(t, ensemble).requireRefusedAtOnce(r.withKeytab()), "JAAS")
	})
}
