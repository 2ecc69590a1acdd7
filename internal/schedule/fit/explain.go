package fit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Total is what all pods of the demands need.
func Total(demands []Demand) Amounts {
	total := Amounts{}
	for _, d := range demands {
		total.Add(d.Needs, d.Count)
	}
	return total
}

// explain says in numbers why an attempt got stuck.
func (p *placing) explain(stuck *search) string {
	if len(p.rooms[0].nodes) == 0 {
		return "the cluster has no nodes"
	}
	clauses := p.shortages(p.demands)
	if len(clauses) == 0 {
		clauses = p.shortages([]*search{stuck})
	}
	if len(clauses) == 0 {
		clauses = []string{
			fmt.Sprintf(
				"only %d of the %d pods of %s fit%s",
				len(stuck.chosen),
				stuck.Count,
				stuck.Name,
				describe(stuck),
			),
		}
	}
	for _, says := range slices.Sorted(maps.Keys(stuck.objections)) {
		if n := stuck.objections[says]; n == 1 {
			clauses = append(clauses, "1 node is "+says)
		} else {
			clauses = append(clauses, fmt.Sprintf("%d nodes are %s", n, says))
		}
	}
	return strings.Join(clauses, "; ")
}

func (p *placing) shortages(searches []*search) (clauses []string) {
	needed := Amounts{}
	free := Amounts{}
	counted := map[*site]bool{}
	for _, s := range searches {
		needed.Add(s.Needs, s.Count)
		for _, n := range s.eligible {
			if !counted[n] {
				counted[n] = true
				for name, amount := range p.rooms[0].nodes[n.position].free {
					free[name] += max(0, amount)
				}
			}
		}
	}
	for _, name := range needed.Names() {
		// Without a node, everything is short, and the nodes' objections say more.
		if needed[name] > free[name] && (len(counted) > 0 || name == corev1.ResourcePods) {
			clauses = append(clauses, fmt.Sprintf("needs %s %s; %s are free", needed.Text(name), name, free.Text(name)))
		}
	}
	return clauses
}

func describe(s *search) string {
	var needs []string
	for _, name := range s.Needs.Names() {
		if name != corev1.ResourcePods {
			needs = append(needs, s.Needs.Text(name)+" "+string(name))
		}
	}
	for _, constraint := range []struct {
		applies func(*corev1.Pod) bool
		name    string
	}{{applies: usesHostPorts, name: "its host ports"}, {applies: attracts, name: "its pod affinity"}, {applies: repels, name: "its pod anti-affinity"}, {applies: spreads, name: "its spread"}} {
		if constraint.applies(s.Pod) {
			needs = append(needs, constraint.name)
		}
	}
	if len(needs) == 0 {
		return ""
	}
	return ", each needing " + strings.Join(needs, " and ")
}
