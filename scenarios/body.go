package scenarios

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Body is the text of an HTTP request. In a file it may also be written as
// YAML fields or a list, which become JSON.
type Body string

// asJSON keeps the order of fields and every digit of numbers.
func (s *shaper) asJSON(node *yaml.Node) (string, error) {
	defer func() { s.depth-- }()
	node, err := s.enter(node)
	if err != nil {
		return "", err
	}
	if node.Kind == yaml.ScalarNode {
		if node.Tag != "!!str" && json.Valid([]byte(node.Value)) {
			return node.Value, nil
		}
		quoted, err := json.Marshal(node.Value)
		return string(quoted), err
	}
	var parts []string
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey {
			child = scalar(child, "!!str", child.Value)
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
