package kerberos

import (
	"encoding/binary"
	"fmt"

	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/sasl"
)

const (
	// requestHeader is Kerberos's object identifier in DER, and then the token type of an AP-REQ.
	requestHeader = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02" + "\x01\x00"
	// noSecurityLayer is a bit of the server's offer. ZooKeeper has no other layer.
	noSecurityLayer = 1
)

// present is the exchange of RFC 4752: our ticket, the server's signed offer, and our signed choice.
func present(send sasl.Send, client principal, t *ticket) error {
	request, key, err := introduce(client, t)
	if err != nil {
		return err
	}
	offer, err := send(request)
	if err != nil {
		return err
	}
	if err := verify(offer, key); err != nil {
		return err
	}
	choice, err := gssapi.NewInitiatorWrapToken([]byte{noSecurityLayer, 0, 0, 0}, key)
	if err != nil {
		return err
	}
	token, err := choice.Marshal()
	if err == nil {
		_, err = send(token)
	}
	return err
}

// introduce returns the first token, and a new key that is sealed in it. Only the server can read
// that key, so a signature by it proves the server, and cannot come from an earlier connection.
func introduce(client principal, t *ticket) (token []byte, key types.EncryptionKey, _ error) {
	authenticator, err := types.NewAuthenticator(client.realm, client.wireName())
	if err != nil {
		return nil, key, err
	}
	if err := authenticator.GenerateSeqNumberAndSubKey(t.key.KeyType, len(t.key.KeyValue)); err != nil {
		return nil, key, err
	}
	// RFC 4121, 4.1.1: an empty channel binding behind its length, and the flags.
	var binding [16]byte
	checksum := append(binary.LittleEndian.AppendUint32(nil, uint32(len(binding))), binding[:]...)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: binary.LittleEndian.AppendUint32(checksum, gssapi.ContextFlagInteg)}
	request, err := messages.NewAPReq(t.Ticket, t.key, authenticator)
	if err != nil {
		return nil, key, err
	}
	body, err := request.Marshal()
	return asn1tools.AddASNAppTag(append([]byte(requestHeader), body...), 0), authenticator.SubKey, err
}

func verify(token []byte, key types.EncryptionKey) error {
	if len(token) == 0 {
		return fmt.Errorf("%w, or else it rejected the Kerberos ticket and has allowSaslFailedClients", sasl.ErrNotOffered)
	}
	var offer gssapi.WrapToken
	if err := offer.Unmarshal(token, true); err != nil {
		return fmt.Errorf("%w: its answer is no GSSAPI wrap token", sasl.ErrUnproven)
	}
	// Its error would quote the right signature.
	if genuine, _ := offer.Verify(key, keyusage.GSSAPI_ACCEPTOR_SEAL); !genuine {
		return fmt.Errorf("%w: it could not read the Kerberos ticket", sasl.ErrUnproven)
	}
	if len(offer.Payload) != 4 || offer.Payload[0]&noSecurityLayer == 0 {
		return fmt.Errorf("%w: the server demands a SASL security layer, which is not supported", errs.ErrPermission)
	}
	return nil
}
