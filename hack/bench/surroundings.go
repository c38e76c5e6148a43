package main

import (
	"log"
	"os"
	"slices"

	"github.com/grantway/grantway/hack/rig"
	"github.com/grantway/grantway/test/oidcprovider"
	"github.com/grantway/grantway/test/postgres"
)

// surroundings are what the subjects talk to, all on the load's core. To the tests' servers, they stand in for a test.
type surroundings struct {
	dir, upstream string
	issuer        *oidcprovider.Provider
	postgres      *postgres.Server
	cleanups      []func()
}

func (s *surroundings) open() (err error) {
	if s.dir, err = os.MkdirTemp("", "grantway-bench-"); err != nil {
		return err
	}
	s.Cleanup(func() { _ = os.RemoveAll(s.dir) })
	s.issuer = oidcprovider.Start(s)
	s.upstream, err = rig.StartUpstream()
	return err
}

// databaseFor starts PostgreSQL when a case first needs it.
func (s *surroundings) databaseFor(c benchCase) string {
	if !c.postgres {
		return ""
	}
	if s.postgres == nil {
		s.postgres = postgres.Start(s)
	}
	return s.postgres.NewDatabase()
}

func (s *surroundings) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *surroundings) Helper() {}

func (s *surroundings) Fatal(args ...any) { log.Panic(args...) }

func (s *surroundings) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }
