package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"example.com/grabbench/bench/split"
)

const (
	maxFairnessStock = 100_000
	maxTrials        = 1_000_000
	// The shares that one rule draws in all decide how long it takes.
	defaultDraws = 10_000_000
	maxDraws     = 100_000_000
)

func fairnessCommand() *cobra.Command {
	var (
		rule         split.Rule
		money, stock int64
		trials       int
		seed         uint64
	)
	cmd := &cobra.Command{
		Use:   "fairness",
		Short: "Show whether coming early to a red packet pays, under each split rule",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules := split.Rules
			if cmd.Flags().Changed("split") {
				rules = []split.Rule{rule}
			}
			if err := cmp.Or(flagChoice("split", rules[0], split.Rules), flagRange("stock", stock, 1, maxFairnessStock)); err != nil {
				return err
			}
			if err := split.Check(money, stock); err != nil {
				return fmt.Errorf("--money is wrong: %w", err)
			}
			if !cmd.Flags().Changed("trials") {
				trials = min(trials, defaultDraws/int(stock))
			}
			if err := flagRange("trials", trials, split.MinTrials, min(maxTrials, maxDraws/int(stock))); err != nil {
				return err
			}

			out := cmd.OutOrStdout()
			say(out, "cents: %s   shares: %s   trials: %s   seed: %d", humanize.Comma(money), humanize.Comma(stock), humanize.Comma(int64(trials)), seed)
			for _, rule := range rules {
				f, err := rule.Fairness(cmd.Context(), rand.New(rand.NewPCG(seed, 0)), money, stock, trials)
				if err != nil { // the input has been checked
					return unavailable(errors.New("interrupted"))
				}
				if _, err := fmt.Fprintf(out, "\n%s\n%s\n%s\n", rule, fairnessTable(f), fairnessSentence(f)); err != nil {
					return unavailable(err)
				}
			}
			return nil
		},
	}
	f := cmd.Flags()
	f.StringVar((*string)(&rule), "split", "", "show only this `rule`: double-mean, cuts or equal")
	f.Int64Var(&money, "money", 10_000, "the packet's total, in `cents`")
	f.Int64Var(&stock, "stock", 10, "the packet's shares, at most 100,000")
	f.IntVar(&trials, "trials", 100_000, "packets to split; the default is lower past 100 shares")
	f.Uint64Var(&seed, "seed", 1, "the seed of all randomness")
	complete(cmd, "split", split.Rules)
	return cmd
}

func fairnessTable(f split.Fairness) string {
	w := table.NewWriter()
	w.AppendHeader(table.Row{"position", "mean (cents)", "spread (cents)", "chance of luckiest"})
	for _, p := range f.Positions {
		position := fmt.Sprint(p.First)
		if p.Last > p.First {
			position = fmt.Sprintf("%d-%d", p.First, p.Last)
		}
		w.AppendRow(table.Row{position, centsFigure(p.Mean), centsFigure(p.Spread), chanceFigure(p.Luckiest)})
	}
	style := table.StyleDefault
	style.Options = table.Options{SeparateHeader: true}
	style.Format.Header = text.FormatDefault
	style.Format.HeaderAlign, style.Format.RowAlign = text.AlignRight, text.AlignRight
	w.SetStyle(style)
	w.SuppressTrailingSpaces()
	return w.Render()
}

func centsFigure(cents float64) string { return humanize.FormatFloat("#,###.##", cents) }

// chanceFigure keeps three significant digits.
func chanceFigure(chance float64) string {
	if chance == 0 {
		return "0%"
	}
	return fmt.Sprintf("%.*f%%", max(0, -int(math.Floor(math.Log10(chance)))), 100*chance)
}

// fairnessSentence names only differences that are beyond sampling noise.
func fairnessSentence(f split.Fairness) string {
	if len(f.Positions) == 1 {
		return "With one share, nobody comes early or late."
	}
	verdict := map[split.Lead]string{
		split.Early:   "Coming early pays",
		split.Late:    "Coming late pays",
		split.Neither: "Coming early does not pay, as far as these trials can tell",
	}[f.Mean]

	var differences []string
	differ := func(lead split.Lead, what, more, less string, figure func(float64) string, early, late float64) {
		if lead != split.Neither {
			word := map[split.Lead]string{split.Early: more, split.Late: less}[lead]
			differences = append(differences, fmt.Sprintf("a %s %s (%s against %s)", word, what, figure(early), figure(late)))
		}
	}
	differ(f.Mean, "mean", "higher", "lower", centsFigure, f.Early.Mean, f.Late.Mean)
	differ(f.Spread, "spread", "wider", "narrower", centsFigure, f.Early.Spread, f.Late.Spread)
	differ(f.Luckiest, "chance of the luckiest share", "better", "worse", chanceFigure, f.Early.Luckiest, f.Late.Luckiest)

	sentence := verdict + ": the early and late halves differ by no more than sampling noise."
	if len(differences) > 0 {
		link := ": "
		if f.Mean == split.Neither {
			link = ", but "
		}
		sentence = verdict + link + "compared with the late half, the early half has " + strings.Join(differences, " and ") + "."
	}
	lines := strings.Split(text.WrapSoft(sentence, 98), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}
