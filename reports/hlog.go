package reports

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/HdrHistogram/hdrhistogram-go"

	"example.com/grabbench/bench/result"
)

// writeHistogramLog writes an interval for each run and outcome, in nanoseconds.
// The runs are laid end to end in time.
func writeHistogramLog(w io.Writer, r *result.Result) error {
	log := hdrhistogram.NewHistogramLogWriter(w)
	err := errors.Join(log.OutputLogFormatVersion(), log.OutputStartTime(r.Started.UnixMilli()),
		log.OutputBaseTime(r.Started.UnixMilli()), log.OutputLegend())
	var beganMs float64
	for _, run := range r.Runs {
		speed, _ := orZero(run.Speed)
		for _, outcome := range slices.Sorted(maps.Keys(speed.Histograms)) {
			parts := []string{run.Scenario, run.Variant, run.Strategy, outcome.String()}
			if run.Variant == "" {
				parts = slices.Delete(parts, 1, 2)
			}
			tag := strings.Join(each(parts, token), "/")
			// The stored encoding is the log's own, and compressing it again would be
			// most of the cost of the reports. The decoder passes over line breaks.
			encoded := strings.Join(strings.Fields(string(speed.Histograms[outcome])), "")
			histogram, damaged := hdrhistogram.DecodePacked([]byte(encoded))
			if damaged != nil {
				err = errors.Join(err, log.OutputComment(" the histogram of "+tag+" is damaged"))
				continue
			}
			_, failed := fmt.Fprintf(w, "Tag=%s,%.3f,%.3f,%.3f,%s\n", tag, beganMs/1000, speed.ElapsedMs/1000, float64(histogram.Max())/1e6, encoded)
			err = errors.Join(err, failed)
		}
		beganMs += speed.ElapsedMs
	}
	return err
}

// token makes a name one word of a tag or a benchmark's name, by percent-encoding.
func token(name string) string {
	return spellOut(name, "-_.=+", func(r rune) string {
		return strings.Join(each([]byte(string(r)), func(b byte) string { return fmt.Sprintf("%%%02X", b) }), "")
	})
}
