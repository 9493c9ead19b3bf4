package scenarios

import (
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Body is the text of an HTTP request. In a file it may also be written as
// YAML fields or a list, which become JSON.
type Body string

var loneVariable = regexp.MustCompile(`^\$\{[^{}"]+\}$`)

// scalarAsJSON leaves a variable without quotes if the file does, so that it can
// be a number.
func scalarAsJSON(node *yaml.Node) (string, error) {
	switch plain := node.Style == 0; {
	case node.Tag == "!!null":
		return "null", nil
	case node.Tag == "!!bool":
		return strings.ToLower(node.Value), nil
	case plain && node.Value == "${shares}":
		return "[${shares}]", nil
	case plain && loneVariable.MatchString(node.Value), node.Tag != "!!str" && json.Valid([]byte(node.Value)):
		return node.Value, nil
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(node.Value)
	return strings.TrimSpace(quoted.String()), err
}

// asJSON keeps the order of fields and every digit of numbers.
func (s *shaper) asJSON(node *yaml.Node) (string, error) {
	defer func() { s.depth-- }()
	node, err := s.enter(node)
	if err != nil {
		return "", err
	}
	if node.Kind == yaml.ScalarNode {
		return scalarAsJSON(node)
	}
	var parts []string
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey {
			child = scalar(child, "!!str", child.Value)
			child.Style = yaml.DoubleQuotedStyle
		}
		part, err := s.asJSON(child)
		if err != nil {
			return "", err
		}
		if node.Kind == yaml.MappingNode && !isKey {
			parts[len(parts)-1] += ":" + part
		} else {
			parts = append(parts, part)
		}
	}
	if node.Kind == yaml.MappingNode {
		return "{" + strings.Join(parts, ",") + "}", nil
	}
	return "[" + strings.Join(parts, ",") + "]", nil
}
