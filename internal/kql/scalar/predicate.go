package scalar

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sprocketdb/sprocket/internal/value"
)

var stringPredicates = map[string]func(text, part string) bool{
	"contains":   strings.Contains,
	"startswith": strings.HasPrefix,
	"endswith":   strings.HasSuffix,
	"has":        hasTerm,
	"hasprefix":  func(text, part string) bool { return hasAt(text, part, true, false) },
	"hassuffix":  func(text, part string) bool { return hasAt(text, part, false, true) },
}

func stringPredicate(op string, right Arg) (Func, error) {
	switch op {
	case "=~", "!~":
		return total(Bool, func(a []Value) Value {
			return NewBool(strings.EqualFold(a[0].Str(), a[1].Str()) == (op == "=~"))
		}), nil
	case "matches regex":
		return matchesRegex(right)
	}
	name, negated := strings.CutPrefix(op, "!")
	name, exact := strings.CutSuffix(name, "_cs")
	holds, ok := stringPredicates[name]
	if !ok {
		return Func{}, fmt.Errorf("%w operator '%s'", ErrUnknown, op)
	}
	fold := Value.Str
	if !exact {
		fold = lowered
	}
	foldRight := fold
	if right.Const {
		part := fold(right.Value)
		foldRight = func(Value) string { return part }
	}
	return total(Bool, func(a []Value) Value { return NewBool(holds(fold(a[0]), foldRight(a[1])) != negated) }), nil
}

func lowered(v Value) string { return strings.ToLower(v.Str()) }

func hasTerm(text, part string) bool { return hasAt(text, part, true, true) }

// hasAt finds part where its start, its end or both split no run of letters and digits.
func hasAt(text, part string, start, end bool) bool {
	found := part == ""
	occurrences(text, part, func(i int) bool {
		found = (!start || !splitsTerm(text, i)) && (!end || !splitsTerm(text, i+len(part)))
		return !found
	})
	return found
}

// occurrences yields the offset of each match of a part that is not empty,
// overlapping ones included, in time that is linear in the text.
func occurrences(text, part string, yield func(offset int) bool) {
	const short = 64 // Up to here, comparing the part afresh at each match is cheap.
	if len(part) <= short {
		for from := 0; part != ""; from++ {
			i := strings.Index(text[from:], part)
			if from += i; i < 0 || !yield(from) {
				break
			}
		}
		return
	}
	// Knuth, Morris and Pratt: border[i] is how much of part also ends part[:i+1].
	border := make([]int32, len(part))
	advance := func(k int32, c byte) int32 {
		for k > 0 && (int(k) == len(part) || part[k] != c) {
			k = border[k-1]
		}
		if part[k] == c {
			k++
		}
		return k
	}
	for i := 1; i < len(part); i++ {
		border[i] = advance(border[i-1], part[i])
	}
	var k int32
	for i := range len(text) {
		if k = advance(k, text[i]); int(k) == len(part) && !yield(i+1-len(part)) {
			return
		}
	}
}

func splitsTerm(text string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i:])
	return (unicode.IsLetter(before) || unicode.IsDigit(before)) && (unicode.IsLetter(after) || unicode.IsDigit(after))
}

// List resolves in, !in, in~, !in~, has_any, has_all, between and !between.
// args[0] is the left side, and the rest are the list or the two bounds. A
// dynamic array in a list stands for its items.
func List(op string, args []Arg) (Func, error) {
	if len(args) == 0 {
		return Func{}, fmt.Errorf("the operator '%s' has no operands", op)
	}
	switch op {
	case "in", "!in", "in~", "!in~":
		return resolveIn(op, args)
	case "between", "!between":
		return resolveBetween(op, args)
	case "has_any", "has_all":
		terms := perList(args[1:], func(list []Value) (terms []string) {
			for _, v := range list {
				terms = append(terms, lowered(v))
			}
			return terms
		})
		decider := op == "has_any"
		return Func{Type: Bool, Call: func(a []Value) (Value, error) {
			text, terms := lowered(a[0]), terms(a[1:])
			if len(terms) > maxTerms {
				return Value{}, fmt.Errorf("%s takes at most %d terms", op, maxTerms)
			}
			for _, term := range terms {
				if hasTerm(text, term) == decider {
					return NewBool(decider), nil
				}
			}
			return NewBool(!decider), nil
		}}, nil
	}
	return Func{}, fmt.Errorf("%w operator '%s'", ErrUnknown, op)
}

// maxTerms bounds the strings that one call looks for in a text.
const maxTerms = 10_000

// perList digests a flattened list: once if it is constant, otherwise for each row.
func perList[T any](args []Arg, digest func([]Value) T) func([]Value) T {
	each := func(list []Value) T { return digest(flatten(nil, list...)) }
	list := make([]Value, len(args))
	for i, a := range args {
		if !a.Const {
			return each
		}
		list[i] = a.Value
	}
	once := each(list)
	return func([]Value) T { return once }
}

func flatten(dst []Value, list ...Value) []Value {
	for _, v := range list {
		if v.JSON().Kind() != value.Array {
			dst = append(dst, v)
			continue
		}
		for item := range v.d.Items() {
			dst = flatten(dst, NewDynamic(item))
		}
	}
	return dst
}

func resolveIn(op string, args []Arg) (Func, error) {
	negated, folded := op[0] == '!', strings.HasSuffix(op, "~")
	t := args[0].Type
	for _, a := range args[1:] {
		if !folded {
			var ok bool
			if t, ok = comparedAs(Arg{Type: t}, a); !ok {
				return Func{}, undefinedFor(op, args[0], a)
			}
		}
	}
	key := func(dst []byte, v Value) ([]byte, bool) {
		switch {
		case folded:
			return append(dst, lowered(v)...), true
		case t == Dynamic || t == String:
			return append(dst, v.Str()...), true
		case t.integer():
			v = operand(v, t)
			return v.AppendKey(append(dst, byte(max(v.typ, Long)))), v.valid
		}
		v = Cast(v, t)
		return v.AppendKey(dst), v.valid
	}
	set := perList(args[1:], func(list []Value) map[string]bool {
		set := make(map[string]bool, len(list))
		for _, v := range list {
			if k, ok := key(nil, v); ok {
				set[string(k)] = true
			}
		}
		return set
	})
	return total(Bool, func(a []Value) Value {
		k, ok := key(nil, a[0])
		return NewBool((ok && set(a[1:])[string(k)]) != negated)
	}), nil
}

func resolveBetween(op string, args []Arg) (Func, error) {
	if len(args) != 3 {
		return Func{}, fmt.Errorf("the operator '%s' expects two bounds", op)
	}
	high, upper := args[2], binaryFunc(func(_, y Value) Value { return y })
	if args[1].Type == DateTime && high.Type == Timespan { // The range is a start and a length.
		high.Type, upper = arithmetic('+', DateTime, Timespan)
	}
	above, below, and := comparison(">=", args[0], args[1]), comparison("<=", args[0], high), logical(false)
	if above == nil {
		return Func{}, undefinedFor(op, args[0], args[1])
	}
	if below == nil {
		return Func{}, undefinedFor(op, args[0], high)
	}
	return total(Bool, func(a []Value) Value {
		v := and(above(a[0], a[1]), below(a[0], upper(a[1], a[2])))
		if v.valid && op[0] == '!' {
			return NewBool(!v.Bool())
		}
		return v
	}), nil
}
