package history

import "time"

// Tally says what a history covered.
type Tally struct {
	// Holds counts by job, and Steps the steps at barriers.
	Holds map[string]int
	Steps map[Step]int
	// Joined counts holds on a node that had already served another owner.
	Joined map[Mode]int
	Losses map[Loss]int
	// Margin is the least time from a holder being told to a rival's grant, over the Overtaken.
	Margin time.Duration
}

func (t *Tally) count(holds []*Hold, marks []*Mark) {
	first := map[string]int64{} // owner, by node
	for _, h := range holds {
		t.Holds[h.Job]++
		if owner, used := first[h.Node]; !used {
			first[h.Node] = h.Owner
		} else if h.Node != "" && owner != h.Owner && h.ID == h.Owner {
			t.Joined[h.Mode]++
		}
	}
	for _, m := range marks {
		t.Steps[m.Step]++
	}
}
