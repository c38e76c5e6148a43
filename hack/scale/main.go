// Scale measures the real programs under large tenants, many tenants, many streams and long load,
// and prints each figure beside its target. It runs from the repository's root, and sends load only to loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/grantway/grantway/hack/rig"
)

// A gateway has one core, and its load and upstream the other. An API server and the operator share both.
const (
	gatewayCore = "0"
	loadCore    = "1"
	bothCores   = "0,1"
)

var (
	binaries   = flag.String("bin", "bin", "the folder with grantway, grantway-gateway and grantway-operator")
	only       = flag.String("only", "", "a regular expression that picks among: latency, large, revocation, idle, streams, operator, flood, soak")
	soakLength = flag.Duration("soak", 10*time.Minute, "the length of the soak")
	size       = flag.Float64("size", 1, "a factor on the numbers of grants, agents, tenants and streams")
)

var rows = []struct {
	name, cores string
	measure     func(context.Context, *bench) error
}{
	{"latency", loadCore, measureLatency},
	{"large", loadCore, measureLargeTenant},
	{"revocation", bothCores, measureRevocation},
	{"idle", bothCores, measureIdle},
	{"streams", loadCore, measureStreams},
	{"operator", bothCores, measureOperator},
	{"flood", loadCore, measureFlood},
	{"soak", loadCore, measureSoak},
}

// bench is one row's surroundings.
type bench struct{ row, dir, upstream string }

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

// run goes on after a row has failed. A missed target is no failure.
func run() error {
	picked, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if *size < 0.01 || *size > 10 || *soakLength < time.Second {
		return errors.New("-size must be from 0.01 to 10, and -soak at least 1s")
	}
	upstream, err := rig.StartUpstream()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	var outcomes []error
	for _, row := range rows {
		if !picked.MatchString(row.name) || ctx.Err() != nil {
			continue
		}
		b := &bench{row: row.name, upstream: upstream}
		if b.dir, err = os.MkdirTemp("", "grantway-scale-"); err != nil {
			return err
		}
		if err = pinSelf(row.cores); err == nil {
			err = row.measure(ctx, b)
		}
		if err = errors.Join(err, os.RemoveAll(b.dir)); err != nil {
			err = fmt.Errorf("%s failed: %w", row.name, err)
		}
		outcomes = append(outcomes, err)
	}
	if len(outcomes) == 0 {
		return fmt.Errorf("-only: %q matches no row", *only)
	}
	return errors.Join(outcomes...)
}

func pinSelf(cores string) error {
	runtime.GOMAXPROCS(1 + strings.Count(cores, ","))
	if output, err := exec.Command("taskset", "-a", "-p", "-c", cores, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w: %s", err, output)
	}
	return nil
}

func scaled(count int) int { return int(float64(count) * *size) }

// note prints a figure that has no target.
func (b *bench) note(what, figure string) { fmt.Printf("%-11s %-74s %s\n", b.row, what, figure) }

// judge prints a figure beside its target.
func (b *bench) judge(what, figure, target string, met bool) {
	b.note(what, fmt.Sprintf("%-22s %-16s %s", figure, target, map[bool]string{true: "met", false: "missed"}[met]))
}

func (b *bench) judgeTime(what string, took, limit time.Duration) {
	b.judge(what, rounded(took), "under "+limit.String(), took < limit)
}

func (b *bench) judgeSize(what string, used, limit float64, unit string) {
	b.judge(what, fmt.Sprintf("%.1f %s", used, unit), fmt.Sprintf("under %.0f %s", limit, unit), used < limit)
}

func rounded(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
}

// await asks every interval until done says so, or fails.
func await(ctx context.Context, what string, interval, patience time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(interval) {
		if ok, err := done(); ok || err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return fmt.Errorf("waited %s for %s", patience, what)
}
