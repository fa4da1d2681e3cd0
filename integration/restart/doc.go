// Package restart tests what a server rebuilds from its snapshot and transaction log.
// It has no code of its own.
package restart
