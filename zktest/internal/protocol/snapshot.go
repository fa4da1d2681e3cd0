package protocol

import (
	"hash/adler32"
	"maps"
	"path"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// Snapshot returns a server's snapshot file in which each path of sequences
// exists, with its ancestors, and gives that number to its next sequential child.
func Snapshot(sequences map[string]int32) []byte {
	nodes := map[string]int32{"/zookeeper": 0, "/zookeeper/config": 0, "/zookeeper/quota": 0}
	for p := range sequences {
		for ; p != "/"; p = path.Dir(p) {
			nodes[p] = sequences[p]
		}
	}
	file := wire.Record("ZKSN").Int(2).Long(-1) // format version, database id
	file = file.Int(0).Int(0)                   // no sessions, no ACLs
	file = appendNode(file, "", sequences["/"])
	for _, p := range slices.Sorted(maps.Keys(nodes)) { // parents first
		file = appendNode(file, p, nodes[p])
	}
	file = file.Text("/")
	return file.Long(int64(adler32.Checksum(file))).Text("/")
}

func appendNode(r wire.Record, name string, sequence int32) wire.Record {
	const openACL = -1
	r = r.Text(name).Bytes(nil).Long(openACL)
	r = r.Long(0).Long(0).Long(0).Long(0) // czxid, mzxid, ctime, mtime
	r = r.Int(0).Int(sequence).Int(0)     // version, cversion, aversion
	return r.Long(0).Long(0)              // ephemeral owner, pzxid
}
