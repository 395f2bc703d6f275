package vm

import (
	"net/http"
	"slices"

	"github.com/sprocketdb/sprocket/internal/wire"
)

// The bounds on what is answered here between two round trips.
const (
	maxPresumed     = 32
	maxPresumedBody = 32 << 10
)

// presume answers the operation whose turn it is, if that takes no round trip.
func (e *execution) presume(op wire.Op) (result wire.Result, known bool) {
	if len(e.presumed) == maxPresumed || len(op.Body) > maxPresumedBody {
		return result, false
	}
	at := slices.IndexFunc(e.task.Ahead, func(d wire.Document) bool { return d.ID == op.Document })
	switch {
	case op.ReadsByID() && at >= 0:
		result.Body = e.task.Ahead[at].JSON
	case op.Writes() && op.Discard && e.task.Presume:
		e.task.Ahead = nil
		e.server.Presume()
	default:
		return result, false
	}
	result.Status, op.Presumed, op.Discard = http.StatusOK, true, true
	e.presumed = append(e.presumed, op)
	return result, true
}

// exchange is Server.Exchange, after the operations that have been presumed.
func (e *execution) exchange(ops []wire.Op) []wire.Result {
	if slices.ContainsFunc(ops, func(op wire.Op) bool { return op.Writes() }) {
		e.task.Ahead = nil
	}
	earlier := e.presumed
	e.presumed = nil
	return e.server.Exchange(append(earlier, ops...))[len(earlier):]
}
