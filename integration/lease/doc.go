// Package lease measures, on real servers, how early a holder is told of its loss.
// It has no code of its own.
//
// By default each fault has a few runs. The full measurement is:
//
//	go test -v -timeout 30m ./integration/lease -lease.runs=30
package lease
