// Package dashboard is the web interface for owners and tenant admins. Its pages are
// rendered here, and run no script. Its cookie is read by no other interface.
package dashboard

import (
	"context"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/auth"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/seal"
	"github.com/grantway/grantway/runtime/store"
)

// Path is where the dashboard is, with all its pages below.
const Path = "/dashboard"

const (
	signInPath    = Path + "/sign-in"
	loginPath     = Path + "/login"
	callbackPath  = Path + "/callback"
	linkPath      = Path + "/link"
	grantsPath    = Path + "/settings/agent-grants"
	approvalsPath = Path + "/approvals"
	agentsPath    = Path + "/agents"
	auditPath     = Path + "/audit"

	maxFormBytes = 256 << 10

	contentPolicy = "default-src 'none'; script-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Parts are what a dashboard works with.
type Parts struct {
	Store  *store.Store
	Owners *delegation.Service
	Auth   *auth.Verifier
	Sealer *seal.Sealer
	Audit  *audit.Log
	// Report returns the statuses in force.
	Report func() *policy.Report
	Log    logr.Logger
}

// Dashboard is a frontend.Interface.
type Dashboard struct {
	Parts

	routes *http.ServeMux
	// These bound what strangers can make the gateway ask of the issuer.
	addressCallbacks *auth.Pace
	allCallbacks     *rate.Limiter
}

// audience is who may use a route.
type audience int

const (
	anybody audience = iota
	signedIn
	admins
)

// New returns a tenant's dashboard.
func New(parts Parts) *Dashboard {
	d := &Dashboard{
		Parts: parts, routes: http.NewServeMux(),
		addressCallbacks: auth.NewPace(addressRate, addressBurst), allCallbacks: rate.NewLimiter(totalRate, totalBurst),
	}
	d.handle("GET "+Path+"/assets/{name}", anybody, (*visit).sendAsset)
	d.handle("GET "+signInPath, anybody, (*visit).showSignIn)
	d.handle("GET "+loginPath, anybody, (*visit).startLogin)
	d.handle("GET "+callbackPath, anybody, (*visit).finishLogin)
	d.handle("GET "+linkPath, anybody, (*visit).offerLink)
	d.handle("POST "+linkPath, anybody, (*visit).useLink)
	d.handle("POST "+Path+"/sign-out", signedIn, (*visit).signOut)

	d.handle("GET "+Path, signedIn, (*visit).showOverview)
	d.handle("GET "+Path+"/{$}", signedIn, (*visit).showOverview)
	d.handle("GET "+grantsPath, signedIn, (*visit).showGrants)
	d.handle("GET "+grantsPath+"/new", signedIn, (*visit).showGrantForm)
	d.handle("POST "+grantsPath+"/new", signedIn, (*visit).issueGrant)
	d.handle("POST "+grantsPath+"/{id}/revoke", signedIn, (*visit).revokeGrant)
	d.handle("GET "+approvalsPath, signedIn, (*visit).showApprovals)
	d.handle("GET "+approvalsPath+"/{id}", signedIn, (*visit).showApprovals)
	d.handle("POST "+approvalsPath+"/{id}", signedIn, (*visit).decide)
	d.handle("GET "+agentsPath, signedIn, (*visit).showAgents)
	d.handle("POST "+agentsPath+"/{id}/disable", signedIn, (*visit).disableAgent)
	d.handle("GET "+auditPath, signedIn, (*visit).showAudit)
	d.handle("GET "+auditPath+".csv", signedIn, (*visit).exportAudit)

	d.handle("GET "+Path+"/servers", admins, (*visit).showServers)
	d.handle("GET "+Path+"/servers/{name}", admins, (*visit).showServer)
	d.handle("GET "+Path+"/access", admins, (*visit).showAccess)

	d.handle("/", anybody, func(*visit) error { return fault.New(fault.NotFound, "The dashboard has no such page.") })
	return d
}

// visit is one request on its way through the dashboard.
type visit struct {
	*Dashboard
	*frontend.Exchange
	ctx         context.Context
	query, form url.Values

	// These are set once the request's session is known to be good.
	person policy.Person
	secret string
}

type visitKey struct{}

// Name is for the audit log.
func (*Dashboard) Name() string { return "dashboard" }

// Serve answers a request.
func (d *Dashboard) Serve(x *frontend.Exchange) {
	v := d.begin(x)
	d.routes.ServeHTTP(x.Writer, x.HTTP.WithContext(context.WithValue(v.ctx, visitKey{}, v)))
}

// Fail answers with a page that says what went wrong.
func (d *Dashboard) Fail(x *frontend.Exchange, err error) { d.begin(x).fail(err) }

func (d *Dashboard) begin(x *frontend.Exchange) *visit {
	header := x.Writer.Header()
	// The Tenant's allowedOrigins may call tools with a token of their own. They may not read these pages.
	header.Del("Access-Control-Allow-Origin")
	header.Del("Access-Control-Expose-Headers")
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	// Under no-referrer, a browser would send its forms with the origin "null".
	header.Set("Referrer-Policy", "same-origin")
	return &visit{Dashboard: d, Exchange: x, ctx: x.HTTP.Context(), query: x.HTTP.URL.Query()}
}

func (d *Dashboard) handle(pattern string, who audience, serve func(*visit) error) {
	d.routes.HandleFunc(pattern, func(_ http.ResponseWriter, r *http.Request) {
		v := r.Context().Value(visitKey{}).(*visit)
		v.HTTP = r // which has the path's values
		err := v.admit(who)
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// admit lets through only who may use the route, and a form only if one of these pages sent it.
func (v *visit) admit(who audience) error {
	forged := fault.New(fault.OriginForbidden, "This form did not come from a page of your session, so nothing was changed. Go back, reload the page and try again.")
	if new(http.CrossOriginProtection).Check(v.HTTP) != nil {
		return forged
	}
	if who != anybody {
		if err := v.resumeSession(); err != nil {
			return err
		}
	}
	if who == admins && !v.person.Admin {
		return fault.New(fault.PermissionDenied, "This page is for the tenant's admins.")
	}
	if v.HTTP.Method != http.MethodPost {
		return nil
	}
	body, err := v.Body(maxFormBytes)
	if err != nil {
		return err
	}
	if v.form, err = url.ParseQuery(string(body)); err != nil {
		return fault.New(fault.InvalidRequest, "The form can't be read: %v.", err)
	}
	if who != anybody && subtle.ConstantTimeCompare([]byte(v.form.Get("csrf")), []byte(v.formToken())) != 1 {
		return forged
	}
	return nil
}

func (v *visit) fail(err error) {
	failure := fault.From(err)
	if failure.Code == fault.Unauthenticated {
		_ = v.redirect(v.signInLocation())
		return
	}
	if failure.Cause != nil && v.ctx.Err() == nil {
		v.Log.Error(failure.Cause, "A dashboard request failed", "request_id", v.ID)
	}
	if failure.Code == fault.RateLimited {
		v.SetErrorHeaders(failure)
	}
	status := failure.Code.Status()
	if v.render(status, "error", http.StatusText(status), failure.Message) != nil {
		http.Error(v.Writer, failure.Message, status)
	}
}

func (v *visit) redirect(location string) error {
	http.Redirect(v.Writer, v.HTTP, location, http.StatusSeeOther)
	return nil
}

// done goes back to the page that a form was on, which then says what was done.
func (v *visit) done(notice string) error {
	back, _ := url.Parse(localPath(v.form.Get("back")))
	query := back.Query()
	query.Set("done", notice)
	return v.redirect(back.EscapedPath() + "?" + query.Encode())
}

// localPath returns a place to go on to if it is one of the dashboard's, and else its first page.
func localPath(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || len(text) > maxPathLength || !strings.HasPrefix(text, Path+"/") || strings.Contains(parsed.Path, "..") || strings.Contains(text, `\`) {
		return Path
	}
	return parsed.RequestURI()
}

// maxPathLength lets a path fit in a cookie.
const maxPathLength = 1500
