package cli

import (
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/ensemble"
	"github.com/zkrecipes/zkrecipes/inspect"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/leader"
	"github.com/zkrecipes/zkrecipes/recipes/once"
)

// These types are the contract of --json: fields may be added, never changed.
// Tokens are strings because they pass 2^53.

type pathJSON struct {
	Path     string       `json:"path"`
	Kind     inspect.Kind `json:"kind"`
	Capacity int          `json:"capacity,omitempty"`
	SetBy    *ownerJSON   `json:"set_by,omitempty"`
	LastTick *runJSON     `json:"last_tick,omitempty"`
	Shards   *shardsJSON  `json:"shards,omitempty"`
}

type statusJSON struct {
	pathJSON
	Queue  []entryJSON    `json:"queue"`
	Naming recipes.Naming `json:"needs_naming,omitempty"`
}

type summaryJSON struct {
	pathJSON
	Holders      []entryJSON `json:"holders"`
	Waiters      int         `json:"waiters"`
	WaitingSince time.Time   `json:"waiting_since,omitzero"`
	Matches      []entryJSON `json:"matches,omitempty"`
}

type entryJSON struct {
	Node  string        `json:"node"`
	State inspect.State `json:"state"`
	Mode  inspect.Mode  `json:"mode"`
	ownerJSON
	WaitsFor string `json:"waits_for"`
	Kept     bool   `json:"kept,omitempty"`
}

type ownerJSON struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Session string    `json:"session"`
	Token   int64     `json:"token,string"`
	Since   time.Time `json:"since"`
	Revoked bool      `json:"revoked,omitempty"`
	dataJSON
}

type dataJSON struct {
	Text   string `json:"data,omitempty"`
	Binary []byte `json:"data64,omitempty"`
}

func dataJSONOf(data string) dataJSON {
	if utf8.ValidString(data) {
		return dataJSON{Text: data}
	}
	return dataJSON{Binary: []byte(data)}
}

type shardsJSON struct {
	Count     int            `json:"count"`
	Instances []instanceJSON `json:"instances"`
	Unowned   []int          `json:"unowned"`
}

type instanceJSON struct {
	ownerJSON
	Member bool  `json:"member"`
	Leads  bool  `json:"leads"`
	Owns   []int `json:"owns"`
	Awaits []int `json:"awaits"`
}

func shardsJSONOf(set inspect.ShardSet) *shardsJSON {
	return &shardsJSON{set.Count, listOf(set.Instances, func(i inspect.Instance) instanceJSON {
		return instanceJSON{ownerJSONOf(i.Owner), i.Member, i.Leads, orEmpty(i.Owns), orEmpty(i.Awaits)}
	}), orEmpty(set.Unowned)}
}

// listOf and orEmpty give [] where nil would give null.

func listOf[In, Out any](items []In, convert func(In) Out) []Out {
	list := make([]Out, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

type runJSON struct {
	Tick     time.Time  `json:"tick"`
	State    once.State `json:"state"`
	Attempt  int        `json:"attempt"`
	ID       string     `json:"id"`
	Host     string     `json:"host"`
	PID      int        `json:"pid"`
	Started  time.Time  `json:"started"`
	Ended    time.Time  `json:"ended,omitzero"`
	ExitCode int        `json:"exit_code,omitempty"`
	Schedule string     `json:"schedule,omitempty"`
	Next     time.Time  `json:"next,omitzero"`
}

func statusJSONOf(s inspect.Status) statusJSON {
	out := statusJSON{pathJSON{Path: s.Path, Kind: s.Kind, Capacity: s.Capacity}, listOf(s.Queue, entryJSONOf), s.Naming}
	if s.Shards != nil {
		out.Shards = shardsJSONOf(*s.Shards)
	}
	if s.SetBy != nil {
		out.SetBy = new(ownerJSONOf(*s.SetBy))
	}
	if s.LastRun != nil {
		run := runJSON(*s.LastRun)
		run.Started, run.Ended = run.Started.UTC(), run.Ended.UTC()
		out.LastTick = &run
	}
	return out
}

func entryJSONOf(e inspect.Entry) entryJSON {
	return entryJSON{e.Node, e.State, e.Mode, ownerJSONOf(e.Owner), e.WaitsFor, e.Kept}
}

func ownerJSONOf(o inspect.Owner) ownerJSON {
	return ownerJSON{o.ID, o.Host, o.PID, sessionName(o.Session), o.Token, o.Since.UTC(), o.Revoked, dataJSONOf(o.Data)}
}

type listingJSON struct {
	Prefix string        `json:"prefix"`
	Locks  []summaryJSON `json:"locks"`
	Denied []string      `json:"denied,omitempty"`
}

func listingJSONOf(prefix string, found inspect.Listing, filter ownerFilter) listingJSON {
	return listingJSON{prefix, listOf(found.Locks, func(l inspect.Summary) summaryJSON {
		var matches []inspect.Entry
		if filter.isSet() {
			matches = filter.pick(l.Status)
		}
		l.Queue = l.Holders()
		status := statusJSONOf(l.Status)
		return summaryJSON{status.pathJSON, status.Queue, l.Waiters, l.WaitingSince.UTC(), listOf(matches, entryJSONOf)}
	}), found.Denied}
}

type deadlocksJSON struct {
	Prefix string      `json:"prefix"`
	Cycles []cycleJSON `json:"cycles"`
	Denied []string    `json:"denied,omitempty"`
}

type cycleJSON struct {
	Paths     []string   `json:"paths"`
	Suspected bool       `json:"suspected"`
	Steps     []stepJSON `json:"steps"`
}

type stepJSON struct {
	Path   string    `json:"path"`
	Holder entryJSON `json:"holder"`
	Waiter entryJSON `json:"waiter"`
}

func deadlocksJSONOf(prefix string, found inspect.Deadlocks) deadlocksJSON {
	return deadlocksJSON{prefix, listOf(found.Cycles, func(c inspect.Cycle) cycleJSON {
		paths := listOf(c.Steps, func(s inspect.Step) string { return s.Path })
		return cycleJSON{paths, c.Suspected, listOf(c.Steps, func(s inspect.Step) stepJSON {
			return stepJSON{s.Path, entryJSONOf(s.Holder), entryJSONOf(s.Waiter)}
		})}
	}), found.Denied}
}

type healthJSON struct {
	Servers  []serverJSON `json:"servers"`
	Quorum   bool         `json:"quorum"`
	Healthy  bool         `json:"healthy"`
	Members  int          `json:"members,omitempty"`
	Problems []string     `json:"problems"`
}

type serverJSON struct {
	Address string        `json:"address"`
	Role    ensemble.Role `json:"role"`
	*statsJSON
	Error string `json:"error,omitempty"`
}

type statsJSON struct {
	Version     string      `json:"version"`
	Zxid        string      `json:"zxid"`
	Latency     latencyJSON `json:"latency_ms"`
	Connections int         `json:"connections"`
	Outstanding int         `json:"outstanding"`
	Nodes       int         `json:"nodes"`
}

type latencyJSON struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"avg"`
	Max  float64 `json:"max"`
}

func healthJSONOf(h health) healthJSON {
	return healthJSON{listOf(h.servers, serverJSONOf), h.quorum, len(h.problems) == 0, h.members, orEmpty(h.problems)}
}

func serverJSONOf(server ensemble.Server) serverJSON {
	out := serverJSON{Address: server.Address, Role: server.Role}
	if s := server.Stats; s != nil {
		latency := latencyJSON{s.MinLatency, s.MeanLatency, s.MaxLatency}
		out.statsJSON = &statsJSON{s.Version, fmt.Sprintf("%#x", s.Zxid), latency, s.Connections, s.Outstanding, s.Nodes}
	}
	if server.Err != nil {
		out.Error = server.Err.Error()
	}
	return out
}

type electionJSON struct {
	Path   string      `json:"path"`
	Leader *leaderJSON `json:"leader"`
}

type leaderJSON struct {
	Node  string    `json:"node"`
	ID    string    `json:"id"`
	Host  string    `json:"host"`
	PID   int       `json:"pid"`
	Token int64     `json:"token,string"`
	Since time.Time `json:"since"`
	dataJSON
}

func electionJSONOf(path string, info leader.Info) electionJSON {
	if info.Node == "" {
		return electionJSON{Path: path}
	}
	return electionJSON{path, &leaderJSON{info.Node, info.ID, info.Host, info.PID, info.Token, info.Since.UTC(), dataJSONOf(string(info.Data))}}
}
