package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	requestTimeout = 30 * time.Second
	// settleTime lets the last audit batch be written, so that its cost counts.
	settleTime = 200 * time.Millisecond

	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

var lastID atomic.Int64

type measurement struct {
	rate, cpuMicros, residentMiB float64
	p50, p99                     time.Duration
}

func measure(s *subject, c benchCase, length time.Duration) (measurement, error) {
	client := &fasthttp.HostClient{Addr: s.address}
	defer client.CloseIdleConnections()
	before, _, err := s.usage()
	if err != nil {
		return measurement{}, err
	}

	latencies, failures := make([][]time.Duration, c.connections), make([]error, c.connections)
	began := time.Now()
	var workers sync.WaitGroup
	for i := range c.connections {
		workers.Go(func() { latencies[i], failures[i] = work(client, c, length) })
	}
	workers.Wait()
	elapsed := time.Since(began)
	time.Sleep(settleTime)
	after, resident, err := s.usage()
	if err := errors.Join(err, errors.Join(failures...)); err != nil {
		return measurement{}, err
	}

	all := slices.Concat(latencies...)
	m := summarize(all, elapsed)
	m.cpuMicros, m.residentMiB = float64((after-before).Microseconds())/float64(len(all)), resident
	return m, nil
}

func summarize(latencies []time.Duration, elapsed time.Duration) measurement {
	slices.Sort(latencies)
	return measurement{rate: float64(len(latencies)) / elapsed.Seconds(), p50: latencies[len(latencies)/2], p99: latencies[len(latencies)*99/100]}
}

// work sends one request after another, each with an id of its own, and checks every reply.
func work(client *fasthttp.HostClient, c benchCase, length time.Duration) (latencies []time.Duration, err error) {
	var request fasthttp.Request
	var response fasthttp.Response
	body, err := prepare(client, c, &request)
	for end := time.Now().Add(length); err == nil && time.Now().Before(end); {
		id := `{"jsonrpc":"2.0","id":` + strconv.FormatInt(lastID.Add(1), 10) + ","
		if c.path == viaREST {
			id = ""
		}
		if c.charged {
			request.Header.Set("Idempotency-Key", "key-"+strconv.FormatInt(1e9+lastID.Add(1), 10))
		}
		request.SetBodyString(id)
		request.AppendBodyString(body)

		began := time.Now()
		err = client.DoTimeout(&request, &response, requestTimeout)
		latencies = append(latencies, time.Since(began))
		reply := response.Body()
		if err == nil && (response.StatusCode() != fasthttp.StatusOK || !bytes.Contains(reply, []byte(id)) || !bytes.Contains(reply, []byte(c.expect))) {
			err = fmt.Errorf("wrong reply: %d %.300s", response.StatusCode(), reply)
		}
	}
	return latencies, err
}

// prepare sets the request up as a real client of the path would, and returns its body after the id.
func prepare(client *fasthttp.HostClient, c benchCase, request *fasthttp.Request) (string, error) {
	header := &request.Header
	header.SetMethod(fasthttp.MethodPost)
	header.SetHost(client.Addr)
	header.SetRequestURI("/mcp")
	header.SetContentType("application/json")
	header.Set("Authorization", "Bearer "+token)
	header.Set("Accept", "application/json, text/event-stream")
	method, params := "tools/list", ""
	if c.tool != "" {
		method, params = "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, c.tool, c.arguments)
	}

	switch c.path {
	case viaREST:
		if header.SetRequestURI("/api/v1/tools/" + c.tool); c.tool == "" {
			header.SetMethod(fasthttp.MethodGet)
		}
		return c.arguments, nil
	case viaModern:
		header.Set("Mcp-Protocol-Version", "2026-07-28")
		header.Set("Mcp-Method", method)
		if params == "" {
			params = modernMeta
		} else {
			header.Set("Mcp-Name", c.tool)
			params += "," + modernMeta
		}
	case viaLegacy, viaUnlimited:
		var greeting fasthttp.Response
		request.SetBodyString(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`)
		if err := client.DoTimeout(request, &greeting, requestTimeout); err != nil {
			return "", err
		}
		header.Set("Mcp-Protocol-Version", "2025-11-25")
		header.SetBytesV("Mcp-Session-Id", greeting.Header.Peek("Mcp-Session-Id"))
	default:
		header.SetRequestURI(c.upstream)
	}
	return fmt.Sprintf(`"method":%q,"params":{%s}}`, method, params), nil
}
