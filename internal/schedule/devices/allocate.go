package devices

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/go-logr/logr"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
)

// These bound the allocator's search, which can be exponential. A step is about one device that it tries.
const (
	// usualSteps are granted on every node.
	usualSteps = 256
	// mostSteps are granted until the pods with like claims have wasted mostWasted in one decision.
	mostSteps  = 4096
	mostWasted = 8 * mostSteps
	// mostSkipped bounds the free devices of an alternative that is left out for lack of more. The scheduler tries
	// every subset of them, and with many it would run out of time.
	mostSkipped = 16
)

// features are those that Kubernetes enables. They only matter for fields that the API server drops without them.
var features = structured.Features{
	AdminAccess:             true,
	ConsumableCapacity:      true,
	DeviceBindingAndStatus:  true,
	DeviceTaints:            true,
	FractionalCapacityRange: true,
	PartitionableDevices:    true,
	PrioritizedList:         true,
}

const searchTooCostly = "too costly to search for devices that meet its claims"

// attempt is all that the outcome of an allocation depends on, if the stock is plain.
type attempt struct {
	// specs are those of the claims to allocate, encoded.
	specs string
	stock *Stock
	// taken has a byte for each device of the stock.
	taken string
}

// outcome has an allocation for each claim, or else an objection.
type outcome struct {
	allocations []*allocation
	objection   string
}

// allocate returns a new grant for each of a pod's open claims, or else an objection.
func (l *Ledger) allocate(open []want, stock *Stock) (grants []*Grant, objection string) {
	if len(open) == 0 {
		return nil, ""
	}
	for _, one := range open {
		for _, r := range one.requests {
			if !r.couldBeMetBy(stock, l.isFree) {
				return nil, "without " + r.describe("free ")
			}
		}
	}
	found := l.recallOrSearch(open, stock)
	for i, a := range found.allocations {
		grants = append(grants, &Grant{allocation: a, claim: open[i].key()})
	}
	return grants, found.objection
}

func (l *Ledger) isFree(o option, d *device) bool { return o.admin || l.whole[d.id] == 0 }

// recallOrSearch spares the many what-ifs of one decision, and its jobs with like claims, from repeating a search.
func (l *Ledger) recallOrSearch(open []want, stock *Stock) outcome {
	var taken []byte
	for _, s := range stock.slices {
		for _, d := range s.devices {
			taken = append(taken, byte(min(math.MaxUint8, min(1, l.whole[d.id])+len(l.shares[d.id]))))
		}
	}
	key := attempt{specs: l.encode(open), stock: stock, taken: string(taken)}
	if found, known := l.outcomes[key]; known {
		return found
	}
	found := l.search(key.specs, open, stock)
	// Where the key does not tell all, giving up is the only outcome that is safe to repeat.
	if stock.plain || found.objection == searchTooCostly {
		l.outcomes[key] = found
	}
	return found
}

func (l *Ledger) encode(open []want) (specs string) {
	for _, one := range open {
		if _, known := l.encoded[one.spec]; !known {
			// A spec always encodes, and sorts its maps as it does.
			data, _ := one.spec.Marshal()
			l.encoded[one.spec] = string(data)
		}
		specs += l.encoded[one.spec]
	}
	return specs
}

// withoutHopeless leaves out the alternatives for which too few devices are free. Constraints and configuration may
// still name them, and then apply to nothing, as for any alternative that is not chosen.
func (l *Ledger) withoutHopeless(one want, stock *Stock) resourceapi.ResourceClaimSpec {
	spec := *one.spec
	spec.Devices.Requests = slices.Clone(spec.Devices.Requests)
	for i, r := range spec.Devices.Requests {
		var hopeful []resourceapi.DeviceSubRequest
		for j, alternative := range r.FirstAvailable {
			o := one.requests[i][j]
			if free := o.usableIn(stock, l.isFree); free >= o.count || free > mostSkipped {
				hopeful = append(hopeful, alternative)
			}
		}
		spec.Devices.Requests[i].FirstAvailable = hopeful
	}
	return spec
}

func (l *Ledger) search(specs string, open []want, stock *Stock) outcome {
	claims := make([]*resourceapi.ResourceClaim, len(open))
	for i, one := range open {
		claims[i] = &resourceapi.ResourceClaim{Spec: l.withoutHopeless(one, stock)}
	}
	budget := newBudget(max(usualSteps, min(mostSteps, mostWasted-l.wasted[specs])))
	results, err := l.runAllocator(budget, claims, stock)
	if len(results) == 0 {
		l.wasted[specs] += max(0, budget.steps-usualSteps)
		return outcome{objection: objectionTo(stock, err)}
	}
	var found outcome
	for i := range results {
		found.allocations = append(found.allocations, allocationOf(&results[i]))
	}
	return found
}

// runAllocator makes a new one each time, since an allocator remembers what was left of the counters.
func (l *Ledger) runAllocator(
	ctx context.Context,
	claims []*resourceapi.ResourceClaim,
	stock *Stock,
) ([]resourceapi.AllocationResult, error) {
	offered := l.catalog.slicesFor(stock)
	state := l.stateOf(stock)
	allocator, err := structured.NewAllocator(ctx, features, state, l.catalog.classes, offered, allocatorPrograms())
	if err != nil {
		return nil, err
	}
	return allocator.Allocate(ctx, stock.node, claims)
}

// stateOf covers whole pools, since a device on another node can draw on the same counters.
func (l *Ledger) stateOf(stock *Stock) structured.AllocatedState {
	state := structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}
	for _, p := range stock.pools {
		for _, s := range p.slices {
			for i := range s.devices {
				l.addTo(state, s.devices[i].id)
			}
		}
	}
	return state
}

func (l *Ledger) addTo(state structured.AllocatedState, id structured.DeviceID) {
	if l.whole[id] > 0 {
		state.AllocatedDevices.Insert(id)
	}
	for _, share := range l.shares[id] {
		state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, share.ShareID))
		state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, share.ConsumedCapacity))
	}
}

// objectionTo takes the allocator's error, which is nil if the devices simply do not suit.
func objectionTo(stock *Stock, err error) string {
	switch {
	case errors.Is(err, errOutOfSteps):
		return searchTooCostly
	case slices.ContainsFunc(stock.pools, (*pool).isIncomplete):
		return "waiting for a driver to publish all ResourceSlices of a pool"
	case errors.Is(err, structured.ErrFailedAllocationOnNode):
		return "given an invalid pool of devices by a driver"
	default:
		return "without free devices that meet the constraints, capacities and tolerations of its claims"
	}
}

var errOutOfSteps = errors.New("the search has taken too many steps")

// budget is a context that ends after so many steps. The allocator asks for Err once in each.
type budget struct {
	context.Context
	steps, allowed int
}

func newBudget(allowed int) *budget {
	return &budget{Context: logr.NewContext(context.Background(), logr.Discard()), allowed: allowed}
}

func (b *budget) Err() error {
	b.steps++
	if b.steps > b.allowed {
		return errOutOfSteps
	}
	return nil
}
