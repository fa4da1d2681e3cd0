// Cache keeps a directory of files that many processes read and one at a time rebuilds.
// Nobody ever reads it half built.
//
//	ZK_SERVERS=127.0.0.1:2181 go run ./examples/cache DIR rebuild
//	ZK_SERVERS=127.0.0.1:2181 go run ./examples/cache DIR
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

var files = []string{"prices", "stock", "index"}

type cache struct {
	dir  string
	lock *rwlock.RWLock
}

func newCache(s *session.Session, dir string) *cache {
	return &cache{dir, rwlock.New(s, "/locks/cache")}
}

// read returns every file, all from one build.
func (c *cache) read(ctx context.Context) (contents []string, err error) {
	err = c.lock.RDo(ctx, func(context.Context, *recipes.Hold) error {
		for _, name := range files {
			content, err := os.ReadFile(filepath.Join(c.dir, name))
			if err != nil {
				return err
			}
			contents = append(contents, string(content))
		}
		return nil
	})
	return contents, err
}

// rebuild writes every file, and reads them back before any other writer can get in.
func (c *cache) rebuild(ctx context.Context, build string) (contents []string, err error) {
	err = c.lock.Do(ctx, func(ctx context.Context, _ *recipes.Hold) error {
		for _, name := range files {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := os.WriteFile(filepath.Join(c.dir, name), []byte(build), 0o600); err != nil {
				return err
			}
		}
		contents, err = c.read(ctx) // ctx comes from the hold, so this nests
		return err
	})
	return contents, err
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: cache DIR [rebuild]")
	}
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	c := newCache(s, os.Args[1])
	if len(os.Args) > 2 {
		fmt.Println(c.rebuild(ctx, time.Now().Format(time.RFC3339)))
	} else {
		fmt.Println(c.read(ctx))
	}
}
