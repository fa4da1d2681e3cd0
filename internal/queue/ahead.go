package queue

import (
	"context"
	"slices"
)

// A call for several locks must wait for them in order, or it could deadlock. But it can create
// their nodes in one write, provided that it gives back those after the first that must wait.

const (
	// maxRun bounds the nodes that one wait can waste.
	maxRun = 256
	// maxGiveBacks is how often a call gives nodes back before it goes on one by one.
	maxGiveBacks = 2
)

// ahead is a call's turns on the locks that it has not come to yet.
type ahead struct {
	*Attempt
	turns     []*turn
	giveBacks int
}

// take is Attempt.Take for the first of reqs.
func (a *ahead) take(ctx context.Context, reqs []*Request) (*Hold, error) {
	if len(a.turns) == 0 && a.giveBacks < maxGiveBacks {
		if err := a.joinRun(ctx, reqs); err != nil {
			return nil, err
		}
	}
	if len(a.turns) == 0 {
		return a.Take(ctx, reqs[0])
	}
	next := a.turns[0]
	a.turns = a.turns[1:]
	select {
	case <-next.decided:
	case <-next.node.blocked:
		a.giveBack()
	case <-ctx.Done():
	case <-a.ZK.Context().Done():
	}
	return a.await(ctx, reqs[0], next)
}

// joinRun starts nodes for the first of reqs, as far as nobody is known to be in their way.
func (a *ahead) joinRun(ctx context.Context, reqs []*Request) error {
	e := a.engine
	reqs = prefix(reqs[:min(len(reqs), maxRun)], func(req *Request) bool {
		return req.Rule == InOrder{} && !e.paths.wasContended(req.Path) && !e.Holds(ctx, req.Path)
	})
	if len(reqs) < 2 {
		return nil
	}
	for _, req := range reqs {
		if err := a.prepare(ctx, req); err != nil {
			return err
		}
	}
	party := a.ZK.Party()
	defer party.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	// With no line, each node starts at once and has this call first.
	for i, req := range prefix(reqs, func(req *Request) bool { return e.lines[lineKey{req.Spec, req.Try}] == nil }) {
		member := *req
		member.isTentative = i > 0
		a.turns = append(a.turns, e.seat(ctx, a.ZK, &member, party))
	}
	return nil
}

func prefix(reqs []*Request, fits func(*Request) bool) []*Request {
	if end := slices.IndexFunc(reqs, func(req *Request) bool { return !fits(req) }); end >= 0 {
		return reqs[:end]
	}
	return reqs
}

// notifyBlocked makes a multilock that waits for p delete the znodes of its later members.
func (p *Place) notifyBlocked() {
	select {
	case p.blocked <- struct{}{}:
	default:
	}
}

func (a *ahead) giveBack() {
	if len(a.turns) == 0 {
		return
	}
	party := a.ZK.Party()
	defer party.Close()
	for _, turn := range a.turns {
		a.quit(turn, party)
	}
	a.turns = nil
	a.giveBacks++
}
