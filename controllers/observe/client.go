package observe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/grantway/grantway/runtime/policy"
)

const (
	askTimeout = 5 * time.Second
	// maxAnswerBytes leaves room for the names of a tenant's 10,000 tools.
	maxAnswerBytes = 32 << 20
)

// AskFunc asks the gateway at a pod's IP for its observations.
type AskFunc func(ctx context.Context, podIP, adminToken string) (policy.Observations, error)

// OverHTTP returns the AskFunc for gateways whose ops port is the given one.
func OverHTTP(port int) AskFunc {
	client := &http.Client{
		// No proxy and no redirect, so that the token goes to the pod alone.
		Transport:     &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 16 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       askTimeout,
	}
	return func(ctx context.Context, podIP, adminToken string) (policy.Observations, error) {
		var observations policy.Observations
		url := "http://" + net.JoinHostPort(podIP, strconv.Itoa(port)) + "/admin/observations"
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return observations, err
		}
		request.Header.Set("Authorization", "Bearer "+adminToken)
		response, err := client.Do(request)
		if err != nil {
			return observations, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return observations, fmt.Errorf("the gateway answered with status %d", response.StatusCode)
		}
		if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&observations); err != nil {
			return observations, fmt.Errorf("reading at most %d bytes of observations: %w", maxAnswerBytes, err)
		}
		for _, listing := range observations.Catalog {
			if slices.Contains(listing.Tools, nil) {
				return observations, errors.New("the gateway listed a null tool")
			}
		}
		return observations, nil
	}
}
