// Package files reads a tenant's resources from manifests on disk, checks them as
// the API server and the compiler would, and follows their changes.
package files

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/policy"
)

const (
	// A reload waits for quiet, since saving a file can take several steps.
	settleTime    = 100 * time.Millisecond
	maxSettleTime = time.Second
)

// Source is a set of files and folders that hold one tenant's resources.
type Source struct {
	paths   []string
	log     logr.Logger
	loader  loader
	initial policy.Resources
	// rescanInterval bounds how long a revocation goes unseen where no event
	// comes, as on a network mount or when a parent folder is replaced.
	rescanInterval time.Duration
}

// Open reads and checks the files. The source is nil if there is a fault among the findings.
// What later reloads find goes to log.
func Open(ctx context.Context, paths []string, log logr.Logger) (*Source, Findings) {
	s := &Source{paths: paths, log: log, rescanInterval: 5 * time.Second}
	s.loader.read(ctx, find(paths))
	if len(s.loader.files) == 0 {
		return nil, Findings{faultAt(Place{File: strings.Join(paths, ", ")}, "holds no .yaml, .yml or .json file")}
	}
	var findings Findings
	s.initial, findings = s.loader.start(ctx)
	findings.sort()
	if findings.Count(Fault) > 0 {
		return nil, findings
	}
	return s, findings
}

// Initial returns the resources that Open read.
func (s *Source) Initial() policy.Resources { return s.initial }

// LostContact is always zero: a file that can't be read is a bad file.
func (*Source) LostContact() time.Time { return time.Time{} }

// Run publishes the resources at once and after every change, until ctx ends.
func (s *Source) Run(ctx context.Context, publish func(policy.Resources)) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch the files for changes: %w", err)
	}
	defer func() { _ = watcher.Close() }()

	publish(s.initial)
	for {
		found := find(s.paths)
		watchOnly(watcher, found.folders)
		if s.loader.read(ctx, found) && ctx.Err() == nil {
			resources, findings := s.loader.reload(ctx)
			publish(resources)
			s.report(findings)
		}
		schemas.Clear() // they would be a third of an idle gateway's memory
		if s.awaitChange(ctx, watcher); ctx.Err() != nil {
			return nil
		}
	}
}

// watchOnly watches folders, not files, because a save may put a new file in the old one's place.
// A folder that is missing, or can't be watched, is left to the rescan.
func watchOnly(watcher *fsnotify.Watcher, folders []string) {
	for _, watched := range watcher.WatchList() {
		if _, wanted := slices.BinarySearch(folders, watched); !wanted {
			_ = watcher.Remove(watched)
		}
	}
	for _, folder := range folders {
		_ = watcher.Add(folder)
	}
}

// awaitChange returns when the files may have changed and have settled, or ctx ends.
func (s *Source) awaitChange(ctx context.Context, watcher *fsnotify.Watcher) {
	quiet := time.NewTimer(s.rescanInterval)
	defer quiet.Stop()
	var overdue <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-quiet.C:
			return
		case <-overdue:
			return
		case <-watcher.Errors: // events were lost
		case event := <-watcher.Events:
			// The store or a log may be written in a watched folder all the time.
			if event.Op == fsnotify.Write && !s.mayHoldManifests(event.Name) {
				continue
			}
		}
		quiet.Reset(settleTime)
		if overdue == nil {
			overdue = time.After(maxSettleTime)
		}
	}
}

func (s *Source) mayHoldManifests(path string) bool {
	name := filepath.Base(path)
	return isManifestName(name) || slices.ContainsFunc(s.paths, func(given string) bool { return filepath.Base(given) == name })
}

func (s *Source) report(findings Findings) {
	findings.sort()
	var badFiles []string
	for _, finding := range slices.Compact(findings) {
		switch finding.Severity {
		case Fault:
			s.log.Error(nil, finding.String())
			badFiles = append(badFiles, finding.File)
		case Warning, Note:
			s.log.Info(finding.String())
		}
	}
	for _, path := range slices.Compact(badFiles) {
		s.log.Error(nil, "Until this file is fixed, its Agents and ToolGrants are withdrawn and its other resources keep their last good form", "file", path)
	}
	s.log.Info("Reloaded", "files", len(s.loader.files), "resources", len(s.loader.inForce))
}
