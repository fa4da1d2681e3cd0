package contest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"

	"github.com/google/pprof/profile"
)

// Profile is a CPU profile of one contestant's rounds, and of nothing between them.
type Profile struct {
	Contestant string
	rounds     []*profile.Profile
}

// During calls play, and profiles it if it is the contestant's. A nil Profile only calls it.
func (p *Profile) During(contestant string, play func() error) error {
	if p == nil || contestant != p.Contestant {
		return play()
	}
	var buf bytes.Buffer
	if err := pprof.StartCPUProfile(&buf); err != nil {
		return err
	}
	played := play()
	pprof.StopCPUProfile()
	round, err := profile.Parse(&buf)
	p.rounds = append(p.rounds, round)
	return errors.Join(played, err)
}

// Save writes the rounds to a file as one profile.
func (p *Profile) Save(path string) error {
	merged, err := profile.Merge(p.rounds)
	if err != nil {
		return fmt.Errorf("profile of %s: %w", p.Contestant, err)
	}
	var buf bytes.Buffer
	if err := merged.Write(&buf); err != nil {
		return err
	}
	return os.WriteFile(path, buf.Bytes(), 0o644)
}
