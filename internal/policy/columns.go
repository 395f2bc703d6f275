package policy

import (
	"context"
	"slices"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/kql"
	"github.com/sprocketdb/sprocket/internal/partition"
	"github.com/sprocketdb/sprocket/internal/value"
)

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

// rewrite replaces the wanted items, which stay in their extents.
func (w *Work) rewrite(c *engine.Collection, wanted func(*engine.Document) bool, edit func(value.Value) (value.Value, error)) error {
	documents, err := w.collect(c, wanted)
	for i := 0; i < len(documents) && err == nil; i++ {
		var item value.Value
		if item, err = edit(documents[i].Value()); err == nil {
			_, err = put(c, engine.Write{Operation: engine.Replace, Name: engine.Name{ID: item.Get("id").Str()}}, item)
		}
	}
	return err
}

// dropValues deletes what a Kusto table holds in the columns that are not kept, so that
// a later column of the same name starts empty. Other containers keep their properties.
func (w *Work) dropValues(c *engine.Collection, kept []kql.Column) error {
	if c == nil || !c.Table.Kusto {
		return nil
	}
	dropped := slices.DeleteFunc(slices.Clone(c.Table.Columns), func(old catalog.Column) bool {
		return slices.Contains(kept, kql.Column{Name: old.Name, Type: old.Type})
	})
	if len(dropped) == 0 {
		return nil
	}
	return w.rewrite(c, func(d *engine.Document) bool {
		return slices.ContainsFunc(dropped, func(old catalog.Column) bool { return d.Value().Get(old.Property).Defined() })
	}, func(item value.Value) (value.Value, error) {
		for _, old := range dropped {
			item = item.With(old.Property, value.Value{})
		}
		return item, nil
	})
}

// renaming is a column before and after.
type renaming struct{ old, now catalog.Column }

func (r renaming) apply(item value.Value) (value.Value, error) {
	if item.Get(r.now.Property).Defined() {
		return item, fault.BadRequest("The column %s cannot be renamed: an item has the property %s already.", fault.Quote(r.old.Name), fault.Quote(r.now.Property))
	}
	content := item.Get(r.old.Property)
	if !content.Defined() && r.old.Property != r.old.Name {
		content = item.Get(r.old.Name)
	}
	if !content.Defined() && r.now.Property != r.now.Name {
		content = value.NewNull()
	}
	return item.With(r.old.Property, value.Value{}).With(r.now.Property, content), nil
}

// RenameColumn rewrites the items too, so that both APIs show the new name. A second
// transaction reaches those that were committed while the first one ran.
func (s *Service) RenameColumn(ctx context.Context, caller Caller, table, from, to string) error {
	var r renaming
	var seen uint64
	err := s.Update(ctx, caller, func(w *Work) error {
		c, err := w.Table(table)
		if err == nil {
			seen = c.LSN()
			r, err = w.rename(c, from, to)
		}
		if err != nil || from == to {
			return err
		}
		return w.rewrite(c, func(*engine.Document) bool { return true }, r.apply)
	})
	if err != nil || from == to {
		return err
	}
	return s.Update(context.WithoutCancel(ctx), caller, func(w *Work) error {
		c, err := w.Table(table)
		if err != nil {
			return err
		}
		return w.rewrite(c, func(d *engine.Document) bool {
			return d.LSN() > seen && d.Value().Get(r.old.Property).Defined() && !d.Value().Get(r.now.Property).Defined()
		}, r.apply)
	})
}

func (w *Work) rename(c *engine.Collection, from, to string) (r renaming, err error) {
	at := slices.IndexFunc(c.Table.Columns, func(column catalog.Column) bool { return column.Name == from })
	if at < 0 {
		return r, fault.NotFound("column", c.ID+"."+from)
	}
	columns := ColumnsOf(&c.Table)
	r.old, columns[at].Name = c.Table.Columns[at], to
	if err := w.declare(c.Body, columns); err != nil {
		return r, err
	}
	if c, err = w.Table(c.ID); err != nil {
		return r, err
	}
	r.now = c.Table.Columns[at]
	for _, property := range []string{r.old.Property, r.now.Property} {
		isKey := slices.ContainsFunc(c.PartitionKey.Paths, func(path []string) bool { return path[0] == property })
		if isKey || property == "id" || catalog.IsSystemProperty(property) {
			return r, fault.BadRequest("The column %s cannot be renamed: %s is part of an item's identity.", fault.Quote(from), fault.Quote(property))
		}
	}
	return r, nil
}
