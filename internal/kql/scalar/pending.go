package scalar

import (
	"fmt"
	"time"
)

// Function resolves a scalar function. now is what now() and ago() use.
func Function(name string, args []Arg, now time.Time) (Func, error) {
	return Func{}, fmt.Errorf("%w function '%s'", ErrUnknown, name)
}

// IsFunction reports whether name is a scalar function.
func IsFunction(name string) bool { return false }

// Unary resolves "-" or "+".
func Unary(op string, a Arg) (Func, error) { return Func{}, ErrUnknown }

// Binary resolves an operator as it is spelled in KQL: + - * / % == != <> < <= > >=
// and or =~ !~ has !has_cs contains startswith hasprefix ... and "matches regex".
func Binary(op string, a, b Arg) (Func, error) { return Func{}, ErrUnknown }

// List resolves in, !in, in~, !in~, has_any, has_all, between and !between.
// args[0] is the left side and the rest are the list (or the two bounds); a dynamic array in a list stands for its items.
func List(op string, args []Arg) (Func, error) { return Func{}, ErrUnknown }

// Index resolves d[key], and d.name as d["name"].
func Index(d, key Arg) (Func, error) { return Func{}, ErrUnknown }

// Aggregate resolves an aggregate function.
func Aggregate(name string, args []Arg) (Agg, error) { return Agg{}, ErrUnknown }

// IsAggregate reports whether name is an aggregate that Aggregate resolves.
func IsAggregate(name string) bool { return false }
