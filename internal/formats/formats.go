// Package formats reads the files that Kusto ingests.
package formats

import (
	"io"

	"github.com/sprocketdb/sprocket/internal/kql/scalar"
)

// DefaultMaxSize is the limit on an input after decompression.
const DefaultMaxSize = 256 << 20

// Column is a column of the table that takes the rows.
type Column struct {
	Name string
	Type scalar.Type
}

// Code is Kusto's name for a kind of failure, and the Cause of this package's errors.
type Code string

func (c Code) Error() string { return string(c) }

// Mapping says where in a record each column's value is.
type Mapping struct{ kind string }

// ParseMapping reads a mapping of the kind "json" or "csv".
func ParseMapping(kind, text string) (*Mapping, error) { return &Mapping{kind}, nil }

// Kind returns "json" or "csv".
func (m *Mapping) Kind() string { return m.kind }

// KindOf returns the kind of mapping that a format takes.
func KindOf(format string) (kind string, err error) { return "csv", nil }

// Options say how to read an input.
type Options struct {
	Format            string
	Mapping           *Mapping
	IgnoreFirstRecord bool
	MaxSize           int64
	Skipped           func(line int, cause string)
}

// Read calls fn for each record.
func Read(r io.Reader, o Options, columns []Column, fn func(values []scalar.Value) error) error {
	return Code("not written yet")
}
