package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	_ "modernc.org/sqlite" // the store's driver
)

// soakSamples is how often memory is read.
const soakSamples = 40

func measureSoak(ctx context.Context, b *bench) error {
	g, err := b.serve(ctx, b.smallTenant())
	if err != nil {
		return err
	}
	var calls int
	var rates, sizes []float64
	for err == nil && len(sizes) < soakSamples {
		m, loadErr := g.load("load").Run(*soakLength / soakSamples)
		private, sizeErr := g.MiB("RssAnon")
		calls, rates, sizes = calls+m.Requests, append(rates, m.Rate), append(sizes, private)
		err = errors.Join(loadErr, sizeErr, ctx.Err())
	}
	if g.Stop(); err != nil {
		return fmt.Errorf("%w\n%.2000s", err, g.Output())
	}

	// The first quarter warms up.
	early := func(values []float64) float64 { return median(values[soakSamples/4 : soakSamples/2]) }
	late := func(values []float64) float64 { return median(values[soakSamples*3/4:]) }
	b.note(fmt.Sprintf("%s at full load: calls/s in the second and the last quarter", soakLength.Round(time.Second)), fmt.Sprintf("%.0f, %.0f", early(rates), late(rates)))
	b.judge("private memory in those quarters", fmt.Sprintf("%.1f MiB, %.1f MiB", early(sizes), late(sizes)), "level, to 10%", late(sizes) <= 1.1*early(sizes))
	b.note("the most private memory", fmt.Sprintf("%.1f MiB", slices.Max(sizes)))

	file := filepath.Join(g.data, "store.db")
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return err
	}
	defer db.Close()
	var records int
	if err := db.QueryRowContext(ctx, `SELECT count(*) FROM audit WHERE outcome = 'ok'`).Scan(&records); err != nil {
		return err
	}
	b.judge(fmt.Sprintf("audit records of %d calls", calls), fmt.Sprint(records), "one each", records == calls)
	b.note("the store's size for each call", fmt.Sprintf("%d bytes", info.Size()/int64(calls)))
	return nil
}
