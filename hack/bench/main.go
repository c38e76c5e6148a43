// Bench measures the gateway's own CPU time per request, beside blind proxies in the
// same run. Each runs alone on one core; this program, on another, is both its load and its upstream.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/grantway/grantway/hack/rig"
)

var (
	gatewayBinary = flag.String("gateway", "bin/grantway", "the CLI to measure")
	vmcpBinary    = flag.String("vmcp", "", "ToolHive's vmcp, to measure beside it")
	core          = flag.String("core", "0", "the core for what is measured; run this program on another")
	duration      = flag.Duration("duration", time.Second, "the length of one run")
	runs          = flag.Int("runs", 5, "runs of each case, of which the median counts")
	only          = flag.String("only", "", "a regular expression that picks cases by \"workload/path\"")
	chart         = flag.String("chart", "", "an SVG file to draw the small call's figures in")
	proxyFor      = flag.String("proxy-for", "", "be a blind proxy for this upstream; the arguments are an address and a path's name")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if *proxyFor != "" {
		log.Fatal(serveBlindProxy(flag.Arg(0), flag.Arg(1), *proxyFor))
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	picked, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	var around surroundings
	defer around.close()
	if err := around.open(); err != nil {
		return err
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "workload\tpath\treq/s\tp50 µs\tp99 µs\tCPU µs\tratio\ttarget\tRSS MiB")
	for _, workload := range workloads() {
		workload = slices.DeleteFunc(workload, func(c benchCase) bool {
			return !picked.MatchString(c.workload+"/"+c.path) || c.path == viaVMCP && *vmcpBinary == ""
		})
		if err := measure(&around, workload, table); err != nil {
			return err
		}
	}
	return nil
}

// measure has a workload's paths take turns, so that a machine whose speed drifts favours none.
func measure(around *surroundings, workload []benchCase, table io.Writer) error {
	var subjects []*subject
	for _, c := range workload {
		fmt.Fprintln(os.Stderr, c.workload, "through", c.path)
		s, err := around.start(c)
		if err == nil && s.process != nil {
			defer s.process.Stop()
			_, err = s.measure(*duration / 2) // warming up
		}
		if err != nil {
			return fmt.Errorf("%s through %s: %w", c.workload, c.path, err)
		}
		subjects = append(subjects, s)
	}
	for range *runs {
		for _, s := range subjects {
			m, err := s.measure(*duration)
			if err != nil {
				return fmt.Errorf("%s through %s: %w", s.workload, s.path, err)
			}
			s.runs = append(s.runs, m)
		}
	}
	for _, s := range subjects {
		m := s.median()
		ratio, target := compare(s, subjects[0])
		fmt.Fprintf(table, "%s\t%s\t%.0f\t%d\t%d\t%.1f\t%s\t%s\t%.0f\n",
			s.workload, s.path, m.Rate, m.P50.Microseconds(), m.P99.Microseconds(), m.CPUMicros, ratio, target, m.ResidentMiB)
	}
	if *chart != "" && len(subjects) > 0 && subjects[0].workload == smallCall {
		return writeChart(*chart, subjects)
	}
	return nil
}

func (s *subject) median() rig.Measurement {
	slices.SortFunc(s.runs, func(a, b rig.Measurement) int {
		return cmp.Or(cmp.Compare(a.CPUMicros, b.CPUMicros), cmp.Compare(a.Rate, b.Rate))
	})
	return s.runs[len(s.runs)/2]
}

// compare sets a subject against its target, and against the first of its workload if that is a yardstick.
func compare(s, first *subject) (ratio, target string) {
	verdict := func(met bool, goal any) string {
		return fmt.Sprint(goal, map[bool]string{true: " met", false: " missed"}[met])
	}
	m, yardstick := s.median(), first.median()
	switch cpu := m.CPUMicros / yardstick.CPUMicros; {
	case s.maxMedian > 0:
		return "", verdict(m.P50 < s.maxMedian, s.maxMedian)
	case s == first || !first.yardstick:
		return "", ""
	case s.charged:
		return fmt.Sprintf("%.2fx rate", m.Rate/yardstick.Rate), verdict(m.Rate >= 3*yardstick.Rate, "3x")
	case s.maxRatio > 0:
		return fmt.Sprintf("%.2fx CPU", cpu), verdict(cpu <= s.maxRatio, fmt.Sprint(s.maxRatio, "x"))
	default:
		return fmt.Sprintf("%.2fx CPU", cpu), ""
	}
}
