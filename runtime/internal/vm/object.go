package vm

import (
	"slices"

	"github.com/dop251/goja"
)

// method is a host function.
type method = func(goja.FunctionCall) goja.Value

// onDemand is a prototype that makes each of its properties at the first use. A
// script calls few of the host's functions, and making all would cost more than
// the rest of a new VM many times over.
type onDemand struct {
	names []string
	make  func(name string) goja.Value
	made  []goja.Value
}

func (r *realm) onDemand(names []string, build func(name string) goja.Value) *goja.Object {
	return r.rt.NewDynamicObject(&onDemand{names: names, make: build})
}

// hostObject returns an ordinary object that inherits the named methods.
func (r *realm) hostObject(names []string, lookup func(name string) method) *goja.Object {
	return r.rt.CreateObject(r.onDemand(names, func(name string) goja.Value { return r.named(name, lookup(name)) }))
}

func (d *onDemand) Get(name string) goja.Value {
	at := slices.Index(d.names, name)
	if at < 0 {
		return nil
	}
	if d.made == nil {
		d.made = make([]goja.Value, len(d.names))
	}
	if d.made[at] == nil {
		d.made[at] = d.make(name)
	}
	return d.made[at]
}

func (d *onDemand) Has(name string) bool { return slices.Contains(d.names, name) }

func (d *onDemand) Set(string, goja.Value) bool { return false }

func (d *onDemand) Delete(name string) bool { return !d.Has(name) }

func (d *onDemand) Keys() []string { return d.names }

// named wraps a Go function, whose name would otherwise be its Go symbol.
func (r *realm) named(name string, fn any) *goja.Object {
	object := r.rt.ToValue(fn).(*goja.Object)
	must(object.DefineDataProperty("name", r.rt.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	return object
}

// define adds an ordinary property, whatever setters the script has put on prototypes.
func define(object *goja.Object, name string, v goja.Value) {
	must(object.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// property reads a property, with undefined for a missing one.
func property(object *goja.Object, name string) goja.Value {
	if v := object.Get(name); v != nil {
		return v
	}
	return goja.Undefined()
}

func isFunction(v goja.Value) bool {
	_, ok := goja.AssertFunction(v)
	return ok
}

// asArray returns v if it is an array, and else nil.
func asArray(v goja.Value) *goja.Object {
	if object, ok := v.(*goja.Object); ok && object.ClassName() == "Array" {
		return object
	}
	return nil
}

func lengthOf(object *goja.Object) int64 { return property(object, "length").ToInteger() }

func itemOf(object *goja.Object, i int64) goja.Value {
	if v := object.GetIdx(i); v != nil {
		return v
	}
	return goja.Undefined()
}

// typeName is JavaScript's typeof, but for null.
func typeName(v goja.Value) string {
	_, isObject := v.(*goja.Object)
	switch {
	case isFunction(v):
		return "function"
	case isObject:
		return "object"
	case goja.IsUndefined(v), goja.IsNull(v):
		return v.String()
	case goja.IsString(v):
		return "string"
	case goja.IsNumber(v):
		return "number"
	case goja.IsBigInt(v):
		return "bigint"
	}
	if _, isSymbol := v.(*goja.Symbol); isSymbol {
		return "symbol"
	}
	return "boolean"
}
