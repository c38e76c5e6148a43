package openapi

import (
	"flag"
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grantway/grantway/runtime/rawjson"
)

// The seed is fixed so that a run can be repeated; -rapid.seed tries others.
func init() { _ = flag.Set("rapid.seed", "20270102") }

func TestAValueStaysInItsPlace(t *testing.T) {
	hostile := rapid.StringOfN(rapid.RuneFrom([]rune("a./\\?#&=%2;@ \r\né")), 0, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		o := operation{route: newRoute("get", "/pets/{id}"), parameters: []parameter{
			{"id", "id", inPath, style{name: rapid.SampledFrom(stylesByLocation[inPath]).Draw(t, "style")}},
			{"q", "q", inQuery, style{name: "form", unescaped: reservedCharacters}},
		}}
		id, q := hostile.Draw(t, "id"), hostile.Draw(t, "q")
		r, err := o.request(rawjson.Object{{Key: "id", Value: rawjson.String(id)}, {Key: "q", Value: rawjson.String(q)}}, nil)
		if err != nil {
			if strings.Trim(id, `/\`) != "" && !strings.Contains(id, ".") && o.parameters[0].style.name != "label" {
				t.Fatalf("a harmless value is refused: %v", err)
			}
			return
		}
		u, err := url.Parse(r.target)
		if err != nil || strings.Count(u.EscapedPath(), "/") != 2 || !strings.HasPrefix(path.Clean(u.Path), "/pets/") ||
			!strings.HasSuffix(u.Path, id) || len(u.Query()) != 1 || u.Query().Get("q") != q {
			t.Fatalf("the target is %q", r.target)
		}
	})
}
