// Package runs is the JSON of a container's /runs, where a procedure is executed for
// someone who is working on it. Both the server and the command line use it.
package runs

import (
	"bytes"
	"encoding/json"

	"github.com/sprocketdb/sprocket/internal/fault"
)

// Request names a stored procedure, or brings the source of one that is not stored.
type Request struct {
	ID        string          `json:"id,omitempty"`
	Body      string          `json:"body,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	DryRun    bool            `json:"dryRun,omitempty"`
}

// Parse refuses a property that it does not know, since a misspelt dryRun would commit.
func Parse(text []byte) (r Request, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&r); {
	case err != nil:
		return r, fault.BadRequest("The body must be a JSON object with id or body, and perhaps arguments and dryRun: %s.", fault.Clip(err.Error(), 200))
	case decoder.More():
		return r, fault.BadRequest("The body has more text after its object.")
	case (r.ID == "") == (r.Body == ""):
		return r, fault.BadRequest("A run needs either the id of a stored procedure, or the body of one.")
	}
	return r, nil
}

// Report is all that happened in a run.
type Report struct {
	Status            int             `json:"status"` // that an ordinary execution would answer with
	Committed         bool            `json:"committed"`
	Result            json.RawMessage `json:"result,omitempty"`
	Error             *Failure        `json:"error,omitempty"`
	Log               []string        `json:"log"`
	Warnings          []string        `json:"warnings"`
	Charge            float64         `json:"charge"`
	Milliseconds      float64         `json:"milliseconds"`
	Operations        []Operation     `json:"operations"`
	OperationsLeftOut int             `json:"operationsLeftOut"`
	Changes           []Change        `json:"changes"`
	ChangesLeftOut    int             `json:"changesLeftOut"`
}

// Failure is why a run was rolled back. Column counts bytes, and both count from 1.
type Failure struct {
	Message string `json:"message"`
	Number  int    `json:"number,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Stack   string `json:"stack,omitempty"`
}

// Operation is one call of the script API.
type Operation struct {
	Operation    string  `json:"operation"`
	Target       string  `json:"target"`
	Status       int     `json:"status"`
	Charge       float64 `json:"charge"`
	Milliseconds float64 `json:"milliseconds"`
}

// Change is a document before and after the run. Either may be null.
type Change struct {
	Container string          `json:"container"`
	ID        string          `json:"id"`
	Before    json.RawMessage `json:"before"`
	After     json.RawMessage `json:"after"`
}
