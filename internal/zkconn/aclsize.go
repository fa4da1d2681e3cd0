package zkconn

import "strings"

// A server checks a request against jute.maxbuffer before it expands "auth" entries, and checks the logged
// transaction only when it reads its log at startup. So Size counts each ACL in its expanded form.

const (
	aclEntryOverhead = 12
	// maxDigestHashSize is a colon and a SHA-512 hash in base64.
	maxDigestHashSize = 1 + 88
	// assumedIdentitySize is for a SASL or certificate identity that the server has not shown.
	assumedIdentitySize = 256
)

// getACLSize returns the bytes of acl in a transaction. It allows for a digest hash that the server has masked.
func getACLSize(acl []ACL) (size int64) {
	for _, entry := range acl {
		size += int64(aclEntryOverhead + len(entry.Scheme) + len(entry.ID))
		if entry.Scheme == "digest" && strings.HasSuffix(entry.ID, ":x") {
			size += maxDigestHashSize
		}
	}
	return size
}

// estimateACLSize is getACLSize after the server has replaced each "auth" entry by the session's identities.
func estimateACLSize(config Config) int64 {
	var identities []ACL
	if user, _, hasDigest := strings.Cut(config.Digest, ":"); hasDigest {
		identities = append(identities, ACL{Scheme: "digest", ID: user + ":x"})
	}
	unknown := ACL{Scheme: "sasl", ID: strings.Repeat("?", assumedIdentitySize)}
	if config.SASL != nil {
		identities = append(identities, unknown)
	}
	if config.TLS != nil {
		identities = append(identities, unknown)
	}
	size := getACLSize(config.ACL)
	for _, entry := range config.ACL {
		if entry.Scheme == "auth" {
			size += getACLSize(identities)
		}
	}
	return size
}
