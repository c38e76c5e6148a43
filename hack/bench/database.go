package main

import (
	"database/sql"
	"log"
	"path/filepath"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/postgres"
)

// databases starts PostgreSQL when a case first needs it. It shares the load's core.
type databases struct {
	server   *postgres.Server
	cleanups []func()
}

func (d *databases) urlFor(c benchCase) string {
	if !c.postgres {
		return ""
	}
	if d.server == nil {
		d.server = postgres.Start(d)
	}
	return d.server.NewDatabase()
}

func (d *databases) stop() {
	for _, cleanup := range slices.Backward(d.cleanups) {
		cleanup()
	}
}

func (d *databases) Helper() {}

func (d *databases) Fatal(args ...any) { log.Panic(args...) }

func (d *databases) Cleanup(cleanup func()) { d.cleanups = append(d.cleanups, cleanup) }

// measureCommits writes one row after another, each in a durable commit of its own.
func measureCommits(dir, database string) (measurement, error) {
	driver := "pgx"
	if database == "" {
		driver, database = "sqlite", store.SQLiteURI(filepath.Join(dir, "commits.db"), "_journal_mode=WAL&_synchronous=FULL")
	}
	db, err := sql.Open(driver, database)
	if err != nil {
		return measurement{}, err
	}
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE commits (n BIGINT PRIMARY KEY)`)
	var latencies []time.Duration
	began := time.Now()
	for err == nil && time.Since(began) < *duration {
		start := time.Now()
		_, err = db.Exec(`INSERT INTO commits VALUES ($1)`, len(latencies))
		latencies = append(latencies, time.Since(start))
	}
	if err != nil {
		return measurement{}, err
	}
	return summarize(latencies, time.Since(began)), nil
}
