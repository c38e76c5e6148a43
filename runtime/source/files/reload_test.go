package files

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

// reloadWith makes a change, and does what Run does when it sees one.
func (s *Source) reloadWith(t *testing.T, change tree) policy.Resources {
	t.Helper()
	change.write(t)
	if !s.loader.read(t.Context(), find(s.paths)) {
		t.Fatal("the change was not seen")
	}
	resources, findings := s.loader.reload(t.Context())
	s.report(findings)
	return resources
}

func TestReload(t *testing.T) {
	type step struct {
		change tree
		want   string
	}
	all := tenant("acme") + server("links") + limit("slow") + secret("key") + agent("atlas") + grant("reads")
	const withAll, withdrawn = "acme: atlas key links other reads slow", "acme: key links other slow"
	start := tree{"a.yaml": all, "other.yaml": grant("other")}

	for name, test := range map[string]struct {
		start tree
		steps []step
	}{
		"each kind of fault withdraws only that file's access": {start, []step{
			{tree{"a.yaml": "{"}, withdrawn},
			{tree{"a.yaml": all}, withAll},
			{tree{"a.yaml": all + server("new") + resource("Agent", "x", "typo: 1")}, withdrawn},
			{tree{"a.yaml": all + agentWithSecret("x", "missing")}, withdrawn},
			{tree{"a.yaml": all + sqlServer("x", "SELEKT")}, withdrawn},
			{tree{"a.yaml": strings.Replace(all, "acme", "renamed", 1)}, withdrawn},
			{tree{"a.yaml": all}, withAll},
		}},
		"a removed file takes all along, even a bad one": {start, []step{
			{tree{"a.yaml": "{"}, withdrawn},
			{tree{"a.yaml": removed}, "acme: other"},
			{tree{"a.yaml": "{"}, "acme: other"},
		}},
		"a new bad file adds nothing": {start, []step{
			{tree{"new.yaml": server("new") + grant("new") + "---\nkind: Typo"}, withAll},
			{tree{"new.yaml": tenant("second") + grant("new")}, withAll},
		}},
		"a duplicate grant works in neither file": {start, []step{
			{tree{"new.yaml": grant("other")}, "acme: atlas key links reads slow"},
			{tree{"new.yaml": removed}, withAll},
		}},
		"a removed Secret withdraws its token": {tree{"a.yaml": agentWithSecret("atlas", "key"), "key.yaml": secret("key")}, []step{
			{tree{"key.yaml": "{"}, "default: atlas key"},
			{tree{"key.yaml": removed}, "default:"},
			{tree{"key.yaml": secret("key")}, "default: atlas key"},
		}},
		"a Secret of a bad new file serves nobody": {tree{"a.yaml": agent("atlas")}, []step{
			{tree{"a.yaml": agentWithSecret("atlas", "key"), "key.yaml": secret("key") + agentWithSecret("x", "missing")}, "default:"},
		}},
		"what moves out of a bad file stays out": {start, []step{
			{tree{"a.yaml": "{", "new.yaml": secret("key")}, withdrawn},
			{tree{"new.yaml": removed}, "acme: links other slow"},
		}},
		"the older server keeps its tool": {tree{"z.yaml": sqlServer("z", "SELECT 1") + grant("reads")}, []step{
			{tree{"a.yaml": sqlServer("a", "SELECT 2")}, "default: reads z"},
		}},
		"the namespace does not rename the tenant": {tree{"a.yaml": grant("reads, namespace: acme")}, []step{
			{tree{"a.yaml": grant("reads")}, "acme: reads"},
			{tree{"a.yaml": grant("reads, namespace: other")}, "acme:"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			source := mustOpen(t, test.start)
			for i, step := range test.steps {
				if got := names(source.reloadWith(t, step.change)); got != step.want {
					t.Fatalf("after step %d: got %q, want %q", i+1, got, step.want)
				}
			}
		})
	}
}

func TestAGenerationMovesOnlyWithItsResource(t *testing.T) {
	source := mustOpen(t, tree{"a.yaml": server("same") + server("edited")})
	before := source.Initial().Servers
	after := source.reloadWith(t, tree{"a.yaml": server("same") + strings.Replace(server("edited"), "links", "moved", 1)}).Servers
	if after[0] != before[0] {
		t.Errorf("an unchanged server became %+v", after[0])
	}
	if after[1].Generation <= before[1].Generation || after[1].CreationTimestamp != before[1].CreationTimestamp {
		t.Errorf("an edited server went from %+v to %+v", before[1].ObjectMeta, after[1].ObjectMeta)
	}
}

func TestRunFollowsEveryWayOfSaving(t *testing.T) {
	t.Chdir(t.TempDir())
	tree{"named.conf": agent("a1"), "mount/..v1/b.yaml": agent("b1"), "folder/c.yaml": agent("c1")}.write(t)
	must.Succeed(t, os.Symlink("..v1", "mount/..data"))
	must.Succeed(t, os.Symlink("..data/b.yaml", "mount/b.yaml"))
	source, findings := Open(t.Context(), []string{"named.conf", "mount", "folder"}, testr.New(t))
	if source == nil {
		t.Fatal(findings)
	}
	source.rescanInterval = time.Hour // so that only events can pass this test

	ctx, cancel := context.WithCancel(t.Context())
	published, done := make(chan string, 100), make(chan error)
	go func() { done <- source.Run(ctx, func(r policy.Resources) { published <- names(r) }) }()
	defer func() {
		cancel()
		must.Succeed(t, <-done)
	}()
	await := func(want string) {
		t.Helper()
		for giveUp := time.After(time.Minute); ; {
			select {
			case got := <-published:
				if got == "default: "+want {
					return
				}
			case <-giveUp:
				t.Fatalf("gave up waiting for %s", want)
			}
		}
	}
	await("a1 b1 c1")

	tree{"named.conf": agent("a2")}.write(t)
	await("a2 b1 c1")
	for _, name := range []string{"a3", "a4"} { // twice, since a watch on the file itself survives only one rename
		tree{".next": agent(name)}.write(t)
		must.Succeed(t, os.Rename(".next", "named.conf"))
		await(name + " b1 c1")
	}

	// This is how the kubelet updates a mounted ConfigMap.
	tree{"mount/..v2/b.yaml": agent("b2")}.write(t)
	must.Succeed(t, os.Symlink("..v2", "mount/..next"))
	must.Succeed(t, os.Rename("mount/..next", "mount/..data"))
	must.Succeed(t, os.RemoveAll("mount/..v1"))
	await("a4 b2 c1")

	tree{"folder/team/d.yaml": agent("d1")}.write(t)
	await("a4 b2 c1 d1")
	tree{"folder/team/d.yaml": agent("d2")}.write(t)
	await("a4 b2 c1 d2")

	must.Succeed(t, os.RemoveAll("folder"))
	await("a4 b2")
	tree{"folder/c.yaml": agent("c2"), "named.conf": removed}.write(t)
	await("b2 c2")
}
