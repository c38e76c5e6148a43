package openapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/grantway/grantway/runtime/backend/credentials"
	"github.com/grantway/grantway/runtime/upstream"
)

const maxRedirects = 3

// origin is a client, and the credentials that belong where it leads.
type origin struct {
	*upstream.Client
	credentials *credentials.Presenter
}

// send returns a reply that must be closed. It follows a GET's redirects within the origin, to the targets that mayFollow accepts.
func send(ctx context.Context, to *origin, req *request, mayFollow func(target string) bool) (*upstream.Exchange, error) {
	for target, redirects := req.target, 0; ; redirects++ {
		exchange := to.NewExchange(req.method, target)
		for _, header := range req.headers {
			exchange.SetHeader(header.key, header.text)
		}
		switch err := to.credentials.Send(ctx, exchange, &req.shown, req.body); {
		case err == nil:
		case redirects > 0:
			exchange.Close()
			return nil, fmt.Errorf("following a redirect: %v", err) //nolint:errorlint // The first request ran, so ErrNotRun must not pass.
		default:
			exchange.Close()
			return nil, err
		}
		location := exchange.Header("Location")
		if req.method != http.MethodGet || !isRedirect(exchange.Status()) || location == "" || redirects == maxRedirects {
			return exchange, nil
		}
		next, elsewhere := to.Resolve(target, location)
		if elsewhere != nil || !mayFollow(next) {
			return exchange, nil //nolint:nilerr // The redirect is the reply.
		}
		exchange.Close()
		target = next
	}
}

func isRedirect(status int) bool {
	return slices.Contains([]int{
		http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
	}, status)
}

// mayFollow refuses a redirect to another operation, which has a permission of its own.
func (o *operation) mayFollow(target string, routes []route) bool {
	escaped, _, _ := strings.Cut(target, "?")
	decoded, err := url.PathUnescape(strings.TrimPrefix(escaped, o.basePath))
	return err == nil && !o.leadsElsewhere(decoded, routes)
}
