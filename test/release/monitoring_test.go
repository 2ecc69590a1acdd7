//go:build release

package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"muster.dev/muster/test/monitoring"
)

const (
	monitoringDir = "../../deploy/monitoring"
	alertCases    = "testdata/alerts.yaml"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	run(t, ".", "SUCCESS", "promtool", "test", "rules", alertCases)
}

func TestEveryAlertIsTestedBothWaysAndHasARemedy(t *testing.T) {
	var cases struct {
		Tests []struct {
			Checks []struct {
				Alert  string `json:"alertname"`
				Firing []any  `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	check(t, yaml.Unmarshal(must(os.ReadFile(alertCases))(t), &cases))
	firing := map[string]bool{}
	silent := map[string]bool{}
	for _, test := range cases.Tests {
		for _, c := range test.Checks {
			if len(c.Firing) > 0 {
				firing[c.Alert] = true
			} else {
				silent[c.Alert] = true
			}
		}
	}
	page := string(must(os.ReadFile("../../docs/monitoring.md"))(t))
	alerts := must(monitoring.Alerts(monitoringDir))(t)
	for _, alert := range alerts {
		if !firing[alert.Owner] || !silent[alert.Owner] {
			t.Errorf("%s needs a case in which %s fires, and one in which it does not", alertCases, alert.Owner)
		}
		if !strings.Contains(page, "| `"+alert.Owner+"` |") {
			t.Errorf("docs/monitoring.md does not say what to do about %s", alert.Owner)
		}
	}
	if len(silent) != len(alerts) {
		t.Errorf("there are %d alerts, and cases for %d", len(alerts), len(silent))
	}
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	queries := must(monitoring.Dashboard(monitoringDir))(t)
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	// Each is the rule of a group with its panel's name, which promtool gives beside an error.
	var rules strings.Builder
	rules.WriteString("groups:\n")
	for i, q := range queries {
		fmt.Fprintf(&rules, "- {name: %q, rules: [{record: query_%d, expr: %q}]}\n", fmt.Sprint(q.Owner, i), i, q.Expr)
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules.String()), 0o600))
	run(t, dir, fmt.Sprintf("SUCCESS: %d rules", len(queries)), "promtool", "check", "rules", "rules.yaml")
}
