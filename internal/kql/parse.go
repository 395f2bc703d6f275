package kql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/kql/scalar"
	"github.com/sprocketdb/sprocket/internal/kql/syntax"
)

// A splitter finds the text of each column of a pattern, or reports no match.
type splitter func(text string, captures []string) bool

// shapes are what the text of a type looks like, for where no string ends it.
var shapes = map[scalar.Type]string{
	scalar.Bool:     `(?i:true|false|\d+)`,
	scalar.Int:      `[-+]?\d+`,
	scalar.Long:     `[-+]?\d+`,
	scalar.Real:     `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`,
	scalar.Decimal:  `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`,
	scalar.DateTime: `\d+[-/]\d+[-/]\d+(?:[T ]\d+:\d+(?::\d+(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?`,
	scalar.Timespan: `-?(?:(?:\d+\.)?\d+:\d+(?::\d+(?:\.\d+)?)?|\d+(?:\.\d+)?[a-z]+)`,
	scalar.GUID:     `[[:xdigit:]]{8}(?:-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}`,
}

// parse is parse and parse-where.
func (s scope) parse(o syntax.Operator, in *relation) *relation {
	text := s.over(in.columns).scalar(o.X).as(scalar.String)
	var parsed []column
	for _, part := range o.Pattern {
		if s.spend(part, nodeWork+len(part.Text), 0); part.Name != "" {
			parsed = s.add(part, parsed, newColumn(part.Name, s.typeNamed(part, part.Type)))
		}
	}
	kind := s.option(o, "kind", "simple", "relaxed", "regex")
	var split splitter
	if kind == "regex" {
		split = s.regexSplitter(o)
	} else {
		split = s.simpleSplitter(o)
	}
	columns, places := s.putAll(o, in.columns, parsed)
	nulls, relaxed, filters := nullsOf(parsed), kind == "relaxed", o.Name == "parse-where"
	return in.through(columns, func(r *run, out sink) sink {
		values, captures := make([]scalar.Value, len(columns)), make([]string, len(parsed))
		return func(row Row) error {
			v, err := text.eval(r, row)
			if err != nil {
				return err
			}
			copy(values, row.Values)
			ok := split(v.Str(), captures)
			for i := 0; ok && i < len(places); i++ {
				values[places[i]] = scalar.FromText(captures[i], parsed[i].Type)
				ok = relaxed || !values[places[i]].IsNull()
			}
			if !ok && filters {
				return nil
			}
			for i := 0; !ok && i < len(places); i++ {
				values[places[i]] = nulls[i]
			}
			return out(Row{values, row.Origin})
		}
	})
}

// putAll returns the input's columns with those added, and where each of them is.
func (s scope) putAll(at syntax.Node, input, added []column) (columns []column, places []int) {
	columns = slices.Clone(input)
	for _, c := range added {
		places = append(places, s.put(at, &columns, c))
	}
	return columns, places
}

// step is one move of a simple pattern. It passes over some text, which ends
// at until, or has a shape, or else is all that is left.
type step struct {
	capture int // the column that gets the text, or -1
	until   string
	at      bool // until must come at once
	shape   *regexp.Regexp
}

// simpleSplitter matches from the start of the text and never backtracks.
func (s scope) simpleSplitter(o syntax.Operator) splitter {
	if _, ok := o.Options["flags"]; ok {
		s.fail(o, "flags need kind=regex")
	}
	parts := slices.DeleteFunc(slices.Clone(o.Pattern), func(p syntax.Segment) bool {
		return !p.Star && p.Name == "" && p.Text == ""
	})
	var steps []step
	for i, captured := 0, 0; i < len(parts); i++ {
		part, next := parts[i], step{capture: -1}
		if part.Name != "" {
			next.capture, captured = captured, captured+1
		}
		switch {
		case part.Text != "":
			next.until, next.at = part.Text, true
		case i+1 == len(parts):
		case parts[i+1].Text != "":
			i++
			next.until = parts[i].Text
		case part.Star:
			s.fail(part, "in a pattern, * must be followed by a string")
		default:
			if shape, ok := shapes[s.typeNamed(part, part.Type)]; ok {
				s.spend(part, 64*len(shape), 0)
				next.shape = regexp.MustCompile(`^\s*(?:` + shape + ")")
			} else if i+2 < len(parts) || !parts[i+1].Star {
				s.fail(part, "in a pattern, the column %s must be followed by a string", fault.Quote(part.Name))
			}
		}
		steps = append(steps, next)
	}
	return func(text string, captures []string) bool {
		for i := range steps {
			step, end := &steps[i], len(text)
			switch {
			case step.at:
				if end = 0; !strings.HasPrefix(text, step.until) {
					return false
				}
			case step.until != "":
				if end = strings.Index(text, step.until); end < 0 {
					return false
				}
			case step.shape != nil:
				end = len(step.shape.FindString(text))
			}
			if step.capture >= 0 {
				captures[step.capture] = text[:end]
			}
			text = text[end+len(step.until):]
		}
		return true
	}
}

func (s scope) regexSplitter(o syntax.Operator) splitter {
	var pattern strings.Builder
	if flags := o.Options["flags"]; strings.Trim(flags, "imsU") != "" {
		s.fail(o, "%s does not support flags=%s", o.Name, fault.Quote(flags))
	} else if flags != "" {
		pattern.WriteString("(?" + flags + ")")
	}
	var names []string
	for i, part := range o.Pattern {
		last := i == len(o.Pattern)-1
		switch {
		case part.Star && (i == 0 || last):
		case part.Star:
			pattern.WriteString("(?-U:.*?)")
		case part.Name == "":
			pattern.WriteString("(?:" + part.Text + ")")
		default:
			shape := ".*"
			if known, ok := shapes[s.typeNamed(part, part.Type)]; ok {
				shape = "(?-U:" + known + ")"
			} else if last {
				shape = "(?-U:.*)"
			}
			names = append(names, "column__"+strconv.Itoa(i))
			pattern.WriteString("(?P<" + names[len(names)-1] + ">" + shape + ")")
		}
	}
	re := s.regex(o, pattern.String())
	groups := make([]int, len(names))
	for i, name := range names {
		if groups[i] = re.SubexpIndex(name); groups[i] < 0 {
			s.fail(o, "a regular expression in the pattern of %s is not complete", o.Name)
		}
	}
	return func(text string, captures []string) bool {
		found := re.FindStringSubmatch(text)
		for i := 0; found != nil && i < len(groups); i++ {
			captures[i] = found[groups[i]]
		}
		return found != nil
	}
}

func (s scope) regex(at syntax.Node, pattern string) *regexp.Regexp {
	s.spend(at, 1024*len(pattern), 0)
	re, err := regexp.Compile(pattern)
	if err != nil {
		s.fail(at, "%s", fault.Clip(err.Error(), 200))
	}
	return re
}
