package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/store"
)

// reportFlags find a gateway's store, in a cluster or in a data folder, and say how to print what it holds.
type reportFlags struct {
	cluster         clusterFlags
	dataDir, output string
}

func (f *reportFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dataDir, "data", "", "use a standalone gateway's `DIR`, and not a cluster")
	cmd.Flags().StringVarP(&f.output, "output", "o", "table", "`FORMAT`: table or json")
	f.cluster.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("data", "namespace")
}

// ask calls an admin route. For a data folder it runs the route here, so that no gateway need be running.
func (f *reportFlags) ask(ctx context.Context, method, route string, reply any) error {
	if f.output != "table" && f.output != "json" {
		return fmt.Errorf("-o takes table or json, not %q", f.output)
	}
	if f.dataDir == "" {
		config, namespace, err := f.cluster.load("use --data DIR")
		if err != nil {
			return err
		}
		return askGateway(ctx, config, namespace, method, route, reply)
	}

	db, err := store.OpenExisting(ctx, f.dataDir)
	if err != nil {
		return err
	}
	defer db.Close()
	answer := httptest.NewRecorder()
	ops.Admin(db).ServeHTTP(answer, httptest.NewRequestWithContext(ctx, method, route, nil))
	return decodeAnswer(answer.Code, answer.Body, reply)
}

func decodeAnswer(status int, body io.Reader, reply any) error {
	if status != http.StatusOK {
		cause, _ := io.ReadAll(io.LimitReader(body, 1024))
		return errors.New(strings.TrimSpace(string(cause)))
	}
	return json.NewDecoder(body).Decode(reply)
}

func showList[T any](cmd *cobra.Command, f *reportFlags, route, whenEmpty string, columns []string, row func(T) []string) error {
	var items []T
	switch err := f.ask(cmd.Context(), http.MethodGet, route, &items); {
	case err != nil:
		return err
	case f.output == "json":
		return printJSON(cmd.OutOrStdout(), items)
	case len(items) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), whenEmpty)
		return nil
	}
	rows := [][]string{columns}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return printTable(cmd.OutOrStdout(), rows)
}

func showChange[T any](cmd *cobra.Command, f *reportFlags, route string, describe func(T) string) error {
	var changed T
	if err := f.ask(cmd.Context(), http.MethodPost, route, &changed); err != nil {
		return err
	}
	if f.output == "json" {
		return printJSON(cmd.OutOrStdout(), []T{changed})
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), printable(describe(changed)))
	return err
}
