package reports

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"example.com/grabbench/bench/result"
)

// Save writes the result and every report into a folder that exists.
func Save(dir string, r *result.Result) error {
	for _, format := range []struct {
		name  string
		write func(io.Writer, *result.Result) error
	}{
		{result.FileName, result.Write},
		{"report.md", Markdown},
		{"report.csv", CSV},
	} {
		var content bytes.Buffer
		if err := format.write(&content, r); err != nil {
			return err
		}
		if err := replace(filepath.Join(dir, format.name), content.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// replace renames a whole file into place, so that a full disk cannot leave half
// of one where a whole one was.
func replace(path string, content []byte) error {
	draft := path + ".part"
	if err := os.WriteFile(draft, content, 0o666); err != nil {
		_ = os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}
