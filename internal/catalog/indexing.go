package catalog

import (
	"slices"

	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/value"
)

const modeNone = "none"

var (
	everyPath = value.FromCanonical([]byte(`{"path":"/*"}`))
	etagPath  = value.FromCanonical([]byte(`{"path":"/\"_etag\"/?"}`))
)

// defineIndexing checks an indexing policy and fills in its defaults.
func defineIndexing(policy value.Value) (value.Value, error) {
	if isAbsent(policy) {
		policy = value.NewObject()
	}
	if policy.Kind() != value.Object {
		return policy, fault.BadRequest("The indexingPolicy must be an object.")
	}
	if isAbsent(policy.Get("indexingMode")) {
		policy = policy.With("indexingMode", value.NewString("consistent"))
	}
	mode, err := oneOf(policy, "indexingMode", []string{"consistent", "lazy", modeNone})
	if err != nil {
		return policy, err
	}
	automatic := policy.Get("automatic")
	switch {
	case isAbsent(automatic):
		automatic = value.NewBool(mode != modeNone)
	case automatic.Kind() != value.Bool:
		return policy, fault.BadRequest("The property 'automatic' of an indexingPolicy must be true or false.")
	case mode == modeNone && automatic.IsTrue():
		return policy, fault.BadRequest("The indexingMode 'none' needs 'automatic' to be false.")
	}
	included, includedRules, err := parseIndexPaths(policy, "includedPaths")
	if err != nil {
		return policy, err
	}
	excluded, excludedRules, err := parseIndexPaths(policy, "excludedPaths")
	if err != nil {
		return policy, err
	}
	if rules := slices.Concat(includedRules, excludedRules); mode != modeNone {
		hasRoot := slices.ContainsFunc(rules, func(rule []segment) bool { return rule[0] == segment{"*", true} })
		if !hasRoot && len(included) > 0 {
			return policy, fault.BadRequest("An indexingPolicy must have the path '/*' in includedPaths or in excludedPaths.")
		}
		if !hasRoot {
			included = append(included, everyPath)
		}
		if !slices.ContainsFunc(rules, func(rule []segment) bool { return rule[0].name == "_etag" }) {
			excluded = append(excluded, etagPath)
		}
	}
	return policy.With("indexingMode", value.NewString(mode)).With("automatic", automatic).
		With("includedPaths", value.NewArray(included...)).With("excludedPaths", value.NewArray(excluded...)), nil
}

// parseIndexPaths returns one list of a policy, as it was sent and as segments.
func parseIndexPaths(policy value.Value, name string) (entries []value.Value, rules [][]segment, err error) {
	list := policy.Get(name)
	if !isAbsent(list) && list.Kind() != value.Array {
		return nil, nil, fault.BadRequest("The property '%s' of an indexingPolicy must be an array.", name)
	}
	for entry := range list.Items() {
		path := entry.Get("path")
		if path.Str() == "/" { // how the oldest clients write the root
			path = everyPath.Get("path")
		}
		rule, err := splitPath(path)
		if err != nil {
			return nil, nil, err
		}
		for i, s := range rule {
			if ends := s.wildcard && s.name != "[]"; ends != (i == len(rule)-1) {
				return nil, nil, fault.BadRequest("The indexing path %s must end in /? or /*, and hold neither before its end.",
					fault.Quote(path.Str()))
			}
		}
		entries, rules = append(entries, entry), append(rules, rule)
	}
	return entries, rules, nil
}
