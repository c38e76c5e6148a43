package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
)

// moment is a flag that takes a time, or a length of time from now.
type moment struct {
	time.Time
	// past makes a length count backwards.
	past bool
}

func (*moment) String() string { return "" }
func (*moment) Type() string   { return "time" }

func (m *moment) Set(text string) (err error) {
	length, _ := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if count, err := strconv.ParseUint(days, 10, 16); err == nil {
			length = time.Duration(count) * 24 * time.Hour
		}
	}
	switch {
	case length > 0 && m.past:
		m.Time = time.Now().Add(-length)
	case length > 0:
		m.Time = time.Now().Add(length)
	default:
		m.Time, err = time.Parse(time.RFC3339, text)
	}
	if err != nil {
		return errors.New("it takes a positive length such as 90m, 24h or 7d, or a time such as 2030-01-31T09:00:00Z")
	} else if !m.past && m.Before(time.Now()) {
		return errors.New("that is in the past")
	}
	return nil
}

// field is nil if the flag was not given.
func (m *moment) field() *metav1.Time {
	if m.IsZero() {
		return nil
	}
	return &metav1.Time{Time: m.Time}
}

// callerName lets a bare name stand for an Agent.
func callerName(text string) string {
	if text == "" || text == policy.AnonymousName || strings.Contains(text, ":") {
		return text
	}
	return policy.AgentPrefix + text
}

func permissions(words []string) (list []v1alpha1.Permission) {
	for _, word := range words {
		list = append(list, v1alpha1.Permission(strings.TrimSpace(word)))
	}
	return list
}

const anyNumber = math.MaxInt

// takes checks that a command has from one to most arguments, and shows its usage if not.
func takes(most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		problem := ""
		for _, arg := range args {
			if arg == "" {
				problem = "an argument is empty"
			}
		}
		if len(args) == 0 {
			problem = "an argument is missing"
		} else if len(args) > most {
			problem = fmt.Sprintf("%q is one argument too many", args[most])
		}
		if problem == "" {
			return nil
		}
		return fmt.Errorf("%s; usage: %s", problem, strings.TrimSuffix(cmd.UseLine(), " [flags]"))
	}
}

const argumentsUsage = "the arguments, as a `JSON` object, or - to read them from standard input"

// readArguments returns what --args gives, or nil if it was left out.
func readArguments(cmd *cobra.Command, flag string) ([]byte, error) {
	if flag != "-" {
		return []byte(flag), nil
	}
	text, err := readText(cmd.InOrStdin(), "standard input", frontend.MaxRequestBytes)
	return []byte(cmp.Or(string(text), "{}")), err
}

// readText reads UTF-8, or UTF-16 with a byte order mark.
func readText(in io.Reader, name string, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s has more than %d MiB", name, limit>>20)
	}
	return text, err
}
