package cli

import (
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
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

// demoSample is what the demo must know of a sample, beside its manifests.
type demoSample struct {
	// Agent is the one that gets a token.
	Agent, Endpoint string
	// withoutModel says what is lost, and is "" for a sample that uses none.
	withoutModel string
}

var demoSamples = map[string]demoSample{
	"swarm":     {"atlas", "/mcp", ""},
	"assistant": {"desk", "/api/v1/mcp", "the agent loop is off, and the tools work"},
	"decisions": {"planner", "/api/mcp", "the tools are listed, and a call fails and costs nothing"},
}

// demo is one run of a sample. Its exported fields are for demo.txt.
type demo struct {
	demoSample
	model demoModel

	Sample, URL, Link, Token string
	Program, Manifests, Data string
	HasModel                 bool
	ModelNote                string
}

func newDemoCommand() *cobra.Command {
	var (
		d      demo
		listen string
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a sample tenant with no set-up, and print calls to try",
		Long: `Run a sample tenant, and print its URL, a fresh token, calls to try and a link to its dashboard.
All that it makes is in a temporary folder, which it removes when it stops.

  swarm      agents register, share out tasks, review each other and shorten links
  assistant  a handbook, skills, a memory for each account, and an agent loop
  decisions  paid second opinions from a model

The last two take their model from the flags, or else from OPENAI_API_KEY and
OPENAI_BASE_URL, or ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.`,
		Example: `  grantway demo
  grantway demo --sample assistant --listen 127.0.0.1:8123
  grantway demo --sample decisions --model-url http://localhost:11434/v1 --model llama3.2`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := d.choose(); err != nil {
				return err
			}
			listener, err := listenOn(listen, "--listen")
			if err != nil && !cmd.Flags().Changed("listen") {
				listener, err = listenOn("127.0.0.1:0", "--listen")
			}
			if err != nil {
				return err
			}
			return d.run(cmd, listener)
		},
	}
	cmd.Flags().StringVar(&d.Sample, "sample", "swarm", "the sample's `NAME`: swarm, assistant or decisions")
	cmd.Flags().StringVar(&listen, "listen", defaultListen, "`ADDR` for MCP and REST; if the default is busy, a free port is used")
	d.model.addFlags(cmd)
	_ = cmd.RegisterFlagCompletionFunc("sample", cobra.FixedCompletions(slices.Sorted(maps.Keys(demoSamples)), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// choose settles on the sample and its model.
func (d *demo) choose() (err error) {
	var known bool
	if d.demoSample, known = demoSamples[d.Sample]; !known {
		return fmt.Errorf("there is no sample %q; --sample takes swarm, assistant or decisions", d.Sample)
	}
	if d.withoutModel == "" {
		if d.model != (demoModel{}) {
			return fmt.Errorf("the sample %s uses no model; add --sample assistant or --sample decisions", d.Sample)
		}
		return nil
	}
	if d.HasModel, err = d.model.resolve(os.Getenv); d.HasModel {
		d.ModelNote = "Model: " + d.model.String()
	} else {
		d.ModelNote = "There is no model, so " + d.withoutModel + ".\n" +
			"For one, set OPENAI_API_KEY or ANTHROPIC_API_KEY, or give --model-url and --model."
	}
	return err
}

func (d *demo) run(cmd *cobra.Command, listener net.Listener) error {
	// Closing the terminal also removes the folder.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	folder, err := os.MkdirTemp("", "grantway-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	d.URL, d.Program = gateway.LocalURL(listener), programPath()
	d.Manifests, d.Data = filepath.Join(folder, d.Sample), filepath.Join(folder, "data")
	if err := d.writeManifests(ctx); err != nil {
		return err
	}
	log := newLogger(cmd, slog.LevelWarn)
	source, err := openFiles(ctx, []string{d.Manifests}, cmd.ErrOrStderr(), log)
	if err != nil {
		return err
	}
	return runStandalone(ctx, gateway.Options{
		Tenant: d.Sample, Source: withModelKey{source, d.model.key}, Listener: listener, DataDir: d.Data,
		Log: log, Stdout: cmd.OutOrStdout(),
		OnReady: func() {
			if err := d.printWalkThrough(cmd); err != nil {
				log.Error(err, "Can't print the walk-through")
			}
		},
	}, []string{d.Manifests})
}

// writeManifests copies the sample, and adds what it leaves to its user: a token and a model.
func (d *demo) writeManifests(ctx context.Context) error {
	sample, err := fs.Sub(samples.Tenants, d.Sample)
	if err != nil {
		return err
	}
	if err := os.CopyFS(d.Manifests, sample); err != nil {
		return err
	}
	for _, forClusters := range []string{"kustomization.yaml", "namespace.yaml"} {
		if err := os.Remove(filepath.Join(d.Manifests, forClusters)); err != nil {
			return err
		}
	}
	if d.withoutModel != "" {
		if err := d.model.writeTo(d.Manifests); err != nil {
			return err
		}
	}
	var entry v1alpha1.Token
	d.Token, entry = newToken("demo", []v1alpha1.Permission{"*"})
	return addTokenToFile(ctx, filepath.Join(d.Manifests, "agents.yaml"), newAgent(d.Agent, "", entry))
}

func (d *demo) printWalkThrough(cmd *cobra.Command) (err error) {
	if d.Link, err = dashboardLink(cmd.Context(), d.Data); err != nil {
		return err
	}
	text := template.Must(template.New("demo").Funcs(template.FuncMap{"quote": shellQuote}).Parse(walkThroughText))
	return text.Execute(cmd.OutOrStdout(), d)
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
