package cli

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/inspect"
)

// pattern is a flag that matches a name whatever its case, with * for any text. The zero value matches all.
type pattern struct {
	text string
	re   *regexp.Regexp
}

func (p *pattern) String() string { return p.text }
func (*pattern) Type() string     { return "name" }

func (p *pattern) Set(text string) (err error) {
	p.text = strings.TrimSpace(text)
	if p.text == "" {
		return usagef("it is empty")
	}
	p.re, err = regexp.Compile("(?is)^" + strings.ReplaceAll(regexp.QuoteMeta(p.text), `\*`, ".*") + "$")
	return err
}

func (p pattern) matches(name string) bool { return p.re == nil || p.re.MatchString(name) }

// matchesHost lets web1 and web1.example.com stand for each other.
func (p pattern) matchesHost(host string) bool {
	_, notAddress := netip.ParseAddr(host)
	short, _, _ := strings.Cut(host, ".")
	typedShort, _, _ := strings.Cut(p.text, ".")
	return p.matches(host) || notAddress != nil && host != "" && (p.matches(short) || strings.EqualFold(host, typedShort))
}

// ownerFilter is ls --id and --host.
type ownerFilter struct{ id, host pattern }

func (f *ownerFilter) addFlags(flags *pflag.FlagSet) {
	flags.Var(&f.id, "id", "show what this id holds and waits for; * is any text")
	flags.Var(&f.host, "host", "show what this host holds and waits for; * is any text")
}

func (f ownerFilter) isSet() bool { return f != ownerFilter{} }

func (f ownerFilter) String() string {
	var parts []string
	if f.id.text != "" {
		parts = append(parts, fmt.Sprintf("the id %q", f.id.text))
	}
	if f.host.text != "" {
		parts = append(parts, fmt.Sprintf("the host %q", f.host.text))
	}
	return strings.Join(parts, " and ")
}

func (f ownerFilter) matches(o inspect.Owner) bool {
	host := o.Host
	if host == "" { // Curator's nodes have the host's address as their data
		host = o.ID
	}
	return f.id.matches(o.ID) && f.host.matchesHost(host)
}

// pick returns the entries that match. Who set a barrier, or is a member with no shard yet, has one with no node.
func (f ownerFilter) pick(status inspect.Status) (picked []inspect.Entry) {
	add := func(e inspect.Entry) {
		if f.matches(e.Owner) {
			picked = append(picked, e)
		}
	}
	if status.SetBy != nil {
		add(inspect.Entry{State: inspect.Holding, Mode: inspect.Exclusive, Owner: *status.SetBy})
	}
	for _, e := range status.Queue {
		add(e)
	}
	if status.Shards != nil {
		for _, instance := range status.Shards.Instances {
			if len(instance.Owns)+len(instance.Awaits) == 0 {
				add(inspect.Entry{State: inspect.Waiting, Mode: inspect.Shared, Owner: instance.Owner})
			}
		}
	}
	return picked
}

// table has a row for each node that matches, and says whom it holds up or waits for.
func (f ownerFilter) table(locks []inspect.Summary, columns int, now time.Time) *display.Table {
	table := display.NewTable("PATH", "KIND", "STATE", "ID", "HOST", "PID", "AGE", "NODE", "OTHERS")
	for _, l := range locks {
		queues := map[string]inspect.Status{} // each shard has its own
		queueOf := func(e inspect.Entry) string {
			if l.Kind == inspect.Shards {
				return path.Join(l.Path, path.Dir(e.Node))
			}
			return l.Path
		}
		for _, e := range l.Queue {
			queues[queueOf(e)] = inspect.Status{Queue: append(queues[queueOf(e)].Queue, e)}
		}
		others := map[string]map[inspect.State]string{}
		for at, q := range queues {
			others[at] = othersOf(q)
		}
		for _, e := range f.pick(l.Status) {
			node := e.Node
			if l.Kind == inspect.Shards {
				_, node = path.Split(node)
			}
			table.Add(slices.Concat(
				[]display.Cell{display.Text(queueOf(e)), display.Text(kindName(l.Status)), stateCell(l.Kind, e)}, ownerCells(e.Owner, now),
				[]display.Cell{display.Text(abbreviate(node)), display.Short(others[queueOf(e)][e.State], 2*maxName)})...)
		}
	}
	optional := []string{"KIND", "PID", "HOST", "NODE"}
	if f.host.re == nil { // keep the one that was not asked for
		optional = []string{"KIND", "ID", "NODE", "PID"}
	}
	table.Fit(columns, optional, "PATH", "ID", "HOST", "OTHERS")
	return table
}

// othersOf is what a holder, and a waiter, would want to know of the rest of the queue.
func othersOf(q inspect.Status) map[inspect.State]string {
	others, holding := map[inspect.State]string{}, len(q.Holders())
	if holding > 0 && holding < len(q.Queue) {
		others[inspect.Holding] = fmt.Sprint(len(q.Queue)-holding, " waiting")
		others[inspect.Waiting] = "held by " + holderNames(q)
	}
	return others
}
