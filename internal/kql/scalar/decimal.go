package scalar

import (
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// decimalContext gives 34 significant digits, as a 128-bit decimal has.
var decimalContext = &apd.Context{
	Precision: 34, MaxExponent: 96, MinExponent: -96, Rounding: apd.RoundHalfUp,
	Traps: apd.DefaultTraps &^ (apd.Underflow | apd.Subnormal),
}

const maxDecimalText = 256

func decimalOf(d *apd.Decimal) Value {
	if d.Form != apd.Finite {
		return Null(Decimal)
	}
	if d.IsZero() {
		return Value{typ: Decimal, valid: true, s: "0"}
	}
	d.Reduce(d)
	return Value{typ: Decimal, valid: true, s: d.Text('f')}
}

func parseDecimal(s string) Value {
	if len(s) > maxDecimalText || strings.Contains(s, ".-") || strings.Contains(s, ".+") {
		return Null(Decimal)
	}
	if e := strings.IndexAny(s, "eE"); e >= 0 && len(s)-e > len("e+308") {
		return Null(Decimal) // Rounding at a huge exponent is slow.
	}
	d, _, err := decimalContext.NewFromString(s)
	if err != nil {
		return Null(Decimal)
	}
	return decimalOf(d)
}

// decimal returns the number in a decimal that is not null.
func (v Value) decimal() *apd.Decimal {
	d, _, _ := apd.NewFromString(v.s) // decimalOf wrote the text.
	return d
}

func fromDecimal(v Value, to Type) Value {
	switch to {
	case Real:
		return parseReal(v.s)
	case Bool:
		return NewBool(v.s != "0")
	}
	whole, _, _ := strings.Cut(v.s, ".")
	if n, err := strconv.ParseInt(whole, 10, 64); err == nil {
		return fromInteger(n, to)
	}
	return Null(to)
}
