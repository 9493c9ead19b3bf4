package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/grabbench/reports"
)

// showProgress shows how far a job is until the returned function is called: as
// a bar on a terminal, and as a line now and then in a log. It polls, because
// drawing on every attempt would be the slowest part of a run.
func showProgress(w io.Writer, label string, total int64, done func() int64) (stop func()) {
	interval, clear := 5*time.Second, func() {}
	draw := func() { say(w, "%s: %d of %d", label, done(), total) }
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(reports.Plain(label)),
			progressbar.OptionSetWidth(25), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetRenderBlankState(true))
		interval, draw, clear = 100*time.Millisecond, func() { _ = bar.Set64(done()) }, func() { _ = bar.Clear() }
	}
	var drawing sync.WaitGroup
	stopped := make(chan struct{})
	drawing.Go(func() {
		defer clear()
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				draw()
			case <-stopped:
				return
			}
		}
	})
	return func() { close(stopped); drawing.Wait() }
}
