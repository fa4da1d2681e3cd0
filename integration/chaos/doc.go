// Package chaos runs every recipe in several processes under seeded faults, and checks
// what they did. It has no code of its own.
//
// By default it runs one round, of about 30 s. The soak repeats rounds:
//
//	go test -v -timeout 30m ./integration/chaos -run TestChaos -chaos.duration=21m -chaos.seed=1
//
// A seed fixes the faults and each goroutine's choices, but not their interleaving.
package chaos
