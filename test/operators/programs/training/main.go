// Command training runs the Training Operator's controller of PyTorchJobs, as --gang-scheduler-name=volcano sets it up.
// The operator's own program always serves webhooks on every interface. This one listens on nothing.
package main

import (
	"errors"
	"log"

	kubeflow "github.com/kubeflow/training-operator/pkg/apis/kubeflow.org/v1"
	"github.com/kubeflow/training-operator/pkg/config"
	"github.com/kubeflow/training-operator/pkg/controller.v1/common"
	"github.com/kubeflow/training-operator/pkg/controller.v1/pytorch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	volcano "volcano.sh/apis/pkg/client/clientset/versioned"
)

func main() {
	log.Fatal(run())
}

func run() error {
	ctrl.SetLogger(klog.Background())
	config.Config.PyTorchInitContainerImage = config.PyTorchInitContainerImageDefault
	config.Config.PyTorchInitContainerMaxTries = config.PyTorchInitContainerMaxTriesDefault
	if err := errors.Join(kubeflow.AddToScheme(scheme.Scheme), scheduling.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	withVolcano := common.GenVolcanoSetupFunc(volcano.NewForConfigOrDie(manager.GetConfig()))
	const workers = 1
	if err := pytorch.NewReconciler(manager, withVolcano).SetupWithManager(manager, workers); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
