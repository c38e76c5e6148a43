package observe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/policy"
)

func TestOverHTTP(t *testing.T) {
	const answer = `{"catalog": {"links": {"checked": true, "tools": [{"name": "resolve"}]}}}`
	ask := func(handler http.HandlerFunc) (policy.Observations, error) {
		gateway := httptest.NewServer(handler)
		defer gateway.Close()
		address := gateway.Listener.Addr().(*net.TCPAddr)
		return OverHTTP(address.Port)(t.Context(), address.IP.String(), "sesame")
	}

	got, err := ask(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/admin/observations" && r.Header.Get("Authorization") == "Bearer sesame" {
			fmt.Fprint(w, answer)
		}
	})
	if err != nil || got.Catalog["links"].Tools[0].Name != "resolve" {
		t.Errorf("got %+v, %v", got, err)
	}

	for name, handler := range map[string]http.HandlerFunc{
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/elsewhere" {
				http.Redirect(w, r, "/elsewhere", http.StatusFound)
			}
			fmt.Fprint(w, answer)
		},
		"flood": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.Repeat(" ", maxAnswerBytes), answer)
		},
		"null tool": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"catalog": {"links": {"tools": [null]}}}`)
		},
	} {
		if _, err := ask(handler); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func TestPollerBacksOffAndGivesUpOldAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asks, tokenReads, changes atomic.Int32
		var down atomic.Bool
		poller := &Poller{
			Ask: func(context.Context, string, string) (policy.Observations, error) {
				asks.Add(1)
				if down.Load() {
					return policy.Observations{}, errors.New("refused")
				}
				return policy.Observations{Catalog: policy.Catalog{"links": {Checked: true}}}, nil
			},
			AdminToken: func(context.Context, string) (string, error) { tokenReads.Add(1); return "sesame", nil },
			Changed:    func(string) { changes.Add(1) },
		}
		ctx, target := logr.NewContext(t.Context(), logr.Discard()), Target{PodIP: "10.0.0.1", AdminSecret: "first"}
		after := func(wait time.Duration) (View, int32) {
			time.Sleep(wait)
			synctest.Wait()
			view, _ := poller.Follow(ctx, "acme", target)
			return view, asks.Swap(0)
		}

		poller.Follow(ctx, "acme", target)
		if view, asked := after(5 * time.Second); !view.Catalog["links"].Checked || asked != 5 {
			t.Errorf("at first: asked %d times, with the view %+v", asked, view)
		}
		after(time.Minute)
		if _, asked := after(10 * time.Minute); asked < 18 || asked > 20 || changes.Load() != 1 || tokenReads.Load() != 1 {
			t.Errorf("at rest: %d asks, %d changes, %d reads of the token", asked, changes.Load(), tokenReads.Load())
		}

		target.Inputs = "edited"
		poller.Follow(ctx, "acme", target)
		if _, asked := after(time.Second); asked < 2 {
			t.Errorf("after an edit: asked %d times", asked)
		}

		down.Store(true)
		if view, _ := after(grace / 2); !view.Catalog["links"].Checked || view.Silent {
			t.Errorf("within the grace: %+v", view)
		}
		if view, _ := after(grace); view.Catalog != nil || !view.Silent {
			t.Errorf("past the grace: %+v", view)
		}

		poller.Forget("acme")
		time.Sleep(time.Hour)
		if asked := asks.Load(); asked > 0 {
			t.Errorf("a forgotten gateway was asked %d times", asked)
		}
	})
}

func TestUncheckedListingReplacesACheckedOneOnlyWhenItMust(t *testing.T) {
	for name, tc := range map[string]struct {
		next policy.Catalog
		wait time.Duration
		kept bool
	}{
		"just restarted":     {policy.Catalog{"links": {Generation: 1}}, time.Second, true},
		"not listed yet":     {nil, time.Second, true},
		"edited since":       {policy.Catalog{"links": {Generation: 2}}, time.Second, false},
		"checked again":      {policy.Catalog{"links": {Generation: 1, Checked: true}}, time.Second, false},
		"unchecked for long": {policy.Catalog{"links": {Generation: 1}}, grace, false},
	} {
		var remembered memory
		start := time.Now()
		remembered.answered(policy.Observations{Catalog: policy.Catalog{"links": {Generation: 1, Checked: true, Revision: "old"}}}, start)
		remembered.answered(policy.Observations{Catalog: tc.next}, start.Add(tc.wait))
		if kept := remembered.view.Catalog["links"].Revision == "old"; kept != tc.kept {
			t.Errorf("%s: kept is %v", name, kept)
		}
	}
}
