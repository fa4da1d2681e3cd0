package kerberos_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/session/kerberos"
)

func ExampleFromKeytab() {
	mechanism, err := kerberos.FromKeytab("/etc/payments.keytab", "payments@EXAMPLE.COM")
	if err != nil {
		log.Fatal(err)
	}
	// The servers are zookeeper/zk1.example.com and zookeeper/zk2.example.com.
	s, err := session.Open(context.Background(), "zk1.example.com,zk2.example.com", session.WithSASL(mechanism))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
}

// Credentials that cannot work are reported before any server is asked.
func ExampleFromCache() {
	_, err := kerberos.FromCache("KCM:", kerberos.WithConfig(os.DevNull))
	fmt.Println(err)
	// Output: invalid argument: Kerberos: the ticket cache KCM: is not a file, the only kind that can be read; set KRB5CCNAME=FILE:/some/path and run kinit again
}
