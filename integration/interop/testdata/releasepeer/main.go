// Releasepeer serves the requests of peer_test.go with the recipes of a released zkrecipes.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

type peer struct {
	session *session.Session
	holds   sync.Map // of actor name to *recipes.Hold
}

func main() {
	s, err := session.Open(context.Background(), os.Args[1], session.WithStrictOrder())
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	p := &peer{session: s}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fields := strings.Split(lines.Text(), "\t")
		go func() {
			value, err := p.serveRequest(fields[1], fields[2], fields[3:])
			if err != nil {
				fmt.Printf("%s\terror\t%v\n", fields[0], err)
			} else {
				fmt.Printf("%s\tok\t%s\n", fields[0], value)
			}
		}()
	}
}

func (p *peer) serveRequest(actor, verb string, args []string) (string, error) {
	ctx := context.Background()
	switch verb {
	case "acquire":
		lock := map[string]func(context.Context) (*recipes.Hold, error){
			"mutex": mutex.New(p.session, args[1]).Lock, "writer": rwlock.New(p.session, args[1]).Lock,
		}[args[0]]
		h, err := lock(ctx)
		p.holds.Store(actor, h)
		return "", err
	case "release":
		h, _ := p.holds.Load(actor)
		return "", h.(*recipes.Hold).Unlock()
	case "leaderToken":
		info, err := leader.New(p.session, args[0]).Leader(ctx)
		return fmt.Sprint(info.Token), err
	}
	return "", nil
}
