package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// file is what was last read from one path.
type file struct {
	digest    [sha256.Size]byte // of its text, or of why it can't be read
	manifests []*manifest
	findings  Findings
	// lastGood is what stays in force while the file is bad. It holds no Agent or ToolGrant.
	lastGood []*manifest
}

// loader turns files into resources, and remembers what a reload needs.
type loader struct {
	files    map[string]*file
	compiler policy.Compiler
	// tenant has only the name and namespace, which are fixed at the start. It is nil before.
	tenant *v1alpha1.Tenant
	// inForce is what the last load gave, by kind and name.
	inForce map[policy.Ref]*manifest
	loads   int64
	// documents holds the last checks of OpenAPI documents, by server.
	documents map[string]checkedDocument
}

// read brings the files up to date, and reports whether any has changed.
func (l *loader) read(ctx context.Context, found *layout) (changed bool) {
	previous, now := l.files, metav1.Now()
	l.files = map[string]*file{}
	l.loads++
	for _, path := range found.files {
		text, err := readWhole(path)
		if errors.Is(err, fs.ErrNotExist) && l.tenant != nil {
			continue // removing a file removes all that it held
		}
		l.files[path] = l.parse(ctx, previous[path], path, text, err, now)
	}
	for folder, err := range found.unlisted {
		l.files[folder] = l.parse(ctx, previous[folder], folder, nil, err, now)
		for path := range previous {
			if within, _ := filepath.Rel(folder, path); filepath.IsLocal(within) {
				l.files[path] = l.parse(ctx, previous[path], path, nil, err, now)
			}
		}
	}
	return !maps.Equal(previous, l.files)
}

// parse returns previous itself if nothing has changed.
func (l *loader) parse(ctx context.Context, previous *file, path string, text []byte, readErr error, now metav1.Time) *file {
	next := &file{}
	if readErr != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](readErr); ok {
			readErr = pathErr.Err
		}
		next.findings = Findings{faultAt(Place{File: path}, "%v", readErr)}
		text = []byte(next.findings[0].String())
	}
	next.digest = sha256.Sum256(text)
	var earlier []*manifest
	if previous != nil {
		if previous.digest == next.digest {
			return previous
		}
		next.lastGood, earlier = previous.lastGood, previous.manifests
	}
	if readErr == nil {
		next.manifests, next.findings = readManifests(ctx, path, text, earlier)
	}
	for _, m := range next.manifests {
		l.stamp(m, now)
	}
	return next
}

// stamp gives a resource what the API server would: an age, which settles
// clashes, and a generation, which moves when the resource changes.
func (l *loader) stamp(m *manifest, now metav1.Time) {
	m.object.SetCreationTimestamp(now)
	m.object.SetGeneration(l.loads)
	known := l.inForce[m.ref]
	if known == nil {
		return
	}
	m.object.SetCreationTimestamp(known.object.GetCreationTimestamp())
	m.object.SetGeneration(known.object.GetGeneration())
	if reflect.DeepEqual(m.object, known.object) {
		m.object = known.object
	} else {
		m.object.SetGeneration(l.loads)
	}
}

// start checks every resource that passed its schema, even in a bad file, so that one run shows all faults.
func (l *loader) start(ctx context.Context) (policy.Resources, Findings) {
	var manifests []*manifest
	var findings Findings
	for _, path := range slices.Sorted(maps.Keys(l.files)) {
		manifests = append(manifests, l.files[path].manifests...)
		findings = append(findings, l.files[path].findings...)
	}
	l.tenant = identifyTenant(manifests)
	resources, together := l.combine(ctx, manifests)
	if findings.Count(Fault) > 0 {
		// Warnings would point at whatever refers to the resources that were left out.
		together = slices.DeleteFunc(together, func(f Finding) bool { return f.Severity == Warning })
	}
	l.remember(manifests, nil)
	return resources, append(findings, together...)
}

// reload sets bad files aside until the rest agree. It can take several rounds,
// since a file that is set aside may take along a Secret that another needs.
func (l *loader) reload(ctx context.Context) (policy.Resources, Findings) {
	var findings Findings
	bad := map[string]bool{}
	for path, file := range l.files {
		findings = append(findings, file.findings...)
		bad[path] = file.findings.Count(Fault) > 0
	}
	for {
		manifests := l.choose(bad)
		resources, together := l.combine(ctx, manifests)
		newFaults := slices.DeleteFunc(slices.Clone(together), func(f Finding) bool { return f.Severity != Fault || bad[f.File] })
		if len(newFaults) == 0 {
			l.remember(manifests, bad)
			return resources, append(findings, together...)
		}
		for _, fault := range newFaults {
			bad[fault.File] = true
		}
		findings = append(findings, newFaults...)
	}
}

// choose takes each good file's resources, and the last good ones of each bad
// file, except those that have since moved to a good file.
func (l *loader) choose(bad map[string]bool) []*manifest {
	var manifests, kept []*manifest
	for _, path := range slices.Sorted(maps.Keys(l.files)) {
		if bad[path] {
			kept = append(kept, l.files[path].lastGood...)
		} else {
			manifests = append(manifests, l.files[path].manifests...)
		}
	}
	taken := byRef(manifests)
	for _, m := range kept {
		if taken[m.ref] == nil {
			taken[m.ref] = m
			manifests = append(manifests, m)
		}
	}
	return manifests
}

func (l *loader) remember(manifests []*manifest, bad map[string]bool) {
	l.inForce = byRef(manifests)
	for path, file := range l.files {
		if !bad[path] {
			file.lastGood = file.manifests
		}
		// What has moved to another file must not come back when it is removed there.
		file.lastGood = slices.DeleteFunc(slices.Clone(file.lastGood), func(m *manifest) bool {
			return m.ref.Kind == v1alpha1.KindAgent || m.ref.Kind == v1alpha1.KindToolGrant || l.inForce[m.ref] != m
		})
	}
}

func byRef(manifests []*manifest) map[policy.Ref]*manifest {
	index := make(map[policy.Ref]*manifest, len(manifests))
	for _, m := range manifests {
		index[m.ref] = m
	}
	return index
}
