// Package openapi serves the operations of an OpenAPI 3.0 or 3.1 document as tools.
//
// It reads the document as raw JSON, and only the parts that describe requests. pb33f/libopenapi
// builds a model of all of it, and would still leave the schemas to be converted: it adds about 10 MB
// to a binary, and peaked at 261 MiB on GitHub's 13 MB document, where this package and the vetting took 79.
package openapi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/credentials"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

// Server is the backend of an openapi source.
type Server struct {
	source      *policy.Source
	guard       *egress.Guard
	credentials *credentials.Presenter
	// documents is nil for a document from a ConfigMap.
	documents      *origin
	documentTarget string

	// current is the last document that could be used. client is set before it, and no later document changes its origin.
	current atomic.Pointer[api]
	client  *origin

	// loading is a lock that a caller can give up on. It guards last.
	loading chan struct{}
	last    version
}

// version is a document that has been read, and what came of it.
type version struct {
	etag    string
	digest  [sha256.Size]byte
	problem error
}

// New returns the backend of a source whose OpenAPI is set.
func New(source *policy.Source, guard *egress.Guard) (*Server, error) {
	s := &Server{source: source, guard: guard, credentials: credentials.New(source, guard), loading: make(chan struct{}, 1)}
	spec := source.OpenAPI
	from, fromErr := url.Parse(spec.URL)
	base, baseErr := url.Parse(spec.BaseURL)
	if fromErr != nil || baseErr != nil {
		return nil, errors.New("spec.openapi.url or spec.openapi.baseURL is malformed")
	}
	if spec.ConfigMapKeyRef == nil {
		presenter := s.credentials
		if spec.BaseURL != "" && !upstream.SameOrigin(from, base) {
			source, presenter = &policy.Source{CABundle: source.CABundle}, &credentials.Presenter{} // the headers and tokens are the API's alone
		}
		s.documents, s.documentTarget = &origin{upstream.NewClient(from, source, guard), presenter}, from.RequestURI()
	}
	return s, nil
}

// Close ends the connections.
func (s *Server) Close() {
	for _, client := range []*origin{s.documents, s.client} {
		if client != nil {
			client.Close()
		}
	}
}

// Discover reads the document, and converts it if it has changed.
func (s *Server) Discover(ctx context.Context) (backend.Listing, error) {
	if err := s.load(ctx, true); err != nil {
		return backend.Listing{}, err
	}
	return s.current.Load().listing, nil
}

// Call sends an operation's request.
func (s *Server) Call(ctx context.Context, call *backend.Call) (*backend.Result, error) {
	// After a restart, the catalog lists the saved tools before the document has been read.
	if s.current.Load() == nil {
		if err := s.load(ctx, false); err != nil {
			return nil, fmt.Errorf("%w: %w", backend.ErrNotRun, err)
		}
	}
	current := s.current.Load()
	operation := current.operations[call.Tool.Name]
	// The document may be newer than the definition that was pinned, and that the arguments were checked against.
	if operation == nil || operation.digest() != call.Tool.Digest {
		return nil, fmt.Errorf("%w: the operation has changed since it was listed", backend.ErrNotRun)
	}
	req, err := operation.request(object(call.Arguments.Raw), current.routes)
	if err != nil {
		return nil, fault.New(fault.InvalidArguments, "Nothing ran: %v.", err).Because(backend.ErrNotRun)
	}
	call.SetHeaders(req.setHeader)
	req.shown = call.Credentials

	reply, err := send(ctx, s.client, req, func(target string) bool { return operation.mayFollow(target, current.routes) })
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	if status := reply.Status(); status >= http.StatusBadRequest {
		secrets := s.credentials.Secrets(&call.Credentials)
		for _, header := range s.source.Headers {
			secrets = append(secrets, header.Value)
		}
		failure := readFailure(reply, credentials.EchoesOf(secrets))
		failure.Uncertain = status == http.StatusBadGateway || status == http.StatusGatewayTimeout
		return failure, nil
	}
	return readResult(reply)
}

// load reads the document, unless there is one already and refresh is false.
func (s *Server) load(ctx context.Context, refresh bool) error {
	select {
	case s.loading <- struct{}{}:
		defer func() { <-s.loading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !refresh && s.current.Load() != nil {
		return nil
	}
	text, etag, err := s.read(ctx)
	if errors.Is(err, errNotModified) {
		return s.last.problem
	} else if err != nil {
		return err
	}
	digest := sha256.Sum256(text)
	if digest == s.last.digest {
		s.last.etag = etag
		return s.last.problem
	}

	converted, err := convert(ctx, text, s.source)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if s.last = (version{etag, digest, err}); err != nil {
		return err
	}
	if s.client == nil {
		s.client = &origin{upstream.NewClient(converted.base, s.source, s.guard), s.credentials}
	}
	s.current.Store(converted)
	return nil
}

var errNotModified = errors.New("the document has not changed")

func (s *Server) read(ctx context.Context) (text []byte, etag string, _ error) {
	if spec := s.source.OpenAPI; s.documents == nil {
		if spec.Document == "" {
			return nil, "", errors.New(policy.MissingDocument(spec.ConfigMapKeyRef))
		}
		return []byte(spec.Document), "", nil
	}

	req := &request{method: http.MethodGet, target: s.documentTarget}
	req.setHeader("Accept", "application/json, application/yaml;q=0.9, */*;q=0.8")
	req.setHeader("Accept-Encoding", "gzip")
	if s.last.etag != "" {
		req.setHeader("If-None-Match", s.last.etag)
	}
	reply, err := send(ctx, s.documents, req, func(string) bool { return true })
	if err != nil {
		return nil, "", fmt.Errorf("fetching the document: %w", err)
	}
	defer reply.Close()
	switch status := reply.Status(); {
	case status == http.StatusNotModified && s.last.etag != "":
		return nil, "", errNotModified
	case isRedirect(status):
		return nil, "", errors.New("the document's URL redirects to another origin, or too often; put the final URL in spec.openapi.url")
	case status != http.StatusOK:
		return nil, "", fmt.Errorf("the document's URL answered HTTP %d", status)
	}
	var buffer rawjson.Buffer
	if err := buffer.Fill(reply, maxDocumentBytes); errors.Is(err, rawjson.ErrTooLong) {
		return nil, "", fmt.Errorf("the document is larger than %d MiB", maxDocumentBytes>>20)
	} else if err != nil {
		return nil, "", fmt.Errorf("fetching the document: %w", err)
	}
	return buffer.Bytes, reply.Header("ETag"), nil
}
