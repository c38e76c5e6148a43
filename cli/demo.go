package cli

import (
	"context"
	_ "embed"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/config/samples"
	"github.com/grantway/grantway/runtime/gateway"
)

//go:embed demo.txt
var walkThroughText string

const demoTenant = `apiVersion: grantway.dev/v1alpha1
kind: Tenant
metadata:
  name: demo
`

// walkThrough is what demo.txt shows.
type walkThrough struct {
	URL, Program, Manifests, Data string
	Tokens                        map[string]string // by agent
}

func newDemoCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a sample tenant with no set-up, and print calls to try",
		Long: `Run a link shortener behind a gateway, with fresh tokens, and print calls to try.
All that it makes is in a temporary folder, which it removes when it stops.`,
		Example: `  grantway demo
  grantway demo --listen 127.0.0.1:8123`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := listenOn(listen, "--listen")
			if err != nil && !cmd.Flags().Changed("listen") {
				listener, err = listenOn("127.0.0.1:0", "--listen")
			}
			if err != nil {
				return err
			}
			return runDemo(cmd, listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", defaultListen, "`ADDR` for MCP and REST; if the default is busy, a free port is used")
	return cmd
}

func runDemo(cmd *cobra.Command, listener net.Listener) error {
	// Closing the terminal also removes the folder.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	folder, err := os.MkdirTemp("", "grantway-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	shown := walkThrough{URL: localURL(listener), Program: programPath(), Manifests: filepath.Join(folder, "links"), Data: filepath.Join(folder, "data")}
	if err := os.CopyFS(folder, samples.Links); err != nil {
		return err
	}
	if shown.Tokens, err = completeSample(ctx, shown.Manifests); err != nil {
		return err
	}
	log := newLogger(cmd, slog.LevelWarn)
	source, err := openFiles(ctx, []string{shown.Manifests}, cmd.ErrOrStderr(), log)
	if err != nil {
		return err
	}

	text := template.Must(template.New("demo").Funcs(template.FuncMap{"quote": shellQuote}).Parse(walkThroughText))
	return gateway.Run(ctx, gateway.Options{
		Tenant: source.Initial().Tenant.Name, Source: source, Listener: listener, DataDir: shown.Data,
		Log: log, Stdout: cmd.OutOrStdout(),
		OnReady: func() {
			if err := text.Execute(cmd.OutOrStdout(), shown); err != nil {
				log.Error(err, "Can't print the walk-through")
			}
		},
	})
}

// completeSample adds what the sample leaves to its user: a Tenant and tokens.
func completeSample(ctx context.Context, manifests string) (map[string]string, error) {
	tokens := map[string]string{}
	for _, agent := range []string{"atlas", "scout"} {
		text, entry := newToken("demo", []v1alpha1.Permission{"links_write", "links_read", "stats_read"})
		if err := addTokenToFile(ctx, filepath.Join(manifests, "agents.yaml"), newAgent(agent, "", entry)); err != nil {
			return nil, err
		}
		tokens[agent] = text
	}
	return tokens, os.WriteFile(filepath.Join(manifests, "tenant.yaml"), []byte(demoTenant), 0o600)
}

// localURL is where this machine reaches the listener.
func localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// programPath runs this program from any folder, even if it was started by `go run`.
func programPath() string {
	if absolute, err := filepath.Abs(os.Args[0]); err == nil && filepath.Base(os.Args[0]) != os.Args[0] {
		return absolute
	}
	return os.Args[0]
}

var plainWord = regexp.MustCompile(`^[-\w./]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
