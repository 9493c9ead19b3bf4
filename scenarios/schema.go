package scenarios

import _ "embed"

// Schema is the JSON Schema of scenario files. A test makes it from this
// package's types and their comments: go test ./scenarios -update.
//
//go:embed scenario.schema.json
var Schema []byte
