package bench

import "time"

// A Stage is one stretch of an open-loop run.
type Stage struct {
	// Rate is the attempts a second at the end of the stage.
	Rate float64 `yaml:"rate" json:"rate" jsonschema:"required,minimum=0"`
	// Duration is how long the stage lasts.
	Duration time.Duration `yaml:"duration" json:"duration_ns" jsonschema:"required"`
	// Ramp moves evenly from the rate before, or from 0. Without it the rate
	// jumps at once, as for a spike or a hold.
	Ramp bool `yaml:"ramp" json:"ramp,omitempty"`
}

// Arrivals is how attempts are spaced.
type Arrivals string

// The ways to space attempts.
const (
	Even    Arrivals = "even"
	Poisson Arrivals = "poisson"
)
