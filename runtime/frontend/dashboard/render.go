package dashboard

import (
	"embed"
	"html/template"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/runtime/visible"
)

// writeTimeout is how long a browser may take to read a page, or a part of an export.
const writeTimeout = time.Minute

//go:embed assets templates
var files embed.FS

// pages are parsed at the first visit, so a gateway that nobody looks at does not hold them.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/*.html"))
	names, _ := fs.Glob(files, "templates/pages/*.html")
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return parsed
})

var notices = map[string]string{
	"approved":   "Approved. The call runs once, when the agent sends it again.",
	"denied":     "Denied. The call will not run.",
	"issued":     "The grant is in force.",
	"revoked":    "The grant is revoked.",
	"disabled":   "The agent is disabled, and its token no longer works.",
	"signed-out": "You are signed out.",
}

// view is what a template gets.
type view struct {
	Title, Notice string
	Settings      *policy.Settings
	Person        policy.Person
	// CSRF is "" if nobody is signed in.
	CSRF string
	// Waiting counts the calls that await this person's decision.
	Waiting int
	Path    string
	Query   url.Values
	// Page is the page's own.
	Page any
}

// With returns this page's address with some parameters changed, given as name and value. An empty value removes one.
func (p view) With(pairs ...string) string { return p.At(p.Path, pairs...) }

// At is With for another path.
func (p view) At(path string, pairs ...string) string {
	query := maps.Clone(p.Query)
	query.Del("done")
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// Of returns the view with a part of its page in the page's place, for a template that several pages share.
func (p view) Of(part any) view {
	p.Page = part
	return p
}

func (v *visit) show(page, title string, data any) error {
	return v.render(http.StatusOK, page, title, data)
}

func (v *visit) render(status int, page, title string, data any) error {
	shown := view{
		Title: title, Notice: notices[v.query.Get("done")], Settings: &v.State.Settings,
		Person: v.person, Path: v.HTTP.URL.Path, Query: v.query, Page: data,
	}
	if v.secret != "" {
		shown.CSRF = v.formToken()
		// A page that has a new token on it must not be lost for the sake of a count.
		approvals, _ := v.Owners.ApprovalsInBrief(v.ctx, v.person)
		shown.Waiting = len(slices.DeleteFunc(approvals, decided))
	}
	var html strings.Builder
	if err := pages()[page].Execute(&html, shown); err != nil {
		return err
	}
	v.Writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.allowWrite()
	v.Writer.WriteHeader(status)
	// The template has made markup harmless. This does so for characters that hide or reorder text.
	_, _ = io.WriteString(v.Writer, visible.Text(html.String()))
	return nil
}

func decided(a store.Approval) bool { return a.State != "pending" }

func (v *visit) allowWrite() {
	_ = http.NewResponseController(v.Writer).SetWriteDeadline(time.Now().Add(writeTimeout))
}

// assetPath changes with the file, so browsers may keep it for good.
func assetPath(name string) (string, error) {
	content, err := files.ReadFile("assets/" + name)
	return Path + "/assets/" + name + "?v=" + strconv.FormatUint(xxhash.Sum64(content), 36), err
}

func (v *visit) sendAsset() error {
	name := v.HTTP.PathValue("name")
	current, err := assetPath(name)
	if err != nil {
		return fault.New(fault.NotFound, "The dashboard has no such file.")
	}
	if v.HTTP.URL.RequestURI() == current { // during a rollout, another version may be asked for
		v.Writer.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(v.Writer, v.HTTP, files, "assets/"+name)
	return nil
}
