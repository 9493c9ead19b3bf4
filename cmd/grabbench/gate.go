package main

import (
	"fmt"
	"slices"

	"example.com/grabbench/bench/audit"
	"example.com/grabbench/bench/result"
	"example.com/grabbench/scenarios"
)

// gate turns runs into an exit status, with the first reason for it.
func gate(plans []plan, runs []result.Run) error {
	var unsure error
	for _, run := range runs {
		scenario := plans[slices.IndexFunc(plans, func(p plan) bool { return p.scenario.Name == run.Scenario })].scenario
		if err := failure(scenario, run); err != nil {
			return exit{exitFailed, err}
		}
		if unsure == nil {
			unsure = doubt(scenario, run)
		}
	}
	return unavailable(unsure)
}

func failure(scenario *scenarios.Scenario, run result.Run) error {
	for _, name := range run.Failures() {
		if slices.Contains(scenario.FailOn, name) || slices.Contains(scenario.FailOn, scenarios.AllChecks) {
			return fmt.Errorf("%s failed the %s check", run.Strategy, name)
		}
	}
	if len(run.Breaches) > 0 {
		return fmt.Errorf("%s broke a threshold: %s", run.Strategy, run.Breaches[0])
	}
	return nil
}

func doubt(scenario *scenarios.Scenario, run result.Run) error {
	if len(run.Doubts) > 0 {
		return fmt.Errorf("%s is inconclusive: %s", run.Strategy, run.Doubts[0])
	}
	for _, name := range scenario.FailOn {
		if check := run.Checks[name]; check.Status == audit.NotChecked {
			return fmt.Errorf("%s was asked for but not checked on %s: %s", name, run.Strategy, check.Detail)
		}
	}
	if (scenario.MaxP99 > 0 || scenario.MinRate > 0) && run.Speed == nil {
		return fmt.Errorf("%s has no timings to hold against the threshold", run.Strategy)
	}
	return nil
}
