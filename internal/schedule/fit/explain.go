package fit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Explain says in numbers why demands that have no ClaimObstacle do not fit. It looks at every node.
func (c *Cluster) Explain(demands []Demand) string {
	if len(c.nodes) == 0 {
		return "the cluster has no nodes"
	}
	t := c.newTrial(demands, Limits{})
	if clauses := t.shortagesOfSums(); len(clauses) > 0 || len(t.searches) == 0 {
		return strings.Join(clauses, "; ")
	}
	stuck := t.hardestFirst()[0]
	isHard := slices.ContainsFunc(demands, Demand.KeepsToDomain)
	if isHard {
		if clause := t.explainDomains(); clause != "" {
			return strings.Join(append([]string{clause}, c.objections(stuck.Shape)...), "; ")
		}
	}
	// The totals often say it all, and spare a search that may be long.
	clauses := t.shortages(t.searches)
	if len(clauses) == 0 {
		before := c.Checkpoint()
		stuck = t.greedy(false)
		if stuck == nil {
			c.Rollback(before)
			return whyNotAnywhere(isHard)
		}
		clauses = t.shortages([]*search{stuck})
	}
	if len(clauses) == 0 {
		clauses = []string{t.describeStuck(stuck)}
	}
	return strings.Join(append(clauses, c.objections(stuck.Shape)...), "; ")
}

// whyNotAnywhere is for pods that would fit if they could spread.
func whyNotAnywhere(isHard bool) string {
	if isHard {
		return "finds no domains that have room for all its pods together"
	}
	return ""
}

func (t *trial) describeStuck(s *search) string {
	if len(t.searches) == 1 && s.Count == 1 {
		return "no node has room for a pod" + describe(s.Shape, " that needs ")
	}
	needs := describe(s.Shape, ", each needing ")
	return fmt.Sprintf("only %d of the %d pods of %s fit%s", len(s.placed), s.Count, s.Name, needs)
}

func (t *trial) shortages(searches []*search) (clauses []string) {
	needed := Amounts{}
	for _, s := range searches {
		for _, a := range s.amounts {
			needed[a.name] += a.value * int64(s.Count)
		}
	}
	sum := t.newVector()
	eligibleNodes := 0
	for _, n := range t.nodes {
		if slices.ContainsFunc(searches, func(s *search) bool { return s.eligibility.includes(n) }) {
			eligibleNodes++
			sum.addPositive(n.free)
		}
	}
	free := t.amountsOf(sum)
	for _, name := range needed.Names() {
		// Without a node, everything is short, and the nodes' objections say more.
		if needed[name] > free[name] && (eligibleNodes > 0 || name == corev1.ResourcePods) {
			clauses = append(clauses, fmt.Sprintf("needs %s; %s are free", needed.Phrase(name), free.Text(name)))
		}
	}
	return clauses
}

// objections counts the nodes that would refuse the pod however much room they had, or for want of the right devices.
func (c *Cluster) objections(shape *Shape) (clauses []string) {
	equipment, _ := c.equipmentRules(shape)
	rules := slices.Concat(nodeRules(shape), equipment, c.volumeRules(shape))
	counts := map[string]int{}
	for _, n := range c.nodes {
		says := rules.objection(n)
		if says == "" {
			says = c.deviceObjection(shape, n)
		}
		counts[says]++
	}
	delete(counts, "")
	for _, says := range slices.Sorted(maps.Keys(counts)) {
		if counts[says] == 1 {
			clauses = append(clauses, "1 node is "+says)
		} else {
			clauses = append(clauses, fmt.Sprintf("%d nodes are %s", counts[says], says))
		}
	}
	return clauses
}

// describe leaves out the lead if the pod needs nothing.
func describe(shape *Shape, lead string) string {
	var needs []string
	for _, name := range shape.SeatSize().Names() {
		if name != corev1.ResourcePods {
			needs = append(needs, shape.SeatSize().Text(name)+" "+string(name))
		}
	}
	note := func(applies bool, constraint string) {
		if applies {
			needs = append(needs, constraint)
		}
	}
	note(shape.hasHostPorts(), "its host ports")
	note(shape.hasAffinity(), "its pod affinity")
	note(shape.hasAntiAffinity(), "its pod anti-affinity")
	note(shape.hasSpread(), "its spread")
	note(shape.hasVolumes(), "its volumes")
	for _, claim := range shape.Pod.Spec.ResourceClaims {
		if claim.ResourceClaimName != nil {
			needs = append(needs, "the devices of the ResourceClaim "+*claim.ResourceClaimName)
		}
	}
	if len(needs) == 0 {
		return ""
	}
	return lead + strings.Join(needs, " and ")
}
