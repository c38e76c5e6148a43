//go:build browser

// Package browser uses the dashboard in headless Chromium.
package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "write a picture of each page, in light, in dark and on a phone, to this `folder`")

type step = chromedp.Action[chromedp.Void]

// browser is a Chromium with a profile of its own.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
	)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if logged, ok := event.(*cdplog.EventEntryAdded); ok && logged.Entry.Source == "security" {
			t.Errorf("the browser complains: %s", logged.Entry.Text)
		}
	}))
	t.Cleanup(cancel)
	b := &browser{t, ctx}
	b.do(screen(desktop))
	return b
}

func (b *browser) do(steps ...step) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// load takes steps that lead to another page, and waits for it.
func (b *browser) load(steps ...step) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.load(chromedp.Navigate(url))
}

// element is an expression for one. The driver's own selectors go by its copy of the page, which can lag behind a load.
func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

func click(selector string) step {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		box, err := chromedp.Run(ctx, chromedp.Evaluate[[4]float64](
			`(e => { e.scrollIntoView({block: "center"}); const r = e.getClientRects()[0]; return [r.x, r.y, r.width, r.height] })(`+element(selector)+`)`))
		if err != nil {
			return fmt.Errorf("find %s: %w", selector, err)
		}
		return chromedp.Do(ctx, chromedp.MouseClickXY(box[0]+box[2]/2, box[1]+box[3]/2))
	})
}

func typeIn(selector, text string) step {
	return chromedp.Steps(chromedp.Evaluate[chromedp.Void](element(selector)+".focus()"), chromedp.KeyEvent(text))
}

func result[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return result(b, chromedp.Evaluate[string](element(selector)+".innerText"))
}

// sees fails unless the page shows each of the texts.
func (b *browser) sees(texts ...string) {
	b.t.Helper()
	page := b.text("body")
	for _, text := range texts {
		if !strings.Contains(page, text) {
			b.t.Fatalf("want %q on the page:\n%s", text, page)
		}
	}
}

type device struct {
	name, scheme  string
	width, height int64
}

var (
	desktop = device{"light", "light", 1280, 800}
	devices = []device{{"phone", "light", 375, 740}, {"dark", "dark", 1280, 800}, desktop}
)

func screen(d device) step {
	return chromedp.Steps(chromedp.EmulateViewport(d.width, d.height), chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: d.scheme}}})
		return err
	}))
}

// inspect checks that the page is styled and fits each device, and takes its pictures if they were asked for.
func (b *browser) inspect(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, d := range devices {
		b.do(screen(d))
		backgrounds[result(b, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`))] = true
		if width := result(b, chromedp.Evaluate[int64](`document.documentElement.scrollWidth`)); width > d.width {
			b.t.Errorf("%s is %d pixels wide on a screen of %d", name, width, d.width)
		}
		if *screenshots != "" {
			b.do(chromedp.Evaluate[chromedp.Void](`scrollTo(0, 0)`))
			if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+d.name+".png"), result(b, chromedp.FullScreenshot(100)), 0o600); err != nil {
				b.t.Fatal(err)
			}
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s has the backgrounds %v in light and dark", name, backgrounds)
	}
}
