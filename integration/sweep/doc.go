// Package sweep tests, on a real server, that sessions delete their idle lock paths.
// It has no code of its own.
//
// By default the load lasts a few seconds. The full run is:
//
//	go test -v -timeout 30m ./integration/sweep -sweep.duration=10m
package sweep
