package kql

import (
	"slices"
	"strconv"
	"sync"

	"github.com/sprocketdb/sprocket/internal/kql/scalar"
	"github.com/sprocketdb/sprocket/internal/kql/syntax"
)

func (s scope) union(o syntax.Operator, in *relation) *relation {
	legs := s.legs(o, in)
	inner := s.option(o, "kind", "outer", "inner") == "inner"

	// A column is a name and a type. A name with several types makes several columns.
	var all []Column
	sources, types := map[Column][]column{}, map[string]int{}
	for _, leg := range legs {
		s.spend(o, len(leg.columns)*nodeWork, 1)
		for _, c := range leg.columns {
			if sources[c.Column] == nil {
				all = append(all, c.Column)
				types[c.Name]++
			}
			sources[c.Column] = append(sources[c.Column], c)
		}
	}
	var columns []column
	label, labelled := o.Options["withsource"]
	if labelled {
		columns = append(columns, newColumn(label, scalar.String))
	}
	places := map[Column]int{}
	for _, c := range all {
		from := sources[c]
		if inner && len(from) < len(legs) {
			continue
		}
		places[c] = len(columns)
		if types[c.Name] > 1 && !inner {
			c.Name += "_" + c.Type.String()
		}
		c.Name = s.unusedName(o, columns, c.Name)
		columns = append(columns, column{c, sync.OnceFunc(func() {
			for _, source := range from {
				source.markRead()
			}
		})})
	}
	return &relation{columns: columns, rows: func(r *run, out sink) error {
		for i, leg := range legs {
			values := nullsOf(columns)
			if labelled && leg.name != "" {
				values[0] = scalar.NewString(leg.name)
			} else if labelled {
				values[0] = scalar.NewString("union_arg" + strconv.Itoa(i))
			}
			var moves [][2]int
			for from, c := range leg.columns {
				if to, kept := places[c.Column]; kept {
					moves = append(moves, [2]int{from, to})
				}
			}
			err := leg.rows(r, func(row Row) error {
				for _, m := range moves {
					values[m[1]] = row.Values[m[0]]
				}
				return out(Row{values, row.Origin})
			})
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

// legs binds the tables of a union.
func (s scope) legs(o syntax.Operator, in *relation) (legs []*relation) {
	if in != nil {
		legs = append(legs, in)
	}
	fuzzy := s.option(o, "isfuzzy", "false", "true") == "true"
	for _, item := range o.Items {
		if !isStar(item.Value) {
			if !fuzzy || !s.missing(item.Value) {
				legs = append(legs, s.table(item.Value))
			}
			continue
		}
		pattern := item.Value.(*syntax.Ident).Name
		for _, name := range slices.Sorted(slices.Values(must(s.schema.TableNames(s.home.Database)))) {
			if s.spend(item, len(pattern), 0); !matches(pattern, name) {
				continue
			}
			if b := s.lookup(item, name); b != nil && b.table != nil {
				legs = append(legs, b.table.called(name))
			} else {
				legs = append(legs, s.storedTable(item, s.home, name))
			}
		}
	}
	if len(legs) == 0 {
		s.fail(o, "union found no table")
	}
	return legs
}

// missing reports whether an expression starts with a name that means nothing.
func (s scope) missing(node syntax.Node) bool {
	home, name := s.home, ""
	switch n := node.(type) {
	case *syntax.Pipe:
		return s.missing(n.Source)
	case *syntax.Ident:
		if name = n.Name; s.lookup(n, name) != nil {
			return false
		}
	case *syntax.Path:
		var ok bool
		if home, ok = s.database(n.X); !ok {
			return false
		}
		name = s.constantText(n.Key, "a table's name")
	default:
		return false
	}
	return !s.isTable(home, name) && s.storedFunction(home, name) == nil
}
