package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// A chart is drawn in units of one step across and plotHeight up, and the browser stretches it to fit.
const plotHeight = 100

type chart struct {
	Title  string
	Series []series
	// Scale has the labels from top to bottom, and Ticks those from left to right.
	Scale, Ticks []string
	// Hints has the figures of each step, in words.
	Hints []string
	Lines bool
	Empty bool
}

type series struct {
	Name, Class string
	// Path is SVG's.
	Path   string
	values []float64
}

// barChart stacks counts.
func barChart(title string, labels []string, all ...series) chart {
	stacks := make([]float64, len(labels))
	for _, s := range all {
		for i, value := range s.values {
			stacks[i] += value
		}
	}
	c, top := newChart(title, labels, all, slices.Max(stacks), humanize.Commaf)
	clear(stacks)
	for n, s := range all {
		var path strings.Builder
		for i, value := range s.values {
			if value > 0 {
				height := max(value/top*plotHeight, 0.6) // one call among thousands still shows
				fmt.Fprintf(&path, "M%.2f %.1fh.72v%.1fh-.72z", float64(i)+0.14, plotHeight-stacks[i], -height)
				stacks[i] += height
			}
		}
		c.Series[n].Path = path.String()
	}
	return c
}

// lineChart draws milliseconds, with a gap for a step that has none.
func lineChart(title string, labels []string, all ...series) chart {
	var highest float64
	for _, s := range all {
		highest = max(highest, slices.Max(s.values))
	}
	c, top := newChart(title, labels, all, highest, duration)
	c.Lines = true
	for n, s := range all {
		var path strings.Builder
		for i, value := range s.values {
			x, y := float64(i)+0.5, plotHeight*(1-value/top)
			switch {
			case value == 0:
			case i == 0 || s.values[i-1] == 0:
				fmt.Fprintf(&path, "M%.2f %.1fh.3", x-0.15, y) // a dash, should it stay alone
			default:
				fmt.Fprintf(&path, "L%.2f %.1f", x, y)
			}
		}
		c.Series[n].Path = path.String()
	}
	return c
}

func newChart(title string, labels []string, all []series, highest float64, format func(float64) string) (c chart, top float64) {
	top = roundUp(highest)
	c = chart{
		Title: title, Series: all, Empty: highest == 0,
		Scale: []string{format(top), format(top / 2), "0"}, Ticks: []string{labels[0], labels[len(labels)/2], "now"},
	}
	for i, hint := range labels {
		hint += " UTC"
		for _, s := range all {
			if s.values[i] > 0 {
				hint += "\n" + s.Name + ": " + format(s.values[i])
			}
		}
		c.Hints = append(c.Hints, hint)
	}
	return c, top
}

// roundUp returns a round number whose half is whole.
func roundUp(value float64) float64 {
	unit := math.Pow10(int(math.Log10(max(value/4, 1))))
	return 2 * unit * max(1, math.Ceil(value/unit/2))
}
