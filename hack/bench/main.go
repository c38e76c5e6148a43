// Bench measures the gateway's own CPU time per request, beside blind proxies in the
// same run. Each runs alone on one core; this program, on another, is both its load and its upstream.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

var (
	gatewayBinary = flag.String("gateway", "bin/grantway", "the CLI to measure")
	core          = flag.String("core", "0", "the core for what is measured; run this program on another")
	duration      = flag.Duration("duration", 2*time.Second, "the length of one run")
	runs          = flag.Int("runs", 3, "runs of each case, of which the median counts")
	only          = flag.String("only", "", "a regular expression that picks cases by \"workload/path\"")
	proxyFor      = flag.String("proxy-for", "", "be the blind Go proxy for this upstream, at the address in the first argument")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if *proxyFor != "" {
		log.Fatal(serveBlindProxy(flag.Arg(0), *proxyFor))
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
	dir, err := os.MkdirTemp("", "grantway-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	upstream, err := startUpstream()
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "workload\tpath\treq/s\tp50 µs\tp99 µs\tCPU µs\tratio\ttarget\tRSS MiB")
	var db databases
	defer db.stop()
	yardsticks := map[string]measurement{}
	for i, c := range cases() {
		if !picked.MatchString(c.workload + "/" + c.path) {
			continue
		}
		fmt.Fprintln(os.Stderr, c.workload, "through", c.path)
		m, err := measureCase(c, filepath.Join(dir, fmt.Sprint(i)), upstream, db.urlFor(c))
		if err != nil {
			return fmt.Errorf("%s through %s: %w", c.workload, c.path, err)
		}
		if _, known := yardsticks[c.workload]; !known && (c.path == viaNginx || c.path == viaCommits || c.path == viaUnlimited) {
			yardsticks[c.workload] = m
		}
		ratio, target := compare(c, m, yardsticks[c.workload])
		fmt.Fprintf(table, "%s\t%s\t%.0f\t%d\t%d\t%.1f\t%s\t%s\t%.0f\n",
			c.workload, c.path, m.rate, m.p50.Microseconds(), m.p99.Microseconds(), m.cpuMicros, ratio, target, m.residentMiB)
	}
	return nil
}

// compare sets a measurement against its workload's yardstick, which may be zero, and its target.
func compare(c benchCase, m, yardstick measurement) (ratio, target string) {
	verdict := func(met bool, goal any) string {
		return fmt.Sprint(goal, map[bool]string{true: " met", false: " missed"}[met])
	}
	switch cpu := m.cpuMicros / yardstick.cpuMicros; {
	case c.maxMedian > 0:
		return "", verdict(m.p50 < c.maxMedian, c.maxMedian)
	case yardstick.rate == 0 || m == yardstick:
		return "", ""
	case c.charged:
		return fmt.Sprintf("%.2fx rate", m.rate/yardstick.rate), verdict(m.rate >= 3*yardstick.rate, "3x")
	case c.maxRatio > 0:
		return fmt.Sprintf("%.2fx CPU", cpu), verdict(cpu <= c.maxRatio, fmt.Sprint(c.maxRatio, "x"))
	default:
		return fmt.Sprintf("%.2fx CPU", cpu), ""
	}
}

func measureCase(c benchCase, dir, upstream, database string) (measurement, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return measurement{}, err
	}
	if c.path == viaCommits {
		return measureCommits(dir, database)
	}
	subject, err := startSubject(c, dir, upstream, database)
	if err != nil {
		return measurement{}, err
	}
	defer subject.stop()

	var all []measurement
	for run := range *runs + 1 {
		length := *duration
		if run == 0 {
			length /= 4 // warming up
		}
		m, err := measure(subject, c, length)
		if err != nil {
			return m, errors.Join(err, errors.New(strings.TrimSpace(subject.output())))
		}
		all = append(all, m)
	}
	all = all[1:]
	slices.SortFunc(all, func(a, b measurement) int { return int(1000 * (a.cpuMicros - b.cpuMicros)) })
	return all[len(all)/2], nil
}
