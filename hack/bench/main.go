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
	fmt.Fprintln(table, "workload\tpath\treq/s\tp50 µs\tp99 µs\tCPU µs\tx nginx\ttarget\tRSS MiB")
	baseline := map[string]float64{}
	for i, c := range cases() {
		if !picked.MatchString(c.workload + "/" + c.path) {
			continue
		}
		fmt.Fprintln(os.Stderr, c.workload, "through", c.path)
		m, err := measureCase(c, filepath.Join(dir, fmt.Sprint(i)), upstream)
		if err != nil {
			return fmt.Errorf("%s through %s: %w", c.workload, c.path, err)
		}
		if c.path == viaNginx {
			baseline[c.workload] = m.cpuMicros
		}
		ratio, target := "", ""
		if nginx := baseline[c.workload]; nginx > 0 {
			ratio = fmt.Sprintf("%.2f", m.cpuMicros/nginx)
			if c.maxRatio > 0 {
				target = verdict(m.cpuMicros/nginx <= c.maxRatio, fmt.Sprint(c.maxRatio, "x"))
			}
		}
		if c.maxMedian > 0 {
			target = verdict(m.p50 < c.maxMedian, c.maxMedian.String())
		}
		fmt.Fprintf(table, "%s\t%s\t%.0f\t%d\t%d\t%.1f\t%s\t%s\t%.0f\n",
			c.workload, c.path, m.rate, m.p50.Microseconds(), m.p99.Microseconds(), m.cpuMicros, ratio, target, m.residentMiB)
	}
	return nil
}

func verdict(met bool, target string) string {
	if met {
		return target + " met"
	}
	return target + " missed"
}

func measureCase(c benchCase, dir, upstream string) (measurement, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return measurement{}, err
	}
	subject, err := startSubject(c, dir, upstream)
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
