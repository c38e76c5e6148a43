// Package terminal prints what callers, tenants and upstreams wrote, so that it stays text.
package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"go.yaml.in/yaml/v3"

	"github.com/grantway/grantway/cli/yamltext"
	"github.com/grantway/grantway/runtime/visible"
)

// Say prints one line.
func Say(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, visible.Line(fmt.Sprintf(format, args...)))
}

// Table shows an empty cell as "-", so that columns can be cut with awk.
func Table(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = visible.Line(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// JSON prints a value, indented.
func JSON(out io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(out, visible.Text(text.String()))
	return err
}

// YAML prints documents.
func YAML(out io.Writer, documents ...*yaml.Node) error {
	text, err := yamltext.Encode(documents...)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, visible.Text(string(text)))
	return err
}

// Counted gives "1 fault" or "2 faults".
func Counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// Summary puts the start of a text on one line, for a cell of a table.
func Summary(text string) string {
	const width = 80
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}
