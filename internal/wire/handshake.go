package wire

// Session is a session as the handshake names it, in both directions.
type Session struct {
	// ID is 0 to ask for a new session, and in the answer about one that has expired.
	ID int64
	// Timeout is in milliseconds.
	Timeout  int32
	Password string
}

// Hello is the client's first frame. A server that has not yet applied transaction seen hangs up.
func (s Session) Hello(seen int64) []byte {
	return Record{}.Int(0).Long(seen).Int(s.Timeout).Long(s.ID).Text(s.Password).Framed()
}

// ParseHello reads the client's first frame, given without its length.
func ParseHello(frame []byte) (_ Session, seen int64) {
	r := Reader{rest: frame}
	r.Int() // protocol version
	seen = r.Long()
	return r.session(), seen
}

// Welcome is the server's first frame.
func (s Session) Welcome() []byte {
	return Record{}.Int(0).Int(s.Timeout).Long(s.ID).Text(s.Password).Framed()
}

// ParseWelcome reads the server's first frame, given without its length.
func ParseWelcome(frame []byte) (Session, error) {
	r := Reader{rest: frame}
	r.Int() // protocol version
	s := r.session()
	if r.short || s.ID != 0 && s.Timeout <= 0 {
		return Session{}, ErrMalformed
	}
	return s, nil
}

func (r *Reader) session() Session {
	return Session{Timeout: r.Int(), ID: r.Long(), Password: r.Text()}
}
