package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
)

// These bound what selectors may cost, in the units of CEL, in which an ordinary one takes some 10 for a device.
// Unlike a timeout, they give the same answer on every machine.
const (
	mostCostAtOnce = 10_000
	// All devices together may take costPerDevice each, and spareCost more.
	costPerDevice = 100
	spareCost     = 250_000
)

// These bound the memory of results.
const (
	mostPrograms         = 256
	mostVerdictsPerSlice = 256
)

var errTooCostly = errors.New("is too costly to evaluate")

// The results that this file keeps are those of pure functions, so no decision depends on an earlier one.
var (
	celFeatures = cel.Features{EnableConsumableCapacity: true}
	programs    = lru.New(mostPrograms)
	// allocatorPrograms have no tighter bound than Kubernetes'. They meet only devices that the others have passed.
	allocatorPrograms = sync.OnceValue(func() *cel.Cache { return cel.NewCache(mostPrograms, celFeatures) })
)

// selection is the expressions that a device must all pass, in the order in which the allocator tries them.
type selection struct {
	expressions []string
	key         string
}

func selectionOf(selectors ...[]resourceapi.DeviceSelector) (s selection) {
	for _, selector := range slices.Concat(selectors...) {
		s.expressions = append(s.expressions, ptr.Deref(selector.CEL, resourceapi.CELDeviceSelector{}).Expression)
	}
	s.key = strings.Join(s.expressions, "\x00")
	return s
}

func compile(expression string) *cel.CompilationResult {
	if known, found := programs.Get(expression); found {
		return known.(*cel.CompilationResult)
	}
	options := cel.Options{CostLimit: new(uint64(mostCostAtOnce)), DisableCostEstimation: true}
	program := cel.GetCompiler(celFeatures).CompileCELExpression(expression, options)
	programs.Add(expression, &program)
	return &program
}

// verdict is what a selection makes of the devices of one slice.
type verdict struct {
	selected []*device
	cost     uint64
	// fault is about the first device on which a selector failed, or is nil. It names the selector.
	fault error
}

// verdicts spare each decision from evaluating all selectors on all devices again.
type verdicts struct {
	mu          sync.Mutex
	bySelection map[string]*verdict
}

func (s *slice) judge(by selection) *verdict {
	s.verdicts.mu.Lock()
	defer s.verdicts.mu.Unlock()
	known := s.verdicts.bySelection[by.key]
	if known != nil {
		return known
	}
	if s.verdicts.bySelection == nil || len(s.verdicts.bySelection) == mostVerdictsPerSlice {
		s.verdicts.bySelection = map[string]*verdict{}
	}
	v := &verdict{}
	for i := 0; i < len(s.devices) && !errors.Is(v.fault, errTooCostly); i++ {
		v.add(&s.devices[i], by)
	}
	s.verdicts.bySelection[by.key] = v
	return v
}

func (v *verdict) add(d *device, by selection) {
	for _, expression := range by.expressions {
		matches, cost, err := evaluate(expression, d)
		v.cost += cost
		if cost > mostCostAtOnce || v.cost > spareCost {
			v.fault = tooCostly(expression)
			return
		}
		if err != nil && v.fault == nil {
			v.fault = fmt.Errorf("the selector %s, which %w", quoted(expression), err)
		}
		if !matches {
			return
		}
	}
	v.selected = append(v.selected, d)
}

func tooCostly(expression string) error {
	return fmt.Errorf("the selector %s, which %w", quoted(expression), errTooCostly)
}

func evaluate(expression string, d *device) (matches bool, cost uint64, err error) {
	program := compile(expression)
	if program.Error != nil {
		summary, _, _ := strings.Cut(program.Error.Detail, "\n")
		return false, 0, errors.New("is invalid: " + summary)
	}
	matches, details, err := program.DeviceMatches(context.Background(), cel.Device{
		Driver:                   d.id.Driver.String(),
		AllowMultipleAllocations: d.AllowMultipleAllocations,
		Attributes:               d.Attributes,
		Capacity:                 d.Capacity,
	})
	cost = ptr.Deref(details.ActualCost(), 0)
	if err != nil {
		return false, cost, fmt.Errorf("fails on the device %s: %w", d.id, err)
	}
	return matches, cost, nil
}

// quoted is an expression for a message: on one line, and short.
func quoted(expression string) string {
	const longest = 120
	text := []rune(strings.Join(strings.Fields(expression), " "))
	if len(text) > longest {
		return "`" + string(text[:longest]) + "…`"
	}
	return "`" + string(text) + "`"
}
