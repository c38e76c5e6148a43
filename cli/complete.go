package cli

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// completionTimeout keeps a shell from hanging on a cluster that is out of reach.
const completionTimeout = 5 * time.Second

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for a flag that is not there
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// inTurn completes each argument by its own function, and any further ones by none.
func inTurn(completions ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(completions) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completions[len(args)](cmd, args, start)
	}
}

// fromGateway completes from an admin route's list. Others choose those names,
// and shells expand what they are offered, so it offers only plain words.
func fromGateway[T any](f *tenantFlags, route string, words func(item T, args []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, start string) (found []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		var items []T
		if gateway, err := f.gateway(ctx); err == nil {
			defer gateway.Close()
			_ = gateway.Ask(ctx, http.MethodGet, route, nil, &items) // with no answer there is nothing to offer
		}
		for _, item := range items {
			found = append(found, words(item, args)...)
		}
		slices.Sort(found)
		return slices.DeleteFunc(slices.Compact(found), func(word string) bool {
			return word == "" || !strings.HasPrefix(word, start) || strings.ContainsFunc(word, func(r rune) bool { return !strings.ContainsRune(plainCharacters, r) })
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/@"

func (f *tenantFlags) toolNames() cobra.CompletionFunc {
	return fromGateway(f, "/admin/tools", func(tool ops.Tool, _ []string) []string { return []string{tool.Name} })
}

func (f *tenantFlags) permissionNames() cobra.CompletionFunc {
	return fromGateway(f, "/admin/tools", func(tool ops.Tool, _ []string) []string {
		if tool.Server == policy.BuiltinServer {
			return nil
		}
		return []string{tool.Permission}
	})
}

func (f *tenantFlags) callerNames() cobra.CompletionFunc {
	return fromGateway(f, "/admin/agents", func(agent ops.Agent, _ []string) []string { return []string{agent.Caller} })
}

// agentNames writes an Agent by its bare name.
func (f *tenantFlags) agentNames() cobra.CompletionFunc {
	return fromGateway(f, "/admin/agents", func(agent ops.Agent, _ []string) []string {
		return []string{strings.TrimPrefix(agent.Caller, policy.AgentPrefix)}
	})
}

// tokenNames are those of the agent that the first argument names.
func (f *tenantFlags) tokenNames() cobra.CompletionFunc {
	return fromGateway(f, "/admin/agents", func(agent ops.Agent, args []string) (names []string) {
		for _, token := range agent.Tokens {
			if agent.Caller == callerName(args[0]) {
				names = append(names, token.Name)
			}
		}
		return names
	})
}

func (f *tenantFlags) grantNames() cobra.CompletionFunc {
	return fromGateway(f, "/admin/grants", func(grant delegation.Grant, _ []string) []string { return []string{grant.ID} })
}

func (f *tenantFlags) serverNames() cobra.CompletionFunc {
	return fromGateway(f, "/admin/status", func(status ops.Status, _ []string) []string {
		if status.Kind != v1alpha1.KindMcpServer {
			return nil
		}
		return []string{status.Name}
	})
}

func (f *tenantFlags) approvalIDs() cobra.CompletionFunc {
	return fromGateway(f, "/admin/approvals", func(approval store.Approval, _ []string) []string { return []string{approval.ID} })
}
