package preflight

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/client/submit"
)

const trainingOperator = "Kubeflow's Training Operator"

// operators has the project that makes the pods of each well-known kind of job that is not Muster's.
var operators = map[schema.GroupKind]string{
	{Group: "kubeflow.org", Kind: "JAXJob"}:                            trainingOperator,
	{Group: "kubeflow.org", Kind: "PaddleJob"}:                         trainingOperator,
	{Group: "kubeflow.org", Kind: "PyTorchJob"}:                        trainingOperator,
	{Group: "kubeflow.org", Kind: "TFJob"}:                             trainingOperator,
	{Group: "kubeflow.org", Kind: "XGBoostJob"}:                        trainingOperator,
	{Group: "kubeflow.org", Kind: "MPIJob"}:                            "Kubeflow's MPI Operator",
	{Group: "trainer.kubeflow.org", Kind: "TrainJob"}:                  "Kubeflow Trainer",
	{Group: "ray.io", Kind: "RayCluster"}:                              "KubeRay",
	{Group: "ray.io", Kind: "RayJob"}:                                  "KubeRay",
	{Group: "ray.io", Kind: "RayService"}:                              "KubeRay",
	{Group: "sparkoperator.k8s.io", Kind: "SparkApplication"}:          "the Spark Operator",
	{Group: "sparkoperator.k8s.io", Kind: "ScheduledSparkApplication"}: "the Spark Operator",
	{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"}:       "the LeaderWorkerSet controller",
}

// operatorOf returns "" unless the item is known to need one.
func operatorOf(item submit.Item) string {
	return operators[item.Source.GroupVersionKind().GroupKind()]
}

// explainMissingOperator is for a kind that the cluster does not serve.
func (c *check) explainMissingOperator(item submit.Item) {
	lacks := "this cluster lacks"
	if c.Local {
		lacks = "the local cluster does not run"
	}
	const needs = "the kind %s needs an operator to make its pods, %s, which %s"
	const remedy = "Apply it with kubectl where that operator is installed, " +
		"and Muster will schedule its pods as a gang. Or write it as a Volcano Job, which needs no operator."
	c.refuse(item.Source.Obstacle("kind", fmt.Sprintf(needs, item.Source.GetKind(), operatorOf(item), lacks), remedy))
}

// checkOperatorJobs explains an input whose only jobs are those of operators. Beside a job of Muster's, they are
// applied like any other object.
func (c *check) checkOperatorJobs() {
	if len(c.Obstacles) > 0 || slices.ContainsFunc(c.items, func(item submit.Item) bool { return item.Kind != nil }) {
		return
	}
	for _, item := range c.items {
		if operator := operatorOf(item); operator != "" {
			const notOurs = "the kind %s is run by an operator, %s, and Muster only schedules its pods"
			const remedy = "Apply it with kubectl. 'muster list', 'why' and 'logs' then show it."
			c.refuse(item.Source.Obstacle("kind", fmt.Sprintf(notOurs, item.Source.GetKind(), operator), remedy))
		}
	}
}
