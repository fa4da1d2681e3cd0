package memory

import "github.com/zkrecipes/zkrecipes/internal/wire"

// answer serves any request of a session. The body counts only with wire.OK.
func (s *Server) answer(c *conn, request wire.Request) (wire.Record, wire.Code) {
	body := wire.NewReader(request.Body)
	switch request.Op {
	case wire.OpPing:
		return nil, wire.OK
	case wire.OpSync:
		return wire.Record{}.Text(body.Text()), wire.OK
	case wire.OpAuth:
		body.Int() // its type, which is always 0
		return nil, c.authenticate(body.Text(), body.Text())
	case wire.OpCloseSession:
		s.end(c.session)
		return nil, wire.OK
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetACL:
		return s.look(c, request.Op, body.Text(), body.Bool())
	case wire.OpMultiRead:
		return s.multiRead(c, body), wire.OK
	case wire.OpSetWatches:
		s.restore(c, body.Long(), wire.Watches{Data: body.Texts(), Missing: body.Texts(), Children: body.Texts()})
		return nil, wire.OK
	case wire.OpRemoveWatches:
		return nil, s.watches.remove(c, body.Text(), body.Int())
	case wire.OpMulti:
		return s.multi(c, request.Changes()), wire.OK
	}
	if changes := request.Changes(); len(changes) > 0 {
		return s.commit(c, changes[0])
	}
	return nil, wire.Unimplemented
}

// look answers a read. Only OpExists leaves a watch on a node that is missing.
func (s *Server) look(c *conn, op wire.Op, path string, watch bool) (body wire.Record, _ wire.Code) {
	n, code := s.tree.open(c, path, permRead)
	if op == wire.OpExists && code == wire.NoAuth { // as before ZooKeeper 3.9.2
		n, code = s.tree.nodes[path], wire.OK
	}
	if watch && (code == wire.OK || op == wire.OpExists) {
		s.watches.add(c, watchKey{path, op == wire.OpGetChildren || op == wire.OpGetChildren2})
	}
	if code != wire.OK {
		return nil, code
	}
	switch op {
	case wire.OpGetData:
		body = body.Bytes(n.data)
	case wire.OpGetACL:
		body = body.ACLs(n.acl)
	case wire.OpGetChildren2:
		body = body.Texts(n.list())
	case wire.OpGetChildren:
		return body.Texts(n.list()), wire.OK
	}
	return body.Stat(n.stat()), wire.OK
}

func (s *Server) multiRead(c *conn, reads *wire.Reader) (body wire.Record) {
	for op := reads.Part(); op == wire.OpGetData || op == wire.OpGetChildren; op = reads.Part() {
		result, code := s.look(c, op, reads.Text(), reads.Bool())
		if code == wire.OK {
			body = append(body.Part(op), result...)
		} else {
			body = body.FailedPart(code)
		}
	}
	return body.EndParts()
}
