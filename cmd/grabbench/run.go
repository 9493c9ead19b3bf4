package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/result"
	"example.com/grabbench/bench/round"
	"example.com/grabbench/bench/target"
	"example.com/grabbench/reports"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [SCENARIO or FILE]...",
		Short: "Run strategies under load and audit each",
		Long:  "Run strategies under load and audit each. The default scenario is flash-sale.\nA flag overrides the scenario's field of the same name.",
		Example: `  grabbench run --strategy lua
  grabbench run red-packet --users 100000 --fail-on none
  grabbench run coupon.yaml --dry-run`,
	}
	planner := newPlanner(cmd)
	planner.overrides.loadFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "play only the tiny sale, and print its calls, replies and matched rules")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plans, err := planner.plans(cmd, args)
		if err != nil {
			return err
		}
		defer planner.out.close()
		if err := planner.out.open(); err != nil {
			return err
		}
		server, err := planner.start(cmd, plans)
		if err != nil {
			return err
		}
		defer stopRedis(cmd, server)

		tuneRuntime(server, plans)
		r := result.New(result.KindRun, commandLine(cmd, args))
		if server != nil {
			r.Server = &server.Server
		}
		r.Runs = play(cmd.Context(), cmd.ErrOrStderr(), server, plans, *dryRun)
		if *dryRun {
			_ = reports.DryRun(cmd.OutOrStdout(), r.Runs) // a closed pipe changes no verdict
		} else if err := planner.out.publish(cmd, r); err != nil {
			return err
		}
		return gate(plans, r.Runs)
	}
	return cmd
}

// play interleaves the rounds, so that a noisy moment does not fall on one
// strategy alone. Once ctx ends or Redis is lost, the rest come back unplayed.
func play(ctx context.Context, log io.Writer, server *target.Target, plans []plan, dryRun bool) (runs []result.Run) {
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	for _, plan := range plans {
		var players []*round.Player
		for _, entrant := range plan.entrants {
			players = append(players, &round.Player{
				Scenario: plan.scenario, Entrant: entrant, Redis: server, Lost: lose,
				Warn: func(message string) { say(log, "warning: %s", message) },
				Follow: func(runner *bench.Runner) func() {
					return showProgress(log, entrant.Name, int64(plan.scenario.Attempts()), func() int64 {
						finished, _ := runner.Progress()
						return finished
					})
				},
			})
		}
		if dryRun {
			for _, player := range players {
				runs = append(runs, player.TinySale(ctx))
			}
			continue
		}
		for range plan.scenario.Repeat {
			for _, player := range players {
				run := player.Play(ctx)
				runs = append(runs, run)
				if run.Attempts > 0 {
					say(log, "%s", outcomeLine(run, plan.scenario.Repeat))
				}
			}
		}
	}
	return runs
}

func outcomeLine(run result.Run, rounds int) string {
	line := run.Scenario + ", " + run.Strategy
	if rounds > 1 {
		line += fmt.Sprintf(", round %d of %d", run.Round, rounds)
	}
	line += fmt.Sprintf(": %s, %d attempts", run.Verdict, run.Attempts)
	if run.Speed != nil {
		line += fmt.Sprintf(" in %.2f s", run.ElapsedMs/1000)
	}
	return line
}
