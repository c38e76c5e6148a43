package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/terminal"
)

// choice is a flag with a few values.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (*choice) Type() string     { return "string" }

func (c *choice) Set(text string) error {
	if c.value = text; !slices.Contains(c.allowed, text) {
		return errors.New("it takes " + strings.Join(c.allowed, " or "))
	}
	return nil
}

// addOutputFlag adds -o, with the first format as its default.
func addOutputFlag(cmd *cobra.Command, output *choice, formats ...string) {
	*output = choice{formats[0], formats}
	cmd.Flags().VarP(output, "output", "o", "`FORMAT`: "+strings.Join(formats, " or "))
	completeFlag(cmd, "output", oneOf(formats...))
}

// reportFlags find a gateway, and say how to print its answer.
type reportFlags struct {
	tenantFlags
	output choice
}

func (f *reportFlags) addTo(cmd *cobra.Command) {
	f.tenantFlags.addTo(cmd)
	addOutputFlag(cmd, &f.output, "table", "json")
}

func (f *reportFlags) json() bool { return f.output.value == "json" }

// printArray prints a JSON array, even of nothing.
func printArray[T any](cmd *cobra.Command, items ...T) error {
	return terminal.JSON(cmd.OutOrStdout(), append([]T{}, items...))
}

func showList[T any](cmd *cobra.Command, f *reportFlags, route, whenEmpty string, columns []string, row func(T) []string) error {
	var items []T
	switch err := f.ask(cmd, http.MethodGet, route, nil, &items); {
	case err != nil:
		return err
	case f.json():
		return printArray(cmd, items...)
	case len(items) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), whenEmpty)
		return nil
	}
	rows := [][]string{columns}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return terminal.Table(cmd.OutOrStdout(), rows)
}

func showChange[T any](cmd *cobra.Command, f *reportFlags, route string, describe func(T) string) error {
	var changed T
	if err := f.ask(cmd, http.MethodPost, route, nil, &changed); err != nil {
		return err
	}
	if f.json() {
		return printArray(cmd, changed)
	}
	terminal.Say(cmd.OutOrStdout(), "%s", describe(changed))
	return nil
}

// listCell has no space in it, so that a table can be cut with awk.
func listCell[T ~string](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ",")
}

func timeCell(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format(time.RFC3339)
}
