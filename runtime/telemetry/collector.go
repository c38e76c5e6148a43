package telemetry

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"
)

const (
	maxTries      = 3
	firstRetry    = 500 * time.Millisecond
	maxReplyBytes = 64 << 10
)

// retryable are the statuses after which OTLP lets a client try again.
var retryable = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// collector sends spans by OTLP over HTTP. The SDK's own client for that links all of gRPC into every gateway.
type collector struct {
	*settings
	client    *http.Client
	log       logr.Logger
	dropped   func(spans int)
	complaint rate.Sometimes
}

func newCollector(s *settings, log logr.Logger, dropped func(int)) *collector {
	return &collector{settings: s, log: log, dropped: dropped, complaint: rate.Sometimes{Interval: time.Minute}, client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls, IdleConnTimeout: time.Minute},
		Timeout:   s.timeout,
		// The headers are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Start and Stop have nothing to do.
func (*collector) Start(context.Context) error { return nil }
func (*collector) Stop(context.Context) error  { return nil }

// UploadTraces reports its own failures, which the SDK would print outside the gateway's log.
func (c *collector) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	if err := c.upload(ctx, spans); err != nil {
		for _, resource := range spans {
			for _, scope := range resource.ScopeSpans {
				c.dropped(len(scope.Spans))
			}
		}
		c.complaint.Do(func() { c.log.Error(err, "Spans were dropped") })
	}
	return nil
}

func (c *collector) upload(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans}) // on the wire, the same as an ExportTraceServiceRequest
	if err != nil {
		return err
	}
	if c.gzip {
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, _ = writer.Write(body) // a buffer takes all
		_ = writer.Close()
		body = zipped.Bytes()
	}
	for try, pause := 1, firstRetry; ; try, pause = try+1, 2*pause {
		retry, after, err := c.post(ctx, body)
		if !retry || try == maxTries {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(max(pause, after)):
		}
	}
}

func (c *collector) post(ctx context.Context, body []byte) (retry bool, after time.Duration, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return false, 0, err
	}
	request.Header = c.headers.Clone()
	if request.Header.Set("Content-Type", "application/x-protobuf"); c.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := c.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return true, 0, fmt.Errorf("the collector can't be reached: %w", failure.Err) // without the URL, which may hold a key
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes)
	if response.StatusCode/100 == 2 {
		return false, 0, nil
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return slices.Contains(retryable, response.StatusCode), time.Duration(seconds) * time.Second, fmt.Errorf("the collector answered HTTP %d", response.StatusCode)
}
