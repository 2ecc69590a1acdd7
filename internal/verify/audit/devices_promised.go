package audit

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/resource"

	"muster.dev/muster/internal/core/plan"
)

// A seat does not say which devices it stands for. So the check of this file looks for any way to give each promise
// devices of its own. It judges the requests for an exact number of whole devices, and passes over the others.

// devicePromise is a request that is to be met on some nodes, and whose claim has no devices yet.
type devicePromise struct {
	request *resourceapi.ExactDeviceRequest
	// nodes must all reach the devices. There are several only for a claim that pods share.
	nodes []string
	// isNew is set if the write under audit has made the promise.
	isNew bool
}

// deviceAccount gathers the promises that the sender of a write must have known.
type deviceAccount struct {
	*gangs
	write    *Write
	promises []*devicePromise
	shared   map[*deviceClaim][]*devicePromise
}

// checkDevices checks a write that has given a gang seats. Earlier promises may lack devices that have gone since, but
// the new ones must take none that those could have.
func (g *gangs) checkDevices(gang *gangLife) {
	if len(g.devices.counted) == 0 || g.unseenBy(gang.last, g.devices.lessened) {
		return
	}
	account := &deviceAccount{gangs: g, write: gang.last, shared: map[*deviceClaim][]*devicePromise{}}
	account.addAll()
	m := matching{taken: account.taken(), holders: map[deviceID]*[]deviceID{}}
	for _, p := range account.promises {
		candidates, judged := g.candidatesFor(p)
		if judged && !m.serve(candidates, p.request.Count) && p.isNew {
			report := g.about(gang.last)
			report(WholeGangs, "gang %s was promised a device of the class %s on node %s, and none is left",
				gang.Name, p.request.DeviceClassName, p.nodes[0])
			return
		}
	}
}

// addAll adds the gangs' pods, and then the seats that have none, of which the new ones come last.
func (a *deviceAccount) addAll() {
	occupied := map[gangSeat]bool{}
	for _, pod := range a.live {
		key, s := seatOf(pod.Pod)
		node := pinnedNode(pod.Pod)
		if key.Name == "" || node == "" || (pod.Spec.NodeName == "" && pod.deleted()) {
			continue
		}
		a.add(pod.Pod, node, false)
		if gang := a.current[key]; gang != nil && gang.seats[s] == node {
			occupied[gangSeat{gang: key, seat: s}] = true
		}
	}
	for _, isNew := range []bool{false, true} {
		for key, gang := range a.current {
			for _, s := range slices.SortedFunc(maps.Keys(gang.seats), compareSeats) {
				if !occupied[gangSeat{gang: key, seat: s}] && (gang.placements[s] == a.write) == isNew {
					a.add(a.podFor(gang, s), gang.seats[s], isNew)
				}
			}
		}
	}
}

func compareSeats(a, b seat) int {
	return cmp.Or(cmp.Compare(a.set, b.set), cmp.Compare(a.member, b.member))
}

// podFor returns one without a UID. It leaves out the templates that have been replaced in the life of the gang.
func (a *deviceAccount) podFor(gang *gangLife, s seat) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: gang.Namespace}}
	for _, set := range gang.Spec.PodSets {
		if set.Name == s.set {
			pod.Spec = set.Template.Spec
		}
	}
	pod.Spec.ResourceClaims = those(pod.Spec.ResourceClaims, func(entry corev1.PodResourceClaim) bool {
		went := a.devices.templateWent[templateKey(pod, entry)]
		return !a.unseenBy(gang.first, went) && !a.unseenBy(a.write, went)
	})
	return pod
}

// templateKey has no name for an entry that names a claim.
func templateKey(pod *corev1.Pod, entry corev1.PodResourceClaim) plan.Key {
	key := plan.Key{Namespace: pod.Namespace}
	if entry.ResourceClaimTemplateName != nil {
		key.Name = *entry.ResourceClaimTemplateName
	}
	return key
}

func (a *deviceAccount) add(pod *corev1.Pod, node string, isNew bool) {
	isAbsent := func(offered quantities) bool { return len(offered) == 0 }
	if slices.ContainsFunc(a.allocatable.since(node, a.horizon(a.write)), isAbsent) {
		return
	}
	for _, entry := range pod.Spec.ResourceClaims {
		claim := a.devices.claimFor(pod, entry)
		template := a.devices.templates[templateKey(pod, entry)]
		switch {
		case pod.UID == "" && template != nil:
			a.promise(template.Spec.Spec.Devices.Requests, node, isNew)
		case claim != nil && claim.deletion == nil && !a.knowsDevicesOf(claim):
			a.addClaim(claim, node, isNew)
		}
	}
	if !a.knowsDevicesOf(a.devices.ownedWith(pod, resourceapi.ExtendedResourceClaimAnnotation, "true")) {
		a.promise(a.requestsByResource(pod, node), node, isNew)
	}
}

// addClaim counts a claim once, however many pods name it.
func (a *deviceAccount) addClaim(claim *deviceClaim, node string, isNew bool) {
	promises, counted := a.shared[claim]
	if !counted {
		a.shared[claim] = a.promise(claim.Spec.Devices.Requests, node, isNew)
	}
	for _, p := range promises {
		if p.isNew && !slices.Contains(p.nodes, node) {
			p.nodes = append(p.nodes, node)
		}
	}
}

func (a *deviceAccount) promise(requests []resourceapi.DeviceRequest, node string, isNew bool) (made []*devicePromise) {
	for _, r := range requests {
		if r.Exactly != nil && (r.Exactly.AdminAccess == nil || !*r.Exactly.AdminAccess) {
			made = append(made, &devicePromise{request: r.Exactly, nodes: []string{node}, isNew: isNew})
		}
	}
	a.promises = append(a.promises, made...)
	return made
}

// requestsByResource returns what the containers of a pod ask of classes, on a node that does not list that resource.
func (g *gangs) requestsByResource(pod *corev1.Pod, node string) (requests []resourceapi.DeviceRequest) {
	requested := helpers.PodRequests(pod, helpers.PodResourcesOptions{})
	for _, name := range slices.Sorted(maps.Keys(requested)) {
		isListed := func(offered quantities) bool { return offered[name] > 0 }
		class := g.devices.classServing(name)
		if class != nil && !slices.ContainsFunc(g.allocatable.ever(node), isListed) {
			exactly := &resourceapi.ExactDeviceRequest{DeviceClassName: class.Name, Count: new(requested[name]).Value()}
			requests = append(requests, resourceapi.DeviceRequest{Exactly: exactly})
		}
	}
	return requests
}

// knowsDevicesOf takes a claim that may be nil.
func (a *deviceAccount) knowsDevicesOf(claim *deviceClaim) bool {
	return claim != nil && claim.holding != nil && !a.unseenBy(a.write, claim.holding.from)
}

// taken returns the devices that claims have. One whose pod has just ended may have seemed to be that of its seat.
func (a *deviceAccount) taken() map[deviceID]bool {
	taken := map[deviceID]bool{}
	for _, h := range a.devices.holdings {
		owner := a.pods[controllerUID(h.claim)]
		justLeft := owner != nil && !owner.active() && a.unseenBy(a.write, owner.last)
		if h.until == nil && a.knowsDevicesOf(h.claim) && !justLeft {
			for _, id := range h.devices {
				taken[id] = true
			}
		}
	}
	return taken
}

// matching gives each of some wishes a device of its own, and moves earlier ones where that makes room.
type matching struct {
	taken map[deviceID]bool
	// holders has the candidates of the wish that each device is given to.
	holders map[deviceID]*[]deviceID
}

func (m matching) serve(candidates []deviceID, count int64) bool {
	for range count {
		if !m.find(&candidates, map[deviceID]bool{}) {
			return false
		}
	}
	return true
}

func (m matching) find(candidates *[]deviceID, tried map[deviceID]bool) bool {
	for _, id := range *candidates {
		if m.taken[id] || tried[id] {
			continue
		}
		tried[id] = true
		if m.holders[id] == nil || m.find(m.holders[id], tried) {
			m.holders[id] = candidates
			return true
		}
	}
	return false
}
