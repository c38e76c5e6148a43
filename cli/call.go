package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/clients"
	"github.com/grantway/grantway/cli/reach"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/visible"
)

type callOptions struct {
	tenant                            tenantFlags
	url, token, arguments, grant, key string
	output                            choice
}

func newCallCommand() *cobra.Command {
	var o callOptions
	cmd := &cobra.Command{
		Use:   "call TOOL [--args JSON]",
		Short: "Call a tool with an agent's token, and print its result",
		Long: `Call a tool as an agent would, with the token in $` + clients.TokenVariable + `, or anonymously without one.
The call is decided, limited, charged and recorded like any other. An admin's rights add nothing to it.`,
		Example: `  export GRANTWAY_TOKEN=$(grantway token create atlas --scope 'links:*' -n acme)
  grantway call links_shorten --args '{"url": "https://example.com"}' -n acme

  # With no cluster access at all, at most once, for one owner
  grantway call billing_refund --args - --key refund-1042 --grant support-refunds --url https://acme.mcp.example.com < refund.json`,
		Args:              takes(1),
		ValidArgsFunction: inTurn(o.tenant.toolNames()),
		RunE:              o.run,
	}
	flags := cmd.Flags()
	flags.Var((*nonEmpty)(&o.arguments), "args", argumentsUsage)
	flags.Var((*nonEmpty)(&o.token), "token", "the `TOKEN` itself, which other users can see in the process list (default $"+clients.TokenVariable+")")
	flags.Var((*nonEmpty)(&o.grant), "grant", "run under this `GRANT`")
	flags.Var((*nonEmpty)(&o.key), "key", "an idempotency `KEY`, under which the call runs at most once")
	o.tenant.addTo(cmd)
	addURLFlag(cmd, &o.url)
	addOutputFlag(cmd, &o.output, "result", "json")
	completeFlag(cmd, "grant", o.tenant.grantNames())
	return cmd
}

// baseURL is a flag that takes a gateway's URL, or that of its MCP endpoint.
type baseURL string

func (u *baseURL) String() string { return string(*u) }
func (*baseURL) Type() string     { return "string" }

func (u *baseURL) Set(text string) error {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(text, "?#") {
		return errors.New("it takes a URL such as https://acme.mcp.example.com")
	}
	*u = baseURL(strings.TrimSuffix(strings.TrimSuffix(text, "/"), "/mcp"))
	return nil
}

func addURLFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().Var((*baseURL)(into), "url", "use the gateway at this `URL`, with no kubeconfig or data folder")
	cmd.MarkFlagsMutuallyExclusive("url", "data", "namespace")
}

func (o *callOptions) run(cmd *cobra.Command, args []string) error {
	body, err := readArguments(cmd, o.arguments)
	if err != nil {
		return err
	}
	envelope, err := o.send(cmd, args[0], body)
	if err != nil {
		return err
	}
	var reply struct {
		OK    bool
		Data  json.RawMessage
		Error struct{ Code, Message string }
	}
	if json.Unmarshal(envelope, &reply) != nil || !reply.OK && reply.Error.Code == "" {
		return errors.New("the reply is not a Grantway gateway's")
	}
	switch {
	case o.output.value == "json":
		if err = terminal.JSON(cmd.OutOrStdout(), envelope); err == nil && !reply.OK {
			err = errReported
		}
		return err
	case reply.OK:
		return terminal.JSON(cmd.OutOrStdout(), reply.Data)
	case reply.Error.Code == "unauthenticated":
		return fmt.Errorf("%s: this needs an agent's token in $%s", reply.Error.Code, clients.TokenVariable)
	default:
		return fmt.Errorf("%s: %s", reply.Error.Code, visible.Line(reply.Error.Message))
	}
}

// send sets no deadline, since the gateway holds each call to its tool's.
func (o *callOptions) send(cmd *cobra.Command, tool string, body []byte) (envelope json.RawMessage, err error) {
	defer terminal.Progress(cmd.ErrOrStderr(), "Calling "+tool)()
	if o.url == "" {
		gateway, err := o.tenant.gateway(cmd.Context())
		if err != nil {
			return nil, err
		}
		defer gateway.Close()
		if o.url = gateway.PublicURL; o.url == "" {
			return nil, reach.NotRunning(o.tenant.dataDir)
		}
	}
	request, err := http.NewRequestWithContext(cmd.Context(), http.MethodPost, o.url+"/api/v1/tools/"+url.PathEscape(tool), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token := strings.TrimSpace(cmp.Or(o.token, os.Getenv(clients.TokenVariable))); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for header, value := range map[string]string{"Grantway-Grant": o.grant, "Idempotency-Key": o.key} {
		if value != "" {
			request.Header.Set(header, value)
		}
	}
	response, err := reach.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&envelope); err != nil {
		return nil, fmt.Errorf("%s answered %s, and not with a gateway's JSON: %w", o.url, response.Status, err)
	}
	return envelope, nil
}
