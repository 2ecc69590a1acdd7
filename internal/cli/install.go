package cli

import (
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/controller"
	"muster.dev/muster/internal/kinds"
)

// settingsFlags are those that install and manifests share.
type settingsFlags struct {
	install.Settings
	defaultsFile, memory string
}

// leastMemory is below what an idle replica uses, so it refuses only a slip in the unit.
var leastMemory = resource.MustParse("32Mi")

var errNoImage = usageError(
	"name the controller's image with --image; 'go run ./deploy/image' in Muster's source builds it",
)

func (f *settingsFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Image, "image", "", "the controller's image")
	cmd.Flags().Var(&f.Kinds, "kinds", kinds.All.Usage())
	cmd.Flags().StringVar(&f.defaultsFile, "defaults-file", "", kinds.All.DefaultsUsage())
	cmd.Flags().StringVar(&f.memory, "memory", "",
		"the memory that each replica requests, such as 256Mi (default: enough for 50,000 pods)")
}

func (f *settingsFlags) read(cmd *cobra.Command) error {
	if strings.ContainsFunc(f.Image, unicode.IsSpace) {
		return usageError("--image is %q; it cannot have a space in it", f.Image)
	}
	if strings.Contains(f.Image, "://") {
		return usageError("--image is %q; give it without a scheme, as in example.com/muster-controller:v1", f.Image)
	}
	if err := notEmpty(cmd, "image", "defaults-file", "memory"); err != nil {
		return err
	}
	if f.memory != "" {
		amount, err := resource.ParseQuantity(f.memory)
		if err != nil || amount.Cmp(leastMemory) < 0 {
			return usageError("--memory is %q; it must be an amount of at least %s", f.memory, &leastMemory)
		}
		f.Memory = amount
	}
	_, text, err := controller.ReadDefaults(f.defaultsFile)
	if err != nil {
		return usageError("%w", err)
	}
	f.Defaults = string(text)
	return nil
}

func newInstallCommand() *cobra.Command {
	var target clusterFlags
	var waiting waitFlags
	var settings settingsFlags
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade Muster on a cluster",
		Long: `Install applies the CRDs, the controller, its rights and its admission policies. It is safe to repeat.
Flags that are left out keep the values of the earlier installation.

With --wait, it exits with 3 if the controller is not ready in time, and says what holds it up.`,
		Example: `  muster install --image example.com/muster-controller:v1 --wait
  muster install --kinds jobs,volcano-jobs`,
		Args: cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			if err := settings.read(cmd); err != nil {
				return err
			}
			if err := waiting.validate(cmd); err != nil {
				return err
			}
			client, _, err := target.connect(cmd)
			if err != nil {
				return err
			}
			c := install.Cluster{Client: client, Say: sayTo(cmd.OutOrStdout())}
			switch earlier, err := c.Installed(cmd.Context()); {
			case err != nil:
				return err
			case earlier != nil && earlier.HelmRelease != "":
				return usageError("Muster is the Helm release %q; change it with 'helm upgrade'", earlier.HelmRelease)
			case earlier != nil:
				settings.Settings = settings.Or(*earlier)
			case settings.Image == "":
				return errNoImage
			}
			if err := c.Install(cmd.Context(), settings.Settings); err != nil {
				return err
			}
			return waiting.report(cmd.Context(), c)
		}),
	}
	target.addTo(cmd)
	settings.addTo(cmd)
	waiting.addTo(cmd)
	return cmd
}
