package cli

import (
	"bufio"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/install"
)

func newUninstallCommand() *cobra.Command {
	var target clusterFlags
	var yes, purge bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Muster from a cluster, and let go of every pod",
		Long: `Uninstall says what is still running, and asks. Then it removes the controller and lets go of all pods:
those that run carry on, and those that wait for their gang are deleted, as are guards and their budgets.
Pods that wait for a PodGroup are never deleted, but left to the scheduler.
CRDs and jobs stay. It is safe to repeat.`,
		Example: `  muster uninstall
  muster uninstall --yes --purge`,
		Args: cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			client, _, err := target.connect(cmd)
			if err != nil {
				return err
			}
			c := install.Cluster{Client: client, Say: sayTo(cmd.OutOrStdout())}
			if c.RunsOwnController(cmd.Context()) {
				// That controller would go on, and miscount the pods that had been let go.
				return usageError("this local cluster runs its own controller, which ends with 'muster up'")
			}
			if err := c.Forewarn(cmd.Context(), purge); err != nil {
				return err
			}
			if !yes {
				if err := confirm(cmd, "Uninstall Muster? [y/N]"); err != nil {
					return err
				}
			}
			return c.Uninstall(cmd.Context(), purge)
		}),
	}
	target.addTo(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&purge, "purge", false,
		"also delete Muster's CRDs, every object of those kinds, and its namespace")
	return cmd
}

func confirm(cmd *cobra.Command, question string) error {
	cmd.PrintErr(question, " ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
		return context.Cause(cmd.Context())
	case answer := <-answers:
		if !slices.Contains([]string{"y", "yes"}, answer) {
			return usageError("nothing was changed; answer yes, or pass --yes")
		}
		return nil
	}
}
