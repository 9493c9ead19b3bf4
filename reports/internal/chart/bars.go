package chart

import "github.com/go-analyze/charts/chartdraw"

// Bars is a chart of one figure for each of several things, from the top down.
// Its subtitle is the label of X, which must not be Log.
type Bars struct {
	Title string
	X     Axis
	Bars  []Bar
}

// A Bar has a whisker from Low to High if they differ.
type Bar struct {
	Name, Label      string
	Value, Low, High float64
	Color            Color
	// Faint marks a figure that does not count.
	Faint bool
}

const (
	barsWidth = 760
	barRow    = 26
	nameRoom  = 170
	labelRoom = 330
)

// Caption returns the title and what is measured.
func (b Bars) Caption() string { return b.Title + ": " + b.X.Label }

// SVG draws the chart.
func (b Bars) SVG() ([]byte, error) {
	rows := len(b.Bars)
	c := frame(b.Title, b.X.Label, barsWidth, headHeight+rows*barRow+2*margin+10)
	var ends []float64
	var longestName, longestLabel int
	for i, bar := range b.Bars {
		y := float64(rows-i) - 0.5
		segment := func(from, to float64, style chartdraw.Style) {
			from, to = b.X.place(max(from, 0)), b.X.place(max(to, 0))
			c.Series = append(c.Series, chartdraw.ContinuousSeries{Style: style, XValues: []float64{from, to}, YValues: []float64{y, y}})
			ends = append(ends, to)
		}
		color := bar.Color
		if bar.Faint {
			color = color.WithAlpha(90)
		}
		segment(0, bar.Value, stroke(color, barRow-9))
		if bar.Low < bar.High {
			segment(bar.Low, bar.High, stroke(Ink, 1.5))
		}
		longestName, longestLabel = max(longestName, len(bar.Name)), max(longestLabel, len(bar.Label))
	}
	c.Background.Padding.Left += min(longestName*letterWidth, nameRoom) + 10
	c.Background.Padding.Right += min(longestLabel*letterWidth, labelRoom)
	c.YAxis.Range = &chartdraw.ContinuousRange{Max: float64(rows)}
	c.YAxisSecondary = chartdraw.HideYAxis()
	c.XAxis = chartdraw.XAxis{Style: axisStyle(muted), Ticks: b.X.snugTicks(ends, 7), GridMajorStyle: stroke(rule, 1), GridMinorStyle: stroke(rule, 1)}
	c.Elements = append(c.Elements, b.words)
	return render(c, b.Caption())
}

// words writes each bar's name on the left of the plot and its label on the right.
func (b Bars) words(r chartdraw.Renderer, plot chartdraw.Box, _ chartdraw.Style) {
	for i, bar := range b.Bars {
		y := plot.Top + plot.Height()*(2*i+1)/(2*len(b.Bars)) + 4
		chartdraw.Draw.Text(r, clip(bar.Name, nameRoom), margin, y, font(labelFont, Ink))
		chartdraw.Draw.Text(r, clip(bar.Label, labelRoom), plot.Right+14, y, font(labelFont, bar.Color))
	}
}
