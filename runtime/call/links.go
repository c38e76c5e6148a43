package call

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
)

// The gateway remembers where this many links came from, for those that no list leads to.
const (
	maxLinks      = 10_000
	maxLinkLength = 2048
)

type linkKey struct{ caller, uri string }

func (r *Request) linkedFrom(uri string) string {
	server, _ := r.pipeline.links.Get(linkKey{r.Caller.Name, uri})
	name, _ := server.(string)
	return name
}

// relink makes every URI in a server's result lead back to that server.
func (r *Request) relink(server string, result *backend.Result) {
	if !r.State.ServesResources(server) {
		return
	}
	changed := false
	fix := func(holder *rawjson.Object) {
		own := holder.Text("uri")
		if own == "" {
			return
		}
		if uri, routed := r.State.ListedURI(server, own); uri != own {
			holder.Set("uri", rawjson.String(uri))
			changed = true
		} else if !routed && len(own) <= maxLinkLength {
			r.pipeline.links.Add(linkKey{r.Caller.Name, own}, server)
		}
	}
	for _, list := range uriPaths {
		if !bytes.Contains(result.Get(list.key), []byte(`"uri"`)) {
			continue
		}
		blocks := result.Array(list.key)
		for i := range blocks {
			blocks[i] = editAlong(blocks[i], list.path, fix)
		}
		if changed {
			result.Set(list.key, rawjson.Array(blocks))
		}
	}
}

// uriPaths says where results hold URIs: in each element of a list, and in the objects along a path below it.
var uriPaths = []struct {
	key  string
	path []string
}{{"content", []string{"resource"}}, {"contents", nil}, {"messages", []string{"content", "resource"}}}

func editAlong(value jsontext.Value, path []string, edit func(*rawjson.Object)) jsontext.Value {
	members, err := rawjson.ParseObject(value)
	if err != nil {
		return value
	}
	if edit(&members); len(path) > 0 && members.Get(path[0]) != nil {
		members.Set(path[0], editAlong(members.Get(path[0]), path[1:], edit))
	}
	return members.JSON()
}
