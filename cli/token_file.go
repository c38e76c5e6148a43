package cli

import (
	"context"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// addTokenToFile adds the agent's one token to the Agent of its name, or else appends the agent.
func addTokenToFile(ctx context.Context, path string, agent *v1alpha1.Agent) error {
	manifest, err := kubeyaml.Marshal(agent)
	if err != nil {
		return err
	}
	var fresh yaml.Node
	if err := yaml.Unmarshal(manifest, &fresh); err != nil {
		return err
	}
	token := valueOf(valueOf(fresh.Content[0], "spec"), "tokens").Content[0]

	return editManifest(ctx, path, policy.Ref{Kind: v1alpha1.KindAgent, Name: agent.Name}, manifest, func(current *yaml.Node) error {
		spec, err := ownValue(current, "spec", yaml.MappingNode)
		if err != nil {
			return err
		}
		tokens, err := ownValue(spec, "tokens", yaml.SequenceNode)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(tokens.Content, func(entry *yaml.Node) bool { return valueOf(entry, "name").Value == agent.Spec.Tokens[0].Name }) {
			return tokenNameTaken(agent)
		}
		tokens.Content = append(tokens.Content, token)
		return nil
	})
}
