package scalar

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/value"
)

// Path leads into a JSON value. Each step is a property's name or an item's index.
type Path []value.Value

// ParsePath reads the JSONPath subset of Kusto: $, $.a.b, $['a b'] and $.a[0].
func ParsePath(text string) (Path, error) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), "$")
	path := Path{}
	for ok && rest != "" && len(path) <= value.MaxDepth {
		var step value.Value
		step, rest, ok = pathStep(rest)
		path = append(path, step)
	}
	if !ok || rest != "" {
		return nil, fmt.Errorf("invalid JSON path %s: expected a form such as $.a.b, $['a b'] or $.a[0]", fault.Quote(text))
	}
	return path, nil
}

func pathStep(s string) (step value.Value, rest string, ok bool) {
	if strings.HasPrefix(s, ".[") {
		s = s[1:]
	}
	switch {
	case s[0] == '.':
		end := strings.IndexAny(s[1:], ".[") + 1
		if end == 0 {
			end = len(s)
		}
		return value.NewString(s[1:end]), s[end:], end > 1 && s[1:end] != "*"
	case strings.HasPrefix(s, "['"), strings.HasPrefix(s, `["`):
		name, rest, ok := strings.Cut(s[2:], s[1:2]+"]")
		return value.NewString(strings.ReplaceAll(name, `\`+s[1:2], s[1:2])), rest, ok
	}
	digits, rest, ok := strings.Cut(s[1:], "]")
	i, err := strconv.ParseInt(digits, 10, 32)
	return value.NewInt(i), rest, ok && err == nil && s[0] == '['
}

// Find returns what the path leads to in v, or undefined.
func (p Path) Find(v value.Value) value.Value {
	for _, step := range p {
		v = child(v, step)
	}
	return v
}
