// Package monitoring gives tests the queries of the alerts and the dashboard, and checks them against a scrape.
package monitoring

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

// Query is one of an alert, a panel or a dashboard's variable.
type Query struct {
	// Owner is the name of that.
	Owner string
	// Expr is PromQL. Grafana's variables have values, as for an admin who looks at all queues and at GPUs.
	Expr string
	// Shown are the labels of the result that a legend, a summary or a menu shows.
	Shown []string
}

var (
	summaryLabel  = regexp.MustCompile(`\$labels\.(\w+)`)
	legendLabel   = regexp.MustCompile(`\{\{ *(\w+) *\}\}`)
	variableQuery = regexp.MustCompile(`^label_values\((.+), *(\w+)\)$`)

	variables = strings.NewReplacer(
		"$resource", "nvidia.com/gpu", "$queue", ".*", "$__rate_interval", "5m", "$__interval", "5m", "$__range", "6h",
	)
)

// Alerts reads the rules in the folder deploy/monitoring.
func Alerts(dir string) (queries []Query, err error) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations map[string]string
			}
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, "alerts.yaml"))
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			shown := captures(summaryLabel, fmt.Sprint(rule.Annotations))
			queries = append(queries, Query{Owner: rule.Alert, Expr: rule.Expr, Shown: shown})
		}
	}
	return queries, nil
}

// panel is a row if it has panels.
type panel struct {
	Title   string
	Panels  []panel
	Targets []struct{ Expr, LegendFormat string }
}

// Dashboard reads the one in the folder deploy/monitoring.
func Dashboard(dir string) (queries []Query, err error) {
	var file struct {
		panel
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, "dashboard.json"))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	for _, variable := range file.Templating.List {
		if variable.Type != "query" {
			continue
		}
		parts := variableQuery.FindStringSubmatch(variable.Query)
		if parts == nil {
			return nil, fmt.Errorf("the variable %s is not label_values(SERIES, LABEL)", variable.Name)
		}
		queries = append(queries, Query{Owner: variable.Name, Expr: variables.Replace(parts[1]), Shown: parts[2:]})
	}
	return append(queries, file.queries()...), nil
}

func (p panel) queries() (queries []Query) {
	for _, target := range p.Targets {
		shown := captures(legendLabel, target.LegendFormat)
		queries = append(queries, Query{Owner: p.Title, Expr: variables.Replace(target.Expr), Shown: shown})
	}
	for _, inner := range p.Panels {
		queries = append(queries, inner.queries()...)
	}
	return queries
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}
