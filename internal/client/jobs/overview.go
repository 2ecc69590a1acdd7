package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

// Overview is how the queues share the cluster.
type Overview struct {
	// Queues are in the order of their names.
	Queues []*Queue `json:"queues"`
	// Cluster is nil if the user may not read what it takes, and Unread then says why.
	Cluster *Room    `json:"cluster,omitempty"`
	Unread  []string `json:"unread,omitempty"`
}

// Room is what the nodes offer to gangs.
type Room struct {
	Total corev1.ResourceList `json:"total"`
	Free  corev1.ResourceList `json:"free"`
}

// Share is the part of a queue and of those below it. All but Used, Waiting and Limit need the cluster's room.
type Share struct {
	Used        corev1.ResourceList `json:"used,omitempty"`
	Entitlement corev1.ResourceList `json:"entitlement,omitempty"`
	Borrowed    corev1.ResourceList `json:"borrowed,omitempty"`
	Limit       corev1.ResourceList `json:"limit,omitempty"`
	Waiting     corev1.ResourceList `json:"waiting,omitempty"`
	// Unkept are the resources of which there is too little for the queue's guarantee.
	Unkept []corev1.ResourceName `json:"unkept,omitempty"`
}

// lists are what all who may see queues can read.
type lists struct {
	queues  []*scheduling.Queue
	gangs   []*v1alpha1.Gang
	classes []*schedulingv1.PriorityClass
	// groupTitles has those of the PodGroups, by UID.
	groupTitles map[types.UID]string
}

func readLists(ctx context.Context, api *restapi.API) (l *lists, err error) {
	l = &lists{}
	l.queues, err = restapi.List(ctx, api, plan.Queues, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	l.gangs, err = restapi.List(ctx, api, plan.Gangs, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	l.classes, err = restapi.List(ctx, api, plan.PriorityClasses, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	return l, l.readGroupTitles(ctx, api)
}

// readGroupTitles leaves a group its own name for a user who may not list the groups.
func (l *lists) readGroupTitles(ctx context.Context, api *restapi.API) error {
	if !slices.ContainsFunc(l.gangs, func(g *v1alpha1.Gang) bool { return g.Spec.Group != nil }) {
		return nil
	}
	groups, err := restapi.List(ctx, api, plan.PodGroups, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil
	}
	l.groupTitles = map[types.UID]string{}
	for _, group := range groups {
		l.groupTitles[group.UID] = kinds.All.TitleOf(PodGroups, group)
	}
	return err
}

// Queues returns all queues by name, without their shares. It reads no nodes or pods.
func Queues(ctx context.Context, api *restapi.API) ([]*Queue, error) {
	l, err := readLists(ctx, api)
	if err != nil {
		return nil, err
	}
	return lineUp(queues.NewTree(l.queues), l), nil
}

// ReadOverview works the shares out as admission does.
func ReadOverview(ctx context.Context, api *restapi.API) (*Overview, error) {
	l, err := readLists(ctx, api)
	if err != nil {
		return nil, err
	}
	objects := view.Objects{
		plan.Queues.Resource:          untyped(l.queues),
		plan.Gangs.Resource:           untyped(l.gangs),
		plan.PriorityClasses.Resource: untyped(l.classes),
	}
	o := &Overview{}
	for _, resource := range []*plan.Resource{plan.Namespaces.Resource, plan.Nodes.Resource, plan.Pods.Resource} {
		objects[resource], err = api.List(ctx, resource, metav1.NamespaceAll, "")
		if apierrors.IsForbidden(err) {
			o.Unread = []string{"entitlements and the cluster's room, because you may not list " + resource.Plural}
			// Ceilings that followed from a part of the facts would be wrong.
			delete(objects, plan.Nodes.Resource)
			break
		}
		if err != nil {
			return nil, err
		}
	}
	denied, err := objects.ListOptional(ctx, api, devices.Resources...)
	if err != nil {
		return nil, err
	}
	seen, err := view.Of(ctx, admission.Admission{}.Watches(), objects)
	if err != nil {
		return nil, err
	}
	o.fill(admission.SharingOf(seen, time.Now()), l)
	if len(denied) > 0 && slices.ContainsFunc(l.gangs, gang.ClaimsDevices) {
		o.Unread = append(o.Unread, "the devices of claims, because you may not list "+denied[0].Plural)
	}
	addPodShields(o.Queues, objects[plan.Pods.Resource])
	return o, nil
}

func (o *Overview) fill(sharing admission.Sharing, l *lists) {
	o.Queues = lineUp(sharing.Tree, l)
	if len(o.Unread) == 0 {
		o.Cluster = &Room{Total: sharing.Total.List(), Free: sharing.Free.List()}
	}
	for _, q := range o.Queues {
		if q.Node == nil {
			q.Share.Used = q.Used
			continue
		}
		figures := admission.FiguresOf(sharing, q.Node)
		q.Share = Share{
			Used:        figures.Used.List(),
			Entitlement: figures.Entitlement.List(),
			Borrowed:    figures.Borrowed.List(),
			Limit:       figures.Limit.List(),
			Waiting:     figures.Waiting.List(),
		}
		if o.Cluster != nil && q.Parent != "" {
			q.Share.Unkept = sharing.Shares[q.Node].Unkept()
		}
	}
	if o.Cluster == nil || sharing.Total[corev1.ResourcePods] == 0 {
		o.countDemand(l.gangs)
	}
}

// countDemand stands in for admission's count, to which every gang seems too large if there is no node.
func (o *Overview) countDemand(gangs []*v1alpha1.Gang) {
	demands := map[*queues.Queue]fit.Amounts{}
	for _, q := range o.Queues {
		demands[q.Node] = fit.Amounts{}
	}
	for _, g := range gangs {
		roster := gang.Parse(g)
		demand := fit.Amounts{}
		for _, set := range roster.Sets {
			if unseated := len(set.Unseated(set.Wanted)); unseated > 0 {
				demand.Add(set.SeatSize(), unseated)
			}
		}
		if g.Status.PlacedAt == nil {
			demand = fit.Max(demand, gang.SumsOf(g)).Beyond(roster.HeldSums())
		}
		for node := FindQueue(o.Queues, g.Spec.Queue).Node; node != nil && roster.Open(); node = node.Parent {
			demands[node].Add(demand, 1)
		}
	}
	for _, q := range o.Queues {
		q.Share.Waiting = demands[q.Node].List()
	}
}

// FindQueue looks in queues that are in the order of their names. It returns nil if there is none of that name.
func FindQueue(sorted []*Queue, name string) *Queue {
	i, found := slices.BinarySearchFunc(
		sorted,
		name,
		func(q *Queue, name string) int { return cmp.Compare(q.Name, name) },
	)
	if !found {
		return nil
	}
	return sorted[i]
}

// UnkeptGuarantees says of each what is wrong, in a clause that names the field.
func (q *Queue) UnkeptGuarantees() (clauses []string) {
	for _, name := range q.Share.Unkept {
		const unkept = "spec.guarantee of %s %s does not fit in %s beside the other guarantees, so it is not kept"
		within := q.Parent
		if within == queues.Root {
			within = "the cluster"
		}
		clauses = append(clauses, fmt.Sprintf(unkept, q.Node.Guarantee.Text(name), name, within))
	}
	return clauses
}

func untyped[T plan.Object](list []T) []plan.Object {
	objects := make([]plan.Object, len(list))
	for i, obj := range list {
		objects[i] = obj
	}
	return objects
}
