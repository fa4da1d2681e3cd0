// Package integration tests the library through its public API against real servers.
// It has no code of its own.
package integration
