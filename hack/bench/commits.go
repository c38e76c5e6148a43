package main

import (
	"database/sql"
	"path/filepath"
	"time"

	"github.com/grantway/grantway/hack/rig"
	"github.com/grantway/grantway/runtime/store"
)

// measureCommits writes one row after another, each in a durable commit of its own.
func measureCommits(dir, database string, length time.Duration) (rig.Measurement, error) {
	driver := "pgx"
	if database == "" {
		driver, database = "sqlite", store.SQLiteURI(filepath.Join(dir, "commits.db"), "_journal_mode=WAL&_synchronous=FULL")
	}
	db, err := sql.Open(driver, database)
	if err != nil {
		return rig.Measurement{}, err
	}
	defer db.Close()
	_, err = db.Exec(`DROP TABLE IF EXISTS commits; CREATE TABLE commits (n BIGINT PRIMARY KEY)`)
	var latencies []time.Duration
	began := time.Now()
	for err == nil && time.Since(began) < length {
		start := time.Now()
		_, err = db.Exec(`INSERT INTO commits VALUES ($1)`, len(latencies))
		latencies = append(latencies, time.Since(start))
	}
	if err != nil {
		return rig.Measurement{}, err
	}
	return rig.Summarize(latencies, time.Since(began)), nil
}
