package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
)

func TestLargeRepliesTakeTurns(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, map[string]int{"/small": 10, "/large": 2 * largeReply}[r.URL.Path]))
	}))
	defer server.Close()
	var guard egress.Guard
	guard.Set(egress.NewPolicy(false))
	origin, _ := url.Parse(server.URL)
	client := NewClient(origin, &policy.Source{}, &guard)
	defer client.Close()
	read := func(ctx context.Context, turn *Turn, path string) error {
		t.Cleanup(turn.End)
		exchange := client.NewExchange(http.MethodGet, path)
		defer exchange.Close()
		if err := exchange.Send(turn.With(ctx), nil); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, exchange)
		return err
	}

	var held [largeAtATime]Turn
	for i := range held {
		if err := read(t.Context(), &held[i], "/large"); err != nil {
			t.Fatal(err)
		}
	}
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if read(brief, new(Turn), "/large") == nil {
		t.Fatal("one more was read")
	}
	err := errors.Join(read(t.Context(), new(Turn), "/small"), read(t.Context(), &held[1], "/large"))
	held[0].End()
	if err := errors.Join(err, read(t.Context(), new(Turn), "/large")); err != nil {
		t.Fatal(err)
	}
}
