package testkit

import "golang.org/x/mod/semver"

// IsServerAtLeast reports whether a ZooKeeper version has a change that came in the releases first38 and first39.
func IsServerAtLeast(version, first38, first39 string) bool {
	v := "v" + version
	return semver.Compare(v, "v"+first39) >= 0 || semver.MajorMinor(v) == "v3.8" && semver.Compare(v, "v"+first38) >= 0
}

// HasReplayFault reports whether a ZooKeeper version can drop a child from its parent's listing when it
// replays its log: whether it has the change for ZOOKEEPER-4846.
func HasReplayFault(version string) bool { return IsServerAtLeast(version, "3.8.5", "3.9.4") }
