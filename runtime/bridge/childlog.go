package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	maxLogChars = 2000
	// logWindow is how much of a line is searched for secrets. It is far more than is
	// logged, so that the cut never leaves the start of one.
	logWindow = 64 << 10

	logLinesPerSecond = 50
	logBurst          = 500
)

// childLog takes what all of a server's processes write beside the protocol.
type childLog struct {
	logr.Logger
	blanker *strings.Replacer
	budget  *rate.Limiter
	dropped *atomic.Int64
}

func newChildLog(log logr.Logger, secrets []string) *childLog {
	return &childLog{Logger: log, blanker: newBlanker(secrets), budget: rate.NewLimiter(logLinesPerSecond, logBurst), dropped: new(atomic.Int64)}
}

// hiding returns a log within the same budget that blanks other secrets.
func (l *childLog) hiding(secrets []string) *childLog {
	other := *l
	other.blanker = newBlanker(secrets)
	return &other
}

func newBlanker(secrets []string) *strings.Replacer {
	var forms []string
	for _, secret := range secrets {
		quoted := rawjson.String(secret)
		forms = append(forms, string(quoted[1:len(quoted)-1]))
		for line := range strings.Lines(secret) {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	// Longest first, or a secret that starts with another would show its end.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		if form != "" {
			pairs = append(pairs, form, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// blank returns text that is fit for a log or a status.
func (l *childLog) blank(text string) string {
	return fmt.Sprintf("%.*s", maxLogChars, strings.ToValidUTF8(l.blanker.Replace(text), "\uFFFD"))
}

func (l *childLog) line(pid int, stream string, text []byte) {
	if text = bytes.TrimSpace(text[:min(len(text), logWindow)]); len(text) == 0 {
		return
	}
	if !l.budget.Allow() {
		l.dropped.Add(1)
		return
	}
	values := []any{"pid", pid, stream, l.blank(string(text))}
	if dropped := l.dropped.Swap(0); dropped > 0 {
		values = append(values, "linesDropped", dropped)
	}
	l.Info("The server wrote", values...)
}

// follow logs the start of each line of a process's standard error, until it ends.
func (l *childLog) follow(pid int, stderr io.Reader) {
	reader := bufio.NewReaderSize(stderr, logWindow)
	for midLine := false; ; {
		text, err := reader.ReadSlice('\n')
		if !midLine {
			l.line(pid, "stderr", text)
		}
		if midLine = errors.Is(err, bufio.ErrBufferFull); err != nil && !midLine {
			return
		}
	}
}
