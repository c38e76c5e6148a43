package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/protocol"
)

const (
	streamAgents = 100

	initializeRequest = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"load","version":"1"}}}`
	listenRequest     = `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
)

func measureStreams(ctx context.Context, b *bench) error {
	return errors.Join(b.holdStreams(ctx, protocol.Rev20251125), b.holdStreams(ctx, protocol.Rev20260728))
}

// holdStreams proves that the streams are open by revoking a grant, of which each must hear.
func (b *bench) holdStreams(ctx context.Context, revision string) error {
	tenant := b.server(50) + strings.Join(agents(streamAgents), "")
	g, err := b.serve(ctx, tenant+manifest("ToolGrant", "all", `subjects: [{kind: Group, name: all}], permissions: ["up:*"]`))
	if err != nil {
		return err
	}
	defer g.Stop()
	before, err := g.MiB("RssAnon")
	if err != nil {
		return err
	}

	ctx, hangUp := context.WithTimeout(ctx, 2*time.Minute)
	defer hangUp()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: writers}}
	defer client.CloseIdleConnections()
	streams := make([]io.Reader, scaled(10_000))
	for i := range streams {
		if streams[i], err = openStream(ctx, client, g.address, tokenOf(fmt.Sprint("agent-", i%streamAgents)), revision); err != nil {
			return fmt.Errorf("stream %d: %w", i, err)
		}
	}

	revoked := time.Now()
	if err := os.WriteFile(b.manifestsFile(), []byte(tenant), 0o600); err != nil {
		return err
	}
	for i, stream := range streams {
		lines := bufio.NewScanner(stream)
		for !strings.Contains(lines.Text(), "tools/list_changed") {
			if !lines.Scan() {
				return errors.Join(fmt.Errorf("stream %d ended without hearing of the change", i), lines.Err())
			}
		}
	}
	heardIn := time.Since(revoked)
	busy, busyErr := g.MiB("RssAnon")
	time.Sleep(idleTime)
	after, err := g.MiB("RssAnon")
	each := func(total float64) float64 { return (total - before) * 1024 / float64(len(streams)) }
	b.judgeSize(fmt.Sprintf("%d streams of %s: private memory for each", len(streams), revision), each(after), 40, "KiB")
	b.note("from saving a revocation until all have heard, and each one's memory then", fmt.Sprintf("%s, %.1f KiB", rounded(heardIn), each(busy)))
	return errors.Join(busyErr, err)
}

// openStream returns a stream that lasts as long as ctx.
func openStream(ctx context.Context, client *http.Client, address, token, revision string) (io.Reader, error) {
	header := http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, protocol.HeaderVersion: {revision},
	}
	send := func(method, body string) (http.Header, io.Reader, error) {
		request, err := http.NewRequestWithContext(ctx, method, "http://"+address+"/mcp", strings.NewReader(body))
		if err != nil {
			return nil, nil, err
		}
		request.Header = header.Clone()
		response, err := client.Do(request) //nolint:bodyclose // The end of ctx closes it.
		if err != nil {
			return nil, nil, err
		}
		if response.StatusCode != http.StatusOK {
			return nil, nil, fmt.Errorf("the gateway answered %s", response.Status)
		}
		return response.Header, response.Body, nil
	}

	if protocol.Modern(revision) {
		header.Set("Mcp-Method", "subscriptions/listen")
		_, stream, err := send(http.MethodPost, listenRequest)
		return stream, err
	}
	greeting, body, err := send(http.MethodPost, initializeRequest)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.Discard, body); err != nil {
		return nil, err
	}
	header.Set(protocol.HeaderSession, greeting.Get(protocol.HeaderSession))
	_, stream, err := send(http.MethodGet, "")
	return stream, err
}
