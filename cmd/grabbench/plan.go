package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/round"
	"example.com/grabbench/bench/target"
	"example.com/grabbench/scenarios"
	"example.com/grabbench/strategies"
	"example.com/grabbench/strategies/defined"
)

// A plan is a valid scenario and the strategies chosen for it.
type plan struct {
	scenario *scenarios.Scenario
	entrants []bench.Entrant
}

// planner holds the flags of a command that plays scenarios.
type planner struct {
	overrides     overrides
	strategies    []string
	redis         redisFlags
	out           outFlag
	allowExisting bool
}

func newPlanner(cmd *cobra.Command) *planner {
	p := &planner{overrides: overrides{}}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVar(&p.strategies, "strategy", nil, "the `names` of the strategies to judge (default: the scenario's)")
	complete(cmd, "strategy", slices.Compact(slices.Sorted(slices.Values(append(builtInNames(bench.Stock), builtInNames(bench.Packet)...)))))
	p.redis.declare(cmd)
	cmd.Flags().BoolVar(&p.allowExisting, "allow-existing-keys", false, "run a file's own strategies on a Redis that holds keys they could overwrite")
	p.out.declare(cmd)
	p.overrides.saleFlags(cmd)
	cmd.ValidArgsFunction = cobra.FixedCompletions(scenarios.BuiltIns, cobra.ShellCompDirectiveDefault)
	return p
}

// plans reads and checks everything that the command was given. It starts nothing.
func (p *planner) plans(cmd *cobra.Command, args []string) (plans []plan, err error) {
	if err := p.redis.validate(); err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("strategy") && len(p.strategies) == 0 {
		return nil, errors.New("--strategy needs at least one name")
	}
	if len(args) == 0 {
		args = scenarios.BuiltIns[:1]
	}
	for _, arg := range args {
		scenario, err := scenarios.Load(arg)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(plans, func(earlier plan) bool { return earlier.scenario.Name == scenario.Name }) {
			return nil, fmt.Errorf("two scenarios are named %q", scenario.Name)
		}
		if err := p.overrides.apply(cmd.Flags(), scenario); err != nil {
			return nil, err
		}
		entrants, err := p.entrants(scenario)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan{scenario, entrants})
	}
	return plans, nil
}

func builtInNames(kind bench.Kind) (names []string) {
	for _, strategy := range strategies.All(kind) {
		names = append(names, strategy.Name)
	}
	return names
}

// entrants returns the strategies that --strategy names, or else the file's, or
// else every built-in.
func (p *planner) entrants(scenario *scenarios.Scenario) (entrants []bench.Entrant, err error) {
	var listed []string
	for i, entry := range scenario.Strategies {
		place := scenario.Place.Field("strategies").Index(i)
		if entry.IsBuiltIn() {
			entry.Name = strings.ToLower(entry.Name)
		}
		switch known := builtInNames(scenario.Kind); {
		case strings.TrimSpace(entry.Name) == "":
			return nil, place.Errorf("a strategy needs a name")
		case slices.Contains(listed, entry.Name):
			return nil, place.Errorf("two strategies are named %q", entry.Name)
		case entry.IsBuiltIn() && !slices.Contains(known, entry.Name):
			return nil, place.Errorf("%w", unknownStrategy(scenario.Kind, entry.Name, known))
		}
		listed = append(listed, entry.Name)
	}
	chosen := p.strategies
	if len(chosen) == 0 {
		chosen = listed
	}
	if len(chosen) == 0 {
		for _, builtIn := range strategies.Lineup(scenario.Kind, strategies.Conditions{
			Expiry: scenario.Expiry != nil, Faults: len(scenario.Faults) > 0,
			Replicas: p.redis.layout() != target.Single, Cluster: p.redis.layout() == target.Cluster,
		}) {
			chosen = append(chosen, builtIn.Name)
		}
	}
	for _, name := range chosen {
		entrant, err := p.entrant(scenario, listed, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(entrants, func(e bench.Entrant) bool { return e.Name == entrant.Name }) {
			entrants = append(entrants, entrant)
		}
	}
	return entrants, nil
}

func (p *planner) entrant(scenario *scenarios.Scenario, listed []string, name string) (bench.Entrant, error) {
	if i := slices.Index(listed, name); i >= 0 && !scenario.Strategies[i].IsBuiltIn() {
		return defined.Compile(scenario, i, defined.Options{SharedRedis: p.redis.isURL(), Database: p.redis.database(), LogDir: p.out.path})
	}
	builtIn, found := strategies.Find(scenario.Kind, strings.ToLower(name))
	if !found {
		known := slices.Compact(slices.Sorted(slices.Values(append(listed, builtInNames(scenario.Kind)...))))
		return bench.Entrant{}, unknownStrategy(scenario.Kind, name, known)
	}
	sample := &bench.Item{Stock: scenario.Stock, Limit: scenario.Limit, Money: scenario.Money}
	return bench.Entrant{Name: builtIn.Name, Strategy: builtIn}, builtIn.Fits(sample, scenario.Items)
}

func unknownStrategy(kind bench.Kind, name string, known []string) error {
	return fmt.Errorf("there is no %s strategy %q%s", kind, name, scenarios.Suggest(name, known))
}

// start gets a Redis with room for the plans, or returns nil if they need none.
func (p *planner) start(cmd *cobra.Command, plans []plan) (*target.Target, error) {
	connections, needed, ownKeys := 0, false, false
	for _, plan := range plans {
		connections = max(connections, round.Connections(plan.scenario.Workload))
		for _, entrant := range plan.entrants {
			needed, ownKeys = needed || !entrant.NoRedis, ownKeys || entrant.OwnKeys
		}
	}
	connections += round.ExtraConnections
	if !needed {
		return nil, unavailable(target.CheckFileLimit(connections))
	}
	server, err := p.redis.start(cmd)
	if err != nil {
		return nil, err
	}
	err = unavailable(server.CheckRoom(cmd.Context(), connections))
	if err == nil && ownKeys && !server.Disposable() && !p.allowExisting {
		err = refuseKeys(cmd.Context(), server)
	}
	if err != nil {
		_ = server.Close()
		return nil, err
	}
	return server, nil
}

func refuseKeys(ctx context.Context, server *target.Target) error {
	client := server.NewClient(target.ClientConfig{})
	defer func() { _ = client.Close() }()
	const cure = "A strategy from a file names its own keys and could overwrite others. " +
		"Use an empty database, or drop --redis for a disposable Redis, or pass --allow-existing-keys"
	switch keys, err := client.DBSize(ctx).Result(); {
	case err != nil:
		return unavailable(fmt.Errorf("cannot tell whether the database at %s is empty (%w). %s", server.Server.Address, err, cure))
	case keys > 0:
		return fmt.Errorf("the database at %s is not empty (keys: %d). %s", server.Server.Address, keys, cure)
	}
	return nil
}
