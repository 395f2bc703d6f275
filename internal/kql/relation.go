package kql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/kql/scalar"
	"github.com/sprocketdb/sprocket/internal/kql/syntax"
)

// relation is a tabular expression.
type relation struct {
	columns []column
	rows    producer
	name    string // for union withsource
	plan    *stage
}

// column is a Column that knows which stored columns it passes along, so that
// a scan can skip those that nothing reads.
type column struct {
	Column
	onRead func() // nil for a computed column
}

func newColumn(name string, t scalar.Type) column { return column{Column: Column{name, t}} }

func (c column) markRead() {
	if c.onRead != nil {
		c.onRead()
	}
}

// read returns the expression for the column, which is at index i of its row.
func (c column) read(i int) *expr {
	c.markRead()
	e := computed(c.Type, true, func(_ *run, row Row) (scalar.Value, error) { return row.Values[i], nil })
	e.name = c.Name
	return e
}

func readAll(columns []column) []*expr {
	exprs := make([]*expr, len(columns))
	for i, c := range columns {
		exprs[i] = c.read(i)
	}
	return exprs
}

func nullsOf(columns []column) []scalar.Value {
	nulls := make([]scalar.Value, len(columns))
	for i, c := range columns {
		nulls[i] = scalar.Null(c.Type)
	}
	return nulls
}

func (in *relation) called(name string) *relation {
	return &relation{columns: in.columns, rows: in.rows, name: name, plan: in.plan}
}

// through adds a row-wise step. start runs once, and makes the step's buffers.
func (in *relation) through(columns []column, start func(r *run, out sink) sink) *relation {
	return &relation{columns: columns, rows: func(r *run, out sink) error { return in.rows(r, start(r, out)) }}
}

// pick keeps the columns at these indexes, in this order.
func (in *relation) pick(indexes []int) *relation {
	columns := make([]column, len(indexes))
	for to, from := range indexes {
		columns[to] = in.columns[from]
	}
	return in.through(columns, func(_ *run, out sink) sink {
		values := make([]scalar.Value, len(indexes))
		return func(row Row) error {
			for to, from := range indexes {
				values[to] = row.Values[from]
			}
			return out(Row{values, row.Origin})
		}
	})
}

// find returns the index of a column, or -1.
func (s scope) find(at syntax.Node, columns []column, name string) int {
	s.spend(at, len(columns)/4, 0)
	return slices.IndexFunc(columns, func(c column) bool { return c.Name == name })
}

// mustFind returns the index of the column that a node names.
func (s scope) mustFind(n syntax.Node, columns []column) int {
	ident, ok := n.(*syntax.Ident)
	if !ok {
		s.fail(n, "expected the name of a column")
	}
	i := s.find(n, columns, ident.Name)
	if i < 0 {
		s.unknownColumn(n, ident.Name)
	}
	return i
}

func (s scope) firstColumn(at syntax.Node, table *relation) *expr {
	if len(table.columns) == 0 {
		s.undecidedIf(s.openTable)
		s.fail(at, "the table has no columns")
	}
	return table.columns[0].read(0)
}

// put replaces the column of the same name or else appends, and returns the index.
func (s scope) put(at syntax.Node, columns *[]column, c column) int {
	if i := s.find(at, *columns, c.Name); i >= 0 {
		(*columns)[i] = c
		return i
	}
	*columns = append(*columns, c)
	return len(*columns) - 1
}

// add appends a column whose name must be new.
func (s scope) add(at syntax.Node, columns []column, c column) []column {
	if s.find(at, columns, c.Name) >= 0 {
		s.fail(at, "the column %s appears twice", fault.Quote(c.Name))
	}
	return append(columns, c)
}

// unusedName returns name, or name1, name2 and so on. No name gives Column1.
func (s scope) unusedName(at syntax.Node, columns []column, name string) string {
	if name == "" {
		name = "Column"
	} else if s.find(at, columns, name) < 0 {
		return name
	}
	for n := 1; ; n++ {
		if numbered := name + strconv.Itoa(n); s.find(at, columns, numbered) < 0 {
			return numbered
		}
	}
}

// addNamed appends a column under the name given, or else under its default name.
func (s scope) addNamed(at syntax.Node, columns []column, given string, e *expr) []column {
	if given == "" {
		given = s.unusedName(at, columns, e.name)
	}
	return s.add(at, columns, newColumn(given, e.Type))
}

func (s scope) declared(schema *syntax.Schema) (columns []column) {
	for _, f := range schema.Fields {
		columns = s.add(f, columns, newColumn(f.Name, s.typeNamed(f, f.Type)))
	}
	return columns
}

// matches reports whether a name fits a pattern in which * is any text.
func matches(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}
