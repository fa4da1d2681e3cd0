package order

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// MaxData is the most that a user can store in a node, in bytes.
const MaxData = 256 << 10

// Revoke is what Curator's Revoker writes over a node's data.
const Revoke = "__REVOKE__"

const version = 1

// Owner is what a node's data says about the client that made it.
type Owner struct {
	ID   string
	Host string
	PID  int
	Data []byte
	// Token is set only on a downgraded or relinked znode, whose czxid no longer gives it.
	Token int64
	// Created is set only on a relinked znode: the ctime of the original.
	Created time.Time
	// Ours is false for another library's node, whose whole data is the ID.
	Ours bool
	// Revoked means that the owner has been asked to let go. If by Revoke, the rest is gone.
	Revoked bool
	// Inside names the nodes whose holders wait for this owner to finish: the zkctl locks around it.
	Inside []string
}

// record is the stored form. Later versions may add fields but not change these.
type record struct {
	Version int       `json:"v"`
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Token   int64     `json:"token,omitempty,string"`
	Created time.Time `json:"created,omitzero"`
	Text    string    `json:"data,omitempty"`
	Binary  []byte    `json:"data64,omitempty"`
	Inside  []string  `json:"inside,omitempty"`
	// Revoked is written even when false, to say that the owner would understand it.
	Revoked bool `json:"revoked"`
}

// FirstToken is the token of the first holder of a node that transaction czxid created.
func (o Owner) FirstToken(czxid int64) int64 {
	if o.Token != 0 {
		return o.Token
	}
	return Token(czxid, 0)
}

// GetCreationTime returns when the owner first created a znode whose ctime is now this.
func (o Owner) GetCreationTime(ctime time.Time) time.Time {
	if o.Created.IsZero() {
		return ctime
	}
	return o.Created.Local()
}

// CheckData refuses user data over MaxData.
func CheckData(data []byte) error {
	if len(data) > MaxData {
		return fmt.Errorf("%w: node data has %d bytes, and the limit is %d", errs.ErrLimit, len(data), MaxData)
	}
	return nil
}

// Encode returns node data: JSON, so UTF-8 and never nil, as Curator and kazoo need.
func (o Owner) Encode() []byte {
	stored := record{Version: version, ID: o.ID, Host: o.Host, PID: o.PID, Token: o.Token, Created: o.Created.UTC(), Inside: o.Inside, Revoked: o.Revoked}
	// JSON spends six bytes on a control character, so those go as base64 too.
	if utf8.Valid(o.Data) && !bytes.ContainsFunc(o.Data, unicode.IsControl) {
		stored.Text = string(o.Data)
	} else {
		stored.Binary = o.Data
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(stored) // strings and numbers cannot fail
	return bytes.TrimSpace(out.Bytes())
}

// Decode reads any client's node data.
func Decode(data []byte) Owner {
	if string(data) == Revoke {
		return Owner{Revoked: true}
	}
	var stored record
	if json.Unmarshal(data, &stored) != nil || stored.Version < version {
		return Owner{ID: string(data)}
	}
	owner := Owner{
		ID: stored.ID, Host: stored.Host, PID: stored.PID, Token: stored.Token, Created: stored.Created, Data: stored.Binary,
		Ours: true, Revoked: stored.Revoked, Inside: stored.Inside,
	}
	if stored.Text != "" {
		owner.Data = []byte(stored.Text)
	}
	return owner
}

// Revocation is what to write over a node's data to ask its owner to let go. Other libraries, and
// our first release, hear only Revoke. A record is changed in place, to keep fields that we do not know.
func Revocation(data []byte) []byte {
	marked := bytes.Replace(data, []byte(`"revoked":false`), []byte(`"revoked":true`), 1)
	if Decode(marked).Revoked {
		return marked
	}
	return []byte(Revoke)
}
