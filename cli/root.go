// Package cli holds the commands of `grantway`, each in a file of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/runtime/visible"
)

// errReported fails a command whose output has said all there is to say.
var errReported = errors.New("reported")

// Main runs the command line, and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program without waiting for calls

	err := newRootCommand().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "Error:", visible.Text(err.Error()))
	}
	return 1
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "grantway",
		Short: "A gateway for agents' tools, where a call needs both a token's scope and an owner's grant",
		Example: `  # See it work, with no set-up
  grantway demo`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	program := filepath.Base(os.Args[0])
	if strings.HasPrefix(program, "kubectl") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl grantway"}
	}
	// kubectl runs a program of this name to complete a plugin's arguments.
	if strings.HasPrefix(program, "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Set up", newDemoCommand(), newServeCommand(), newValidateCommand(), newImportCommand(), newConnectCommand())
	section("Give and take access", newTokenCommand(), newGrantCommand(), newAgentCommand(), newApprovalsCommand(), newPinCommand())
	section("Look and try", newStatusCommand(), newToolsCommand(), newCanICommand(), newCallCommand(), newAuditCommand(), newUsageCommand(), newDashboardCommand())
	section("Keep safe", newBackupCommand(), newRestoreCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// commandGroup shows the first example of each of its commands. A misspelt one fails, where cobra would print the help and succeed.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	var examples []string
	for _, cmd := range commands {
		for line := range strings.SplitSeq(cmd.Example, "\n") {
			if !strings.HasPrefix(line, "  #") {
				examples = append(examples, line)
				break
			}
		}
	}
	group.Example = strings.Join(examples, "\n")
	group.AddCommand(commands...)
	return group
}
