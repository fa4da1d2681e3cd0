package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/order"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// Options is what the recipes' options set.
type Options struct {
	MaxWait    time.Duration
	Try        bool
	Data       []byte
	Naming     string
	Persistent bool
	Keep       time.Duration

	// For package once.
	Retry   bool
	OnError func(error)
}

// JobRecipe is the one recipe that takes the options of package once.
const JobRecipe = "once"

// The naming styles.
const (
	CuratorNames = "curator"
	LatchNames   = "latch"
	KazooNames   = "kazoo"
)

// Mode is what a request asks for.
type Mode int

// The modes. Exclusive and Write differ only in name, and in that Write can downgrade.
const (
	Exclusive Mode = iota
	Write
	Read
)

var markers = map[string][3]order.Marker{
	CuratorNames: {Exclusive: order.Lock, Write: order.Write, Read: order.Read},
	LatchNames:   {Exclusive: order.Latch},
	KazooNames:   {Exclusive: order.KazooLock, Write: order.KazooLock, Read: order.KazooRead},
}

// Apply returns what options set.
func Apply[Option ~func(*Options)](options []Option) Options {
	o := Options{Naming: CuratorNames}
	for _, option := range options {
		option(&o)
	}
	return o
}

// NewRequest builds the request of a recipe from its constructor's arguments.
func NewRequest[Option ~func(*Options)](recipe, path string, mode Mode, options []Option) Request {
	o := Apply(options)
	style := markers[o.Naming]
	req := Request{Recipe: recipe, Rule: InOrder{}, MaxWait: o.MaxWait, Try: o.Try, MayShareToken: mode == Read}
	// A kazoo lock creates its parent only once, so that must never be reaped.
	req.Marker, req.Data, req.Persistent = style[mode], string(o.Data), o.Persistent || o.Naming == KazooNames
	if mode == Write {
		req.ReadMarker = style[Read]
	}
	req.Keep = max(0, o.Keep)
	req.Path, req.Err = zpath.Clean(path)
	if req.Err == nil {
		req.Err = order.CheckData(o.Data)
	}
	if req.Err == nil && req.Marker == "" {
		req.Err = fmt.Errorf("%w: the naming style %q has no name for this kind of lock", errs.ErrInvalidArgument, o.Naming)
	}
	if req.Err == nil && recipe != JobRecipe && (o.Retry || o.OnError != nil) {
		req.Err = fmt.Errorf("%w: once.WithRetry and once.WithErrorHandler are for jobs, and not for %q", errs.ErrInvalidArgument, req.Path)
	}
	if req.Err == nil && req.Keep > 0 && !slices.Contains([]string{"mutex", "read", "write"}, recipe) {
		req.Err = fmt.Errorf("%w: recipes.WithKeep is for a mutex or a read/write lock, and not for %q", errs.ErrInvalidArgument, req.Path)
	}
	return req
}

// Trying returns the request of the matching Try method.
func (req Request) Trying() *Request {
	req.Try = true
	return &req
}
