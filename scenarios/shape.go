package scenarios

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// The limits on a file once its aliases are expanded.
const (
	maxDepth  = 32
	maxValues = 200_000
)

// A shaper checks a YAML tree against a Go type and returns a plain copy that
// decodes without surprises. Left to itself the YAML library would read 100.5 as
// the integer 100 and 010 as 8, and could not suggest a field's name.
type shaper struct {
	file          string
	depth, values int
	text          int
}

func (s *shaper) errorf(node *yaml.Node, format string, args ...any) error {
	return Place{file: s.file, line: node.Line}.Errorf(format, args...)
}

// enter accounts for one value. The caller must lower depth when it is done.
func (s *shaper) enter(node *yaml.Node) (*yaml.Node, error) {
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	s.depth, s.values, s.text = s.depth+1, s.values+1, s.text+len(target.Value)
	if s.depth > maxDepth {
		return nil, s.errorf(node, "nesting or aliases go past the depth limit of %d", maxDepth)
	}
	if s.values > maxValues || s.text > 16*MaxFileSize {
		return nil, s.errorf(node, "with its aliases expanded, the file is past the limit of %d values or 16 MiB", maxValues)
	}
	return target, nil
}

// shape returns node as a value of type want. name is for messages.
func (s *shaper) shape(node *yaml.Node, want reflect.Type, name string) (*yaml.Node, error) {
	defer func() { s.depth-- }()
	node, err := s.enter(node)
	if err != nil {
		return nil, err
	}
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	kind := want.Kind()
	switch {
	case node.Tag == "!!null" && (kind == reflect.Slice || kind == reflect.Map):
		return node, nil
	case node.Tag == "!!null" && name == "equals":
		return nil, s.errorf(node, "equals has no value; to match a nil reply, write is_nil: true")
	case node.Tag == "!!null":
		return nil, s.errorf(node, "%s has no value", name)
	case want == reflect.TypeFor[Body]() && node.Kind != yaml.ScalarNode:
		text, err := s.asJSON(node)
		return scalar(node, "!!str", text), err
	case want == reflect.TypeFor[Strategy]() && node.Kind == yaml.ScalarNode:
		return s.shapeMapping(collection(node, yaml.MappingNode, scalar(node, "!!str", "name"), node), want, name)
	case kind == reflect.Struct || kind == reflect.Map:
		return s.shapeMapping(node, want, name)
	case kind == reflect.Slice:
		return s.shapeList(node, want.Elem(), name)
	case node.Kind != yaml.ScalarNode:
		return nil, s.errorf(node, "%s must be a single value; text that starts with [ or { needs quotes", name)
	}
	return s.shapeScalar(node, want, name)
}

func scalar(at *yaml.Node, tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value, Line: at.Line, Style: at.Style & yaml.LiteralStyle}
}

func collection(at *yaml.Node, kind yaml.Kind, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: kind, Content: content, Line: at.Line}
}

// shapeList takes a lone value as a list of one.
func (s *shaper) shapeList(node *yaml.Node, want reflect.Type, name string) (*yaml.Node, error) {
	entries := node.Content
	if node.Kind != yaml.SequenceNode {
		entries = []*yaml.Node{node}
	}
	list := collection(node, yaml.SequenceNode)
	for _, entry := range entries {
		shaped, err := s.shape(entry, want, "an entry of "+name)
		if err != nil {
			return nil, err
		}
		list.Content = append(list.Content, shaped)
	}
	return list, nil
}

// shapeMapping takes a struct's fields in any letter case, with - or _.
func (s *shaper) shapeMapping(node *yaml.Node, want reflect.Type, name string) (*yaml.Node, error) {
	pairs, err := s.pairs(node, name)
	if err != nil {
		return nil, err
	}
	mapping, fields, seen := collection(node, yaml.MappingNode), fieldsOf(want), map[string]bool{}
	for _, pair := range pairs {
		key, valueType := pair.key.Value, reflect.Type(nil)
		if want.Kind() == reflect.Map {
			valueType = want.Elem()
		} else if key = strings.ReplaceAll(strings.ToLower(key), "-", "_"); fields[key] != nil {
			valueType = fields[key]
		} else {
			return nil, s.errorf(pair.key, "unknown field %q%s", pair.key.Value, Suggest(key, slices.Sorted(maps.Keys(fields))))
		}
		if seen[key] && pair.merged {
			continue
		} else if seen[key] {
			return nil, s.errorf(pair.key, "%s is given twice", key)
		}
		seen[key] = true
		value, err := s.shape(pair.value, valueType, key)
		if err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, scalar(pair.key, "!!str", key), value)
	}
	return mapping, nil
}

type pair struct {
	key, value *yaml.Node
	merged     bool
}

// pairs returns a mapping's own entries, and then those it merges in with <<.
func (s *shaper) pairs(node *yaml.Node, name string) ([]pair, error) {
	defer func() { s.depth-- }()
	node, err := s.enter(node)
	if err != nil {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, s.errorf(node, "%s must be a set of name: value fields", name)
	}
	s.values += len(node.Content)
	var own, merged []pair
	for entry := range slices.Chunk(node.Content, 2) {
		if entry[0].Tag != "!!merge" {
			own = append(own, pair{key: entry[0], value: entry[1]})
			continue
		}
		sources := entry[1:]
		if entry[1].Kind == yaml.SequenceNode {
			sources = entry[1].Content
		}
		for _, source := range sources {
			inherited, err := s.pairs(source, "what << merges")
			if err != nil {
				return nil, err
			}
			for _, p := range inherited {
				merged = append(merged, pair{p.key, p.value, true})
			}
		}
	}
	return append(own, merged...), nil
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if name := field.Tag.Get("yaml"); name != "" && name != "-" && !field.Anonymous {
				fields[name] = field.Type
			}
		}
	}
	return fields
}

func (s *shaper) shapeScalar(node *yaml.Node, want reflect.Type, name string) (*yaml.Node, error) {
	text := strings.ToLower(strings.TrimSpace(node.Value))
	var tag, expected string
	var err error
	switch kind := want.Kind(); {
	case want == reflect.TypeFor[string]() || want == reflect.TypeFor[Body]():
		return scalar(node, "!!str", node.Value), nil
	case kind == reflect.String: // one of a few fixed words
		tag = "!!str"
	case want == reflect.TypeFor[time.Duration]():
		tag, expected = "!!str", "a time with a unit, such as 500ms or 10s"
		_, err = time.ParseDuration(text)
	case kind == reflect.Bool:
		var truth *bool
		if err = scalar(node, "", text).Decode(&truth); truth == nil || err != nil {
			return nil, s.errorf(node, "%s must be true or false, not %q", name, node.Value)
		}
		tag, text = "!!bool", strconv.FormatBool(*truth)
	case kind == reflect.Float64:
		tag, expected = "!!float", "a number"
		var number float64
		if number, err = strconv.ParseFloat(text, 64); math.IsInf(number, 0) || math.IsNaN(number) {
			err = strconv.ErrRange
		}
		text = strconv.FormatFloat(number, 'e', -1, 64)
	case kind == reflect.Uint64:
		var number uint64
		tag, expected = "!!int", "a whole number that is not negative"
		number, err = strconv.ParseUint(text, 10, 64)
		text = fmt.Sprint(number)
	default:
		var number int64
		tag, expected = "!!int", "a whole number of up to 18 digits, with no commas"
		if name == "money" {
			expected = "whole cents, such as 10000 for 100.00"
		}
		number, err = strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		text = fmt.Sprint(number)
	}
	if err != nil {
		return nil, s.errorf(node, "%s must be %s, not %q", name, expected, node.Value)
	}
	return scalar(node, tag, text), nil
}
