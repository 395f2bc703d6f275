package formats

import (
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/kql/scalar"
	"github.com/sprocketdb/sprocket/internal/value"
)

// rows turns records into a table's rows and delivers them.
type rows struct {
	columns []Column
	byName  map[string]int
	mapped  bool
	sources []source       // for the columns that records fill
	blank   []scalar.Value // nulls and constants
	row     []scalar.Value
	deliver func([]scalar.Value) error
	skipped func(line int, cause string)

	ignoreNext       bool
	width, widthLine int    // of the first record
	widthHint        string // what the first record suggests, should another differ
}

// source is an entry of a mapping, bound to the index of its column.
type source struct {
	entry
	index int
}

func newRows(kind string, o Options, columns []Column, deliver func([]scalar.Value) error) (*rows, error) {
	r := &rows{
		columns: columns, byName: make(map[string]int, len(columns)), mapped: o.Mapping != nil,
		blank: make([]scalar.Value, len(columns)), row: make([]scalar.Value, len(columns)),
		deliver: deliver, skipped: o.Skipped, ignoreNext: o.IgnoreFirstRecord,
	}
	for i, c := range columns {
		r.byName[c.Name], r.blank[i] = i, scalar.Null(c.Type)
		if !r.mapped {
			r.sources = append(r.sources, source{entry{ordinal: i}, i})
		}
	}
	if !r.mapped {
		return r, nil
	}
	if o.Mapping.kind != kind {
		return nil, CodeMapping.errorf("This format takes a %s mapping, not a %s mapping.", kind, o.Mapping.kind)
	}
	for _, e := range o.Mapping.entries {
		i, ok := r.byName[e.column]
		switch {
		case !ok:
			return nil, CodeMapping.errorf("The mapping names the column %s, which the table does not have.", fault.Quote(e.column))
		case e.constant.Defined():
			r.blank[i] = e.fromText(scalar.NewDynamic(e.constant).String(), columns[i].Type)
		default:
			r.sources = append(r.sources, source{e, i})
		}
	}
	return r, nil
}

// addFields takes the record that starts at a line.
func (r *rows) addFields(line int, fields []string) error {
	if r.width == 0 {
		r.width, r.widthLine, r.widthHint = len(fields), line, delimiterHint(fields)
	}
	if len(fields) != r.width {
		return CodeFieldCount.at(line, "the record has %d field(s), but the one at line %d has %d (%s)%s",
			len(fields), r.widthLine, r.width, CodeFieldCount, r.widthHint)
	}
	copy(r.row, r.blank)
	for i := range r.sources {
		if s := &r.sources[i]; s.ordinal < len(fields) {
			r.row[s.index] = s.fromText(fields[s.ordinal], r.columns[s.index].Type)
		}
	}
	return r.emit()
}

func (r *rows) addObject(record value.Value) error {
	copy(r.row, r.blank)
	if r.mapped {
		for i := range r.sources {
			s := &r.sources[i]
			r.row[s.index] = s.fromJSON(s.path.Find(record), r.columns[s.index].Type)
		}
		return r.emit()
	}
	for name, v := range record.Members() {
		if i, ok := r.byName[name]; ok {
			r.row[i] = scalar.FromJSON(v, r.columns[i].Type)
		}
	}
	return r.emit()
}

func (r *rows) emit() error {
	if r.ignoreNext {
		r.ignoreNext = false
		return nil
	}
	return r.deliver(r.row)
}
