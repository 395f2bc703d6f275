package policy

import (
	"slices"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/kql"
	"github.com/sprocketdb/sprocket/internal/partition"
	"github.com/sprocketdb/sprocket/internal/value"
)

var newTable = value.FromCanonical([]byte(`{"partitionKey":{"paths":["/id"],"kind":"Hash","version":2}}`))

// Define gives a table exactly these columns, and makes it if need be. Of the
// properties, it takes the folder and the docstring.
func (w *Work) Define(name string, columns []kql.Column, p Properties) (*engine.Collection, error) {
	c, err := w.Open(w.DB, name)
	if err != nil {
		return nil, err
	}
	definition := newTable.With("id", value.NewString(name))
	if c != nil {
		definition = c.Body
	} else if err := w.CheckFree(name, "table"); err != nil {
		return nil, err
	}
	if c == nil || len(p) > 0 {
		err := w.Adjust(name, func(s *catalog.Settings) error {
			s.Kusto = s.Kusto || c == nil
			p.Describe(&s.Folder, &s.DocString)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if c == nil || len(c.Table.Columns) == 0 || !slices.Equal(columns, ColumnsOf(&c.Table)) {
		var list []value.Value
		for _, column := range columns {
			list = append(list, value.NewObject(
				value.Member{Name: "name", Value: value.NewString(column.Name)},
				value.Member{Name: "type", Value: value.NewString(column.Type.String())}))
		}
		if err := w.DB.Save(definition.With("columns", value.NewArray(list...))); err != nil {
			return nil, within(err, "The table %s cannot be defined", name)
		}
	}
	return w.Table(name)
}

// Describe takes over the folder and the docstring, where they are given.
func (p Properties) Describe(folder, docString *string) {
	for name, into := range map[string]*string{"folder": folder, "docstring": docString} {
		if text, given := p[name]; given {
			*into = text
		}
	}
}

// CheckFree refuses a name for a new table or materialized view that the other has.
func (w *Work) CheckFree(name, what string) error {
	c, err := w.DB.Container(name)
	if err != nil {
		return err
	}
	_, isView, err := catalog.Views.Get(w.DB, name)
	if c != nil || isView && what == "table" {
		return fault.BadRequest("The %s cannot be made, because the name %s is taken.", what, fault.Quote(name))
	}
	return err
}

// Adjust changes the settings of a table, or with an empty name those of the database.
func (w *Work) Adjust(table string, change func(*catalog.Settings) error) error {
	settings, _, err := catalog.TableSettings.Get(w.DB, table)
	if err == nil {
		err = change(&settings)
	}
	if err != nil {
		return err
	}
	return catalog.TableSettings.Set(w.DB, table, settings)
}

// RenameColumn rewrites the items too, so that both APIs show the new name.
func (w *Work) RenameColumn(table, from, to string) error {
	c, err := w.Table(table)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(c.Table.Columns, func(column catalog.Column) bool { return column.Name == from })
	if at < 0 {
		return fault.NotFound("column", table+"."+from)
	}
	old, columns := c.Table.Columns[at], ColumnsOf(&c.Table)
	columns[at].Name = to
	if c, err = w.Define(table, columns, nil); err != nil || from == to {
		return err
	}
	renamed := c.Table.Columns[at].Property
	for _, property := range []string{old.Property, renamed} {
		if property == "id" || catalog.IsSystemProperty(property) || slices.ContainsFunc(c.PartitionKey.Paths, func(path []string) bool { return path[0] == property }) {
			return fault.BadRequest("The column %s cannot be renamed: %s is part of an item's identity.", fault.Quote(from), fault.Quote(property))
		}
	}
	documents, err := w.collect(c, func(*engine.Document) bool { return true })
	for i := 0; i < len(documents) && err == nil; i++ {
		item := documents[i].Value()
		content := item.Get(old.Property)
		if !content.Defined() && old.Property != old.Name {
			content = item.Get(old.Name)
		}
		if item.Get(renamed).Defined() {
			return fault.BadRequest("The column %s cannot be renamed: an item has the property %s already.", fault.Quote(from), fault.Quote(renamed))
		}
		if !content.Defined() && renamed != to {
			content = value.NewNull()
		}
		write := engine.Write{Operation: engine.Replace, Name: engine.Name{ID: item.Get("id").Str()}}
		_, err = put(c, write, item.With(old.Property, value.Value{}).With(renamed, content))
	}
	return err
}

// collect returns the documents that a change is about, if a transaction has room for them.
func (w *Work) collect(c *engine.Collection, wanted func(*engine.Document) bool) (documents []*engine.Document, err error) {
	size := 0
	err = c.Scan(partition.Everything, func(d *engine.Document) (bool, error) {
		if wanted(d) {
			documents, size = append(documents, d), size+len(d.JSON)
		}
		return true, w.fits(len(documents), size)
	})
	return documents, err
}

// ShowPolicy returns a policy of a table, or with an empty name of the database, as JSON. It is null if there is none.
func (w *Work) ShowPolicy(table, name string) ([]byte, error) {
	settings, _, err := catalog.TableSettings.Get(w.DB, table)
	if shown := settings.Policies[name]; shown != nil {
		return shown, err
	}
	return []byte("null"), err
}
