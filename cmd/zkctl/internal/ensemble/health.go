package ensemble

import (
	"fmt"
	"slices"
)

// Serving returns the names of the servers that say that they take sessions, each once.
func Serving(servers []Server) (names []string) {
	for _, s := range servers {
		if s.Role.Serves() && !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Problems says what is wrong with these servers, a sentence for each thing.
func Problems(servers []Server) (problems []string) {
	leaders := 0
	for _, s := range servers {
		switch {
		case s.Role == Down:
			problems = append(problems, fmt.Sprintf("%s is down: %v", s.Address, s.Err))
		case s.Role == NoQuorum:
			problems = append(problems, s.Address+" runs, but is not part of a quorum")
		case s.Role == Standalone && len(servers) > 1:
			problems = append(problems, s.Address+" is standalone, so its locks do not exclude those on the other servers")
		case s.Role == Leader:
			leaders++
		}
	}
	if leaders > 1 {
		problems = append(problems, fmt.Sprintf("%d servers say that they lead: one is cut off, or they are of different ensembles", leaders))
	}
	return problems
}
