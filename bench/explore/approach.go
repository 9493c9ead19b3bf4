package explore

import (
	"errors"
	"time"
)

const (
	firstQuiet = 50 * time.Millisecond
	lastQuiet  = 9 * firstQuiet
)

// An approach is what a search takes for granted. It begins with the most, and
// the search starts again with less whenever a performance says otherwise.
type approach struct {
	// prunes takes each client to depend on nothing but its own replies.
	prunes bool
	// declared takes scripts to touch only the keys that they name, as Redis asks.
	declared bool
	// starts makes it a choice when each request begins.
	starts bool
	// varies lets arguments, replies and amounts differ from play to play.
	varies bool
	// wavered says that a service has once failed to repeat itself.
	wavered bool
	timing  pace
}

// weaken gives up what err has disproved, and reports whether it is worth
// searching again.
func (a *approach) weaken(err error, service bool) bool {
	before := *a
	_, unrepeated := errors.AsType[unrepeatedError](err)
	switch guessing := a.timing.quiet > 0; {
	case errors.Is(err, errVaries):
		a.prunes, a.varies = false, true
	case errors.Is(err, errEntangled) && a.declared:
		a.declared = false
	case errors.Is(err, errEntangled):
		a.prunes, a.starts = false, true
	case errors.Is(err, errSilent):
		a.prunes, a.starts, a.timing.quiet = false, true, firstQuiet
	case errors.Is(err, errStray) && !a.timing.linger:
		a.prunes, a.starts, a.timing = false, true, pace{max(a.timing.quiet, firstQuiet), true}
	case unrepeated && guessing:
		a.timing.quiet = min(3*a.timing.quiet, lastQuiet)
	case unrepeated && service:
		a.wavered = true // a background job's command may have been taken for a request's
	}
	a.declared = a.declared && a.prunes
	return *a != before
}

// caveats are the reasons why a search under the approach is never exhaustive.
func (a approach) caveats() (all []string) {
	if a.varies {
		all = append(all, "values differed from one play of a schedule to the next")
	}
	if a.wavered {
		all = append(all, "it once did not repeat itself")
	}
	if a.timing.quiet > 0 {
		all = append(all, "silence was taken to mean that a request had nothing more to send")
	}
	return all
}
