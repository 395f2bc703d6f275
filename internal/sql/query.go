// Package sql compiles and runs Cosmos DB queries.
package sql

import (
	"context"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/value"
)

// DefaultMemoryLimit bounds what one page may hold in order to sort and group.
const DefaultMemoryLimit = 256 << 20

// Query is a compiled query. It is immutable and safe for concurrent use.
type Query struct{}

// Computed is a container's computed properties.
type Computed struct{}

func unsupported() error { return fault.BadRequest("Queries are not supported.") }

// Compile checks a query and prepares it to run. computed may be nil.
func Compile(string, *Computed) (*Query, error) { return nil, unsupported() }

// CompileComputed checks a container's computedProperties array.
func CompileComputed(value.Value) (*Computed, error) { return &Computed{}, nil }

// CompileCondition compiles a patch condition.
func CompileCondition(string) (*Query, error) { return nil, unsupported() }

// UDFs returns the distinct names of the user-defined functions that q calls.
func (q *Query) UDFs() []string { return nil }

// SelectsValue reports whether the outermost select is SELECT VALUE.
func (q *Query) SelectsValue() bool { return false }

// Run returns one page.
func (q *Query) Run(context.Context, Request) (Page, error) { return Page{}, unsupported() }
