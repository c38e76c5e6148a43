package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// layout is what the paths given to the source lead to now.
type layout struct {
	// files are the manifests' files. A path that can't be looked at is among them, so that reading it says why.
	files []string
	// unlisted are the folders that can't be listed, with the cause.
	unlisted map[string]error
	// folders are where a change to any of this would show.
	folders []string

	seen map[string]bool // by real path, so that nothing is read twice and a loop of links ends
}

func find(paths []string) *layout {
	l := &layout{unlisted: map[string]error{}, seen: map[string]bool{}}
	for _, path := range paths {
		path = filepath.Clean(path)
		l.folders = append(l.folders, filepath.Dir(path))
		l.add(path, true)
	}
	slices.Sort(l.folders)
	l.folders = slices.Compact(l.folders)
	return l
}

// add takes a file that was named outright whatever it is called.
func (l *layout) add(path string, named bool) {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if !isFolder && !named && !isManifestName(filepath.Base(path)) {
		return
	}
	target := realPath(path)
	if l.seen[target] {
		return
	}
	l.seen[target] = true

	if !isFolder {
		l.files = append(l.files, path)
		l.folders = append(l.folders, filepath.Dir(target))
		return
	}
	l.folders = append(l.folders, target)
	entries, err := os.ReadDir(path)
	if err != nil {
		l.unlisted[path] = err
	}
	for _, entry := range entries {
		// This also skips the `..data` of a mounted volume, whose files are linked beside it.
		if !strings.HasPrefix(entry.Name(), ".") {
			l.add(filepath.Join(path, entry.Name()), false)
		}
	}
}

// isManifestName is false for editors' leftovers, such as a.yaml~, a.yaml.swp and #a.yaml#.
func isManifestName(name string) bool {
	name = strings.ToLower(name)
	extension := filepath.Ext(name)
	return slices.Contains([]string{".yaml", ".yml", ".json"}, extension) && strings.TrimSuffix(name, extension) != "kustomization"
}

// realPath resolves as much as it can: a missing file or a pipe stands for itself.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
