package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/klauspost/cpuid/v2"

	"example.com/grabbench/bench/audit"
	"example.com/grabbench/scenarios"
)

// FileName is the name of a result in its folder.
const FileName = "result.json"

const maxFileSize = 256 << 20

// New returns a result with no runs, for a command that starts now.
func New(kind Kind, command string) *Result {
	return &Result{
		Format: Format, Started: time.Now().UTC().Truncate(time.Second), Kind: kind, Command: command,
		Machine: Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cpuid.CPU.BrandName, Cores: runtime.NumCPU(), Go: runtime.Version(), Threads: runtime.GOMAXPROCS(0)},
	}
}

// Write writes the result as JSON.
func Write(w io.Writer, result *Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// Read reads a result from its file, or from the folder that holds it.
func Read(path string) (*Result, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	text, err := scenarios.ReadText(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	var result Result
	err = json.Unmarshal(text, &result)
	if result.Format > Format {
		return nil, fmt.Errorf("%s has format %d, and this grabbench reads up to %d; upgrade it", path, result.Format, Format)
	}
	if err == nil {
		err = result.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a grabbench result: %w", path, err)
	}
	return &result, nil
}

func (r *Result) check() error {
	if r.Format < 1 || len(r.Runs) == 0 {
		return errors.New("it has no format or no runs")
	}
	for i, run := range r.Runs {
		if !slices.Contains([]audit.Verdict{audit.Pass, audit.Fail, audit.Inconclusive}, run.Verdict) {
			return fmt.Errorf("run %d has no verdict", i+1)
		}
	}
	return nil
}
