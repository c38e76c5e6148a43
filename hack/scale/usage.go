package main

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"time"

	"k8s.io/client-go/discovery"
)

var (
	writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*,group="(.*?)",resource="(\w+)",.*,verb="(?:APPLY|POST|PUT|PATCH|DELETE\w*)",.*\} (\S+)$`)
	cpuCounter   = regexp.MustCompile(`(?m)^process_cpu_seconds_total (\S+)$`)
)

// usage is what the API server has done so far, by its own metrics.
type usage struct {
	// writes counts requests to change something, whether or not they did. Leader election's are left out.
	writes int
	cpu    time.Duration
}

func (c *cluster) usage(ctx context.Context) (used usage, err error) {
	text, err := c.get(ctx, "/metrics")
	if err != nil {
		return used, err
	}
	writes, cpu := writeCounter.FindAllStringSubmatch(string(text), -1), cpuCounter.FindStringSubmatch(string(text))
	if writes == nil || cpu == nil {
		return used, errors.New("the API server's metrics lack its writes or its CPU time")
	}
	for _, match := range writes {
		count, err := strconv.ParseFloat(match[3], 64)
		if err != nil {
			return used, err
		}
		// Leader election records a core Event. The operator's own are in events.k8s.io.
		if group, resource := match[1], match[2]; resource != "leases" && (resource != "events" || group != "") {
			used.writes += int(count)
		}
	}
	used.cpu, err = time.ParseDuration(cpu[1] + "s")
	return used, err
}

func (c *cluster) get(ctx context.Context, path string) ([]byte, error) {
	raw, err := discovery.NewDiscoveryClientForConfig(c.env.Config)
	if err != nil {
		return nil, err
	}
	return raw.RESTClient().Get().AbsPath(path).DoRaw(ctx)
}
