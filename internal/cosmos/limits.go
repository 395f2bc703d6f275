package cosmos

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/fault"
)

// MaxHeaderSize is the most bytes in a request's path and headers.
const MaxHeaderSize = 64 << 10

const (
	// maxBodyBytes bounds the bodies of all requests in progress together.
	maxBodyBytes = 256 << 20
	// maxDiscarded is how much of a refused body is read, so that the client hears the
	// refusal and not a reset.
	maxDiscarded = 64 << 20
	// transferStretch is how much of a piece of media must move within the client's time.
	transferStretch = 256 << 10
	busyWait        = 100 * time.Millisecond
)

func (r *request) checkHeaderSize() error {
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, content := range values {
			size += len(name) + len(content)
		}
	}
	if size > MaxHeaderSize {
		return fault.TooLarge("The request's path and headers have %d bytes, and the limit is %d.", size, MaxHeaderSize)
	}
	return nil
}

// bodyWeight is how much memory the request's body may come to take.
func (r *request) bodyWeight() int64 {
	if r.ContentLength < 0 {
		return engine.MaxBodySize
	}
	return min(r.ContentLength, engine.MaxBodySize)
}

// admit counts the request among those in progress, or refuses it. Call dismiss either way.
func (r *request) admit() error {
	requests, bodies := r.door.requests.Add(1), r.door.bodies.Add(r.bodyWeight())
	switch {
	case requests > int64(r.door.MaxRequests):
		return fault.Busy(busyWait, "The server is working on %d requests, which is its limit.", r.door.MaxRequests)
	case bodies > maxBodyBytes && r.ContentLength != 0:
		return fault.Busy(busyWait, "The bodies of the requests in progress have reached the limit of %d bytes.", maxBodyBytes)
	}
	return nil
}

func (r *request) dismiss() {
	r.door.requests.Add(-1)
	r.door.bodies.Add(-r.bodyWeight())
}

func (r *request) readBody() error {
	if r.ContentLength == 0 || r.isUpload() {
		return nil
	}
	if r.ContentLength <= engine.MaxBodySize {
		buffer := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
		if _, err := buffer.ReadFrom(io.LimitReader(r.Body, engine.MaxBodySize+1)); err != nil {
			return r.unreadable(err)
		}
		if r.body = buffer.Bytes(); len(r.body) <= engine.MaxBodySize {
			return nil
		}
	}
	return fault.TooLarge("Request size is too large: the limit is %d bytes.", engine.MaxDocumentSize)
}

func (r *request) unreadable(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fault.New(http.StatusRequestTimeout, "The request's body did not arrive within %s.", r.door.ClientTimeout)
	}
	return fault.BadRequest("The request's body could not be read: %v.", err)
}

// discardBody reads what is left of a refused request, within the client's time.
func (r *request) discardBody() {
	if r.ContentLength != 0 && r.ContentLength <= maxDiscarded && r.header("Expect") == "" {
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscarded) // the answer is the same however this ends
	}
}

// allowTimeToRead starts the time in which the client must take what is written next.
func (r *request) allowTimeToRead() {
	_ = http.NewResponseController(r.out).SetWriteDeadline(time.Now().Add(r.door.ClientTimeout)) // without one, the write just waits
}
