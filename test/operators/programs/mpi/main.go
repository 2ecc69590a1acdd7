// Command mpi runs the MPI Operator's controller, with the operator's flags.
// The operator's own program always serves its health on port 8080 of every interface. This one listens on nothing.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	"github.com/kubeflow/mpi-operator/cmd/mpi-operator/app/options"
	kubeflow "github.com/kubeflow/mpi-operator/pkg/apis/kubeflow/v2beta1"
	mpi "github.com/kubeflow/mpi-operator/pkg/client/clientset/versioned"
	mpiinformers "github.com/kubeflow/mpi-operator/pkg/client/informers/externalversions"
	"github.com/kubeflow/mpi-operator/pkg/controller"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	volcano "volcano.sh/apis/pkg/client/clientset/versioned"
)

// resync makes up for a race in the operator. It counts each event towards a job's back-off, so after a burst, an
// event that comes during the last sync is put off for minutes. A finished job's workers then keep their nodes.
const resync = 3 * time.Second

func main() {
	flags := options.NewServerOption()
	flags.AddFlags(flag.CommandLine)
	flag.Parse()
	log.Fatal(run(context.Background(), flags))
}

func run(ctx context.Context, flags *options.ServerOption) error {
	config, err := clientcmd.BuildConfigFromFlags(flags.MasterURL, os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	if err := kubeflow.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	stockClient := kubernetes.NewForConfigOrDie(config)
	mpiClient := mpi.NewForConfigOrDie(config)
	stock := informers.NewSharedInformerFactory(stockClient, 0)
	own := mpiinformers.NewSharedInformerFactory(mpiClient, resync)
	core := stock.Core().V1()
	operator, err := controller.NewMPIJobController(
		ctx, stockClient, mpiClient, volcano.NewForConfigOrDie(config), nil,
		core.ConfigMaps(), core.Secrets(), core.Services(), stock.Batch().V1().Jobs(), core.Pods(),
		stock.Scheduling().V1().PriorityClasses(), own.Kubeflow().V2beta1().MPIJobs(), flags,
	)
	if err != nil {
		return err
	}
	stock.Start(ctx.Done())
	own.Start(ctx.Done())
	operator.PodGroupCtrl.StartInformerFactory(ctx.Done())
	return operator.Run(flags.Threadiness, ctx.Done())
}
