package cosmos

import (
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/fault"
)

// transferStretch is how much of a piece of media must move within the client's time.
const transferStretch = 256 << 10

func (r *request) readBody() (err error) {
	if r.isUpload() {
		return nil
	}
	var fits bool
	if r.body, fits, err = r.door.ReadBody(r.Request, engine.MaxBodySize); !fits {
		return fault.TooLarge("Request size is too large: the limit is %d bytes.", engine.MaxDocumentSize)
	}
	return err
}
