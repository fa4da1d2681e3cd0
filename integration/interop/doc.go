// Package interop tests the recipes on paths shared with the real Curator, kazoo and
// zk.Lock. It has no code of its own.
//
// It needs the Debian packages default-jdk-headless, libcurator-recipes-java and
// python3-kazoo.
package interop
