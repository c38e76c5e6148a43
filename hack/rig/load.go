package rig

import (
	"bytes"
	"cmp"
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
	settleTime = 250 * time.Millisecond

	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

// Client is how a load speaks.
type Client int

// The clients. Bare sends MCP's requests with no handshake, as to an upstream or a blind proxy.
const (
	Bare Client = iota
	Legacy
	Modern
	REST
)

// Load is one request, sent again and again, each time with an id of its own.
type Load struct {
	Client Client
	// Address is on loopback. Path is the MCP endpoint's.
	Address, Path, Token string
	// Tool is "" for a list.
	Tool, Arguments string
	// Keyed gives each call an idempotency key.
	Keyed bool
	// Expect must be in every reply.
	Expect      string
	Connections int
}

// Measurement is one run of a load.
type Measurement struct {
	Requests                     int
	Rate, CPUMicros, ResidentMiB float64
	P50, P99                     time.Duration
}

var lastID atomic.Int64

// Measure runs the load against a process, and checks every reply. The handshakes do not count.
func (l Load) Measure(p *Process, length time.Duration) (Measurement, error) {
	var before time.Duration
	m, err := l.run(length, func() (err error) {
		before, err = p.CPU()
		return err
	})
	if err != nil {
		return m, fmt.Errorf("%w\n%s", err, p.Output())
	}
	time.Sleep(settleTime)
	after, err := p.CPU()
	if err == nil {
		m.CPUMicros = float64((after - before).Microseconds()) / float64(m.Requests)
		m.ResidentMiB, err = p.MiB("VmRSS")
	}
	return m, err
}

// Run sends one request after another on each connection.
func (l Load) Run(length time.Duration) (Measurement, error) {
	return l.run(length, func() error { return nil })
}

func (l Load) run(length time.Duration, connected func() error) (none Measurement, err error) {
	client := &fasthttp.HostClient{Addr: l.Address}
	defer client.CloseIdleConnections()
	callers := make([]*Caller, l.Connections)
	for i := range callers {
		if callers[i], err = l.Connect(client); err != nil {
			return none, err
		}
	}
	if err := connected(); err != nil {
		return none, err
	}

	latencies, failures := make([][]time.Duration, len(callers)), make([]error, len(callers))
	began := time.Now()
	var workers sync.WaitGroup
	for i, caller := range callers {
		workers.Go(func() {
			for failures[i] == nil && (latencies[i] == nil || time.Since(began) < length) {
				sent := time.Now()
				_, failures[i] = caller.Call()
				latencies[i] = append(latencies[i], time.Since(sent))
			}
		})
	}
	workers.Wait()
	return Summarize(slices.Concat(latencies...), time.Since(began)), cmp.Or(failures...)
}

// Summarize sorts the latencies, of which there must be some.
func Summarize(latencies []time.Duration, elapsed time.Duration) Measurement {
	slices.Sort(latencies)
	n := len(latencies)
	return Measurement{Requests: n, Rate: float64(n) / elapsed.Seconds(), P50: latencies[n/2], P99: latencies[n*99/100]}
}

// Caller sends a load's request, from one goroutine.
type Caller struct {
	load     Load
	client   *fasthttp.HostClient
	request  fasthttp.Request
	response fasthttp.Response
	// body is what follows the id.
	body string
}

// Call returns the reply's status, and an error unless the reply is the expected one.
func (c *Caller) Call() (status int, err error) {
	id := `"id":` + strconv.FormatInt(lastID.Add(1), 10) + ","
	if c.request.SetBodyString(`{"jsonrpc":"2.0",` + id); c.load.Client == REST {
		id = ""
		c.request.ResetBody()
	}
	if c.load.Keyed {
		c.request.Header.Set("Idempotency-Key", "key-"+strconv.FormatInt(1e9+lastID.Add(1), 10))
	}
	c.request.AppendBodyString(c.body)

	if err := c.client.DoTimeout(&c.request, &c.response, requestTimeout); err != nil {
		return 0, err
	}
	status, reply := c.response.StatusCode(), c.response.Body()
	if status != fasthttp.StatusOK || !bytes.Contains(reply, []byte(id)) || !bytes.Contains(reply, []byte(c.load.Expect)) {
		err = fmt.Errorf("wrong reply: %d %.300s", status, reply)
	}
	return status, err
}

// Connect sets the request up as a real client would, handshake and all.
func (l Load) Connect(client *fasthttp.HostClient) (*Caller, error) {
	c := &Caller{load: l, client: client}
	header := &c.request.Header
	header.SetMethod(fasthttp.MethodPost)
	header.SetHost(l.Address)
	header.SetRequestURI(l.Path)
	header.SetContentType("application/json")
	header.Set("Authorization", "Bearer "+l.Token)
	header.Set("Accept", "application/json, text/event-stream")
	method, params := "tools/list", ""
	if l.Tool != "" {
		method, params = "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, l.Tool, l.Arguments)
	}

	switch l.Client {
	case REST:
		if header.SetRequestURI("/api/v1/tools/" + l.Tool); l.Tool == "" {
			header.SetMethod(fasthttp.MethodGet)
		}
		c.body = l.Arguments
		return c, nil
	case Modern:
		header.Set("Mcp-Protocol-Version", "2026-07-28")
		header.Set("Mcp-Method", method)
		if params == "" {
			params = modernMeta
		} else {
			header.Set("Mcp-Name", l.Tool)
			params += "," + modernMeta
		}
	case Legacy:
		if err := c.greet(); err != nil {
			return nil, err
		}
	case Bare:
	}
	c.body = fmt.Sprintf(`"method":%q,"params":{%s}}`, method, params)
	return c, nil
}

func (c *Caller) greet() error {
	c.request.SetBodyString(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"load","version":"1"}}}`)
	if err := c.client.DoTimeout(&c.request, &c.response, requestTimeout); err != nil {
		return err
	}
	c.request.Header.Set("Mcp-Protocol-Version", "2025-11-25")
	c.request.Header.SetBytesV("Mcp-Session-Id", c.response.Header.Peek("Mcp-Session-Id"))
	c.request.SetBodyString(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c.client.DoTimeout(&c.request, &c.response, requestTimeout)
}
