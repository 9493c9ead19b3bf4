package result

// An Exploration is what a search of schedules found.
type Exploration struct {
	Schedules  int64 `json:"schedules"`
	Exhaustive bool  `json:"exhaustive"`
	// Bounds says in a clause what was searched.
	Bounds string `json:"bounds"`
	// Headline says in a clause what the counterexample shows.
	Headline       string `json:"headline,omitempty"`
	Counterexample []Step `json:"counterexample,omitempty"`
}

// A Step is one command of a schedule.
type Step struct {
	Client  string `json:"client"`
	Command string `json:"command"`
	Reply   string `json:"reply"`
}
