package cluster

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/deploy"
)

const jobSetWebhooks = "muster-jobset"

// webhooksFormat is a configuration of either sort. It takes the sort, its verb, the server, the certificate and the
// operations on JobSets.
const webhooksFormat = `
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sWebhookConfiguration
metadata: {name: ` + jobSetWebhooks + `}
webhooks:
  - name: jobsets.jobset.x-k8s.io
    clientConfig: {url: "https://%[3]s/%[2]s-jobset-x-k8s-io-v1alpha2-jobset", caBundle: %[4]s}
    rules: [{apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [%[5]s]}]
    admissionReviewVersions: [v1]
    sideEffects: None
  - name: pods.jobset.x-k8s.io
    clientConfig: {url: "https://%[3]s/%[2]s--v1-pod", caBundle: %[4]s}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    objectSelector: {matchExpressions: [{key: jobset.sigs.k8s.io/jobset-name, operator: Exists}]}
    admissionReviewVersions: [v1]
    sideEffects: None
`

// StartJobSet installs JobSet's CRD and starts its controller. It returns once the webhooks are in force, since
// that controller panics on a set without their defaults.
func (c *Cluster) StartJobSet(ctx context.Context) error {
	ctx, cancel := c.WhileRunning(ctx)
	defer cancel()
	crds, err := crdclient.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	if err := c.installCRD(ctx, crds.CustomResourceDefinitions(), deploy.JobSetCRD(), nil); err != nil {
		return err
	}
	socket, address, err := listenOnLoopback()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	args := []string{
		"--kubeconfig=" + kubeconfigFile,
		"--tls-cert-file=" + certFile,
		"--tls-private-key-file=" + keyFile,
	}
	_, err = c.start(launch{name: string(JobSet), program: JobSet, args: args, inherit: []*os.File{socket}})
	if err != nil {
		return err
	}
	if err := c.registerJobSetWebhooks(ctx, address); err != nil {
		return fmt.Errorf("register JobSet's webhooks: %w", err)
	}
	return await(ctx, "JobSet's webhooks", c.probeJobSetWebhooks)
}

// HadJobSet reports whether an earlier start of this cluster ran JobSet, whose webhooks are then still registered.
func (c *Cluster) HadJobSet(ctx context.Context) (bool, error) {
	configurations := c.client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err := configurations.Get(ctx, jobSetWebhooks, metav1.GetOptions{})
	return err == nil, unless(apierrors.IsNotFound, err)
}

func (c *Cluster) registerJobSetWebhooks(ctx context.Context, address net.Addr) error {
	certificate := base64.StdEncoding.EncodeToString(c.Config.CAData)
	mutating := fmt.Appendf(nil, webhooksFormat, "Mutating", "mutate", address, certificate, "CREATE")
	validating := fmt.Appendf(nil, webhooksFormat, "Validating", "validate", address, certificate, "CREATE, UPDATE")
	api := c.client.AdmissionregistrationV1()
	apply := metav1.PatchOptions{FieldManager: "muster", Force: new(true)}
	_, err := api.MutatingWebhookConfigurations().Patch(ctx, jobSetWebhooks, types.ApplyPatchType, mutating, apply)
	if err != nil {
		return err
	}
	_, err = api.ValidatingWebhookConfigurations().Patch(ctx, jobSetWebhooks, types.ApplyPatchType, validating, apply)
	return err
}

// probeJobSetWebhooks tries a set that lacks a default, and then one that only the other webhook refuses.
func (c *Cluster) probeJobSetWebhooks(ctx context.Context) error {
	dryRun := func(spec string) ([]byte, error) {
		const format = `{"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": {"name": "probe"},
			"spec": %s}`
		result := c.client.Discovery().RESTClient().Post().
			AbsPath("/apis/jobset.x-k8s.io/v1alpha2/namespaces", metav1.NamespaceSystem, "jobsets").
			Param("dryRun", metav1.DryRunAll).
			Body(fmt.Appendf(nil, format, spec)).
			Do(ctx)
		stored, _ := result.Raw()
		return stored, result.Error()
	}
	stored, err := dryRun(`{}`)
	if err != nil {
		return err
	}
	_, refusal := dryRun(`{"successPolicy": {"operator": "All", "targetReplicatedJobs": ["missing"]}}`)
	validated := refusal != nil && strings.Contains(refusal.Error(), "denied the request")
	if !bytes.Contains(stored, []byte("successPolicy")) || !validated {
		return errors.New("they are not in force")
	}
	return nil
}
