// Package notify has a condition that can be selected on, and that costs nothing while nobody listens.
package notify

// Condition is guarded by its owner's lock. The zero value is ready.
type Condition struct{ next chan struct{} }

// Listen returns a channel that the next Broadcast closes.
func (c *Condition) Listen() <-chan struct{} {
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// Broadcast wakes all who listen.
func (c *Condition) Broadcast() {
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}
