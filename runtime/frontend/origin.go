package frontend

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/grantway/grantway/runtime/fault"
)

// checkOrigin keeps web pages from using a visitor's network position, and lets the allowed ones read replies.
func (e *Edge) checkOrigin(x *Exchange) error {
	settings, host := &x.State.Settings, x.HTTP.Host
	// A page whose name was re-pointed at 127.0.0.1 is same-origin to its browser, and gives itself away only here.
	if e.Loopback && !isLoopback(host) && !strings.EqualFold(hostname(host), settings.Host) {
		return fault.New(fault.OriginForbidden, "This gateway does not answer to the host %.100q. Use localhost, or set the Tenant's url.", host)
	}

	origins := x.HTTP.Header["Origin"]
	if len(origins) == 0 {
		return nil
	}
	origin := strings.ToLower(origins[0])
	own := e.Loopback && isLoopback(host) && origin == "http://"+strings.ToLower(host)
	if len(origins) > 1 || !own && !slices.Contains(settings.Origins, origin) {
		return fault.New(fault.OriginForbidden, "The origin %.100q may not call this gateway. Add it to the Tenant's allowedOrigins.", origin)
	}
	header := x.Writer.Header()
	header.Set("Access-Control-Allow-Origin", origins[0])
	header.Set("Access-Control-Expose-Headers", "X-Request-Id, Retry-After, WWW-Authenticate, Mcp-Session-Id")
	header.Set("Vary", "Origin")
	return nil
}

// answerPreflight reports whether the request was a browser's preflight, whose origin has been checked.
func answerPreflight(x *Exchange) bool {
	if x.HTTP.Method != http.MethodOptions || x.Header("Origin") == "" {
		return false
	}
	header := x.Writer.Header()
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", x.Header("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	x.Writer.WriteHeader(http.StatusNoContent)
	return true
}

func hostname(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

func isLoopback(hostPort string) bool {
	name := hostname(hostPort)
	if strings.EqualFold(name, "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(name)
	return err == nil && addr.IsLoopback()
}
