// Package simulation runs the real library against zktest.Memory, in virtual time.
//
// A seed picks a scenario: sessions, the recipes that they use, and a storm of faults. Safety is
// checked at every grant. After the storm, every call must end, every watch must be current, and
// nothing may be left. A seed fixes the plan but not Go's scheduler, so repeat one with -count:
//
//	go test ./integration/simulation -run 'TestSimulation/^42$' -count 100
package simulation
