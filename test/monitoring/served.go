package monitoring

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Prometheus' own parser would bring its whole module into go.mod. These patterns take every word that is no function,
// label or operator for a metric, so syntax that they do not know fails a test.
var (
	labelList = regexp.MustCompile(`\b(?:by|without|on|ignoring) *\(([^)]*)\)`)
	selector  = regexp.MustCompile(`"[^"]*"|\w+ *\(|\b([a-zA-Z_:][\w:]*)(?:\{([^}]*)\})?`)
	matcher   = regexp.MustCompile(`(\w+) *(=~|!~|!=|=) *"([^"]*)"`)
	word      = regexp.MustCompile(`(\w+)`)

	operators = []string{"and", "or", "unless", "bool", "offset", "sum", "min", "max", "count", "avg"}
)

// Scrape has the series that a target serves.
type Scrape []model.Metric

// ParseScrape reads the text format, and adds the label that Prometheus gives to every series.
func ParseScrape(text string) (scrape Scrape, err error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, err
		}
		for _, sample := range samples {
			sample.Metric[model.InstanceLabel] = "replica"
			scrape = append(scrape, sample.Metric)
		}
	}
	return scrape, nil
}

// Serves returns an error if a query uses a metric, a label or a label's value that the scrape lacks.
func (s Scrape) Serves(q Query) error {
	labels := slices.Concat(q.Shown, captures(word, strings.Join(captures(labelList, q.Expr), ",")))
	selections := 0
	for _, match := range selector.FindAllStringSubmatch(labelList.ReplaceAllString(q.Expr, " "), -1) {
		if match[1] == "" || slices.Contains(operators, match[1]) {
			continue
		}
		selected := s.having(model.MetricNameLabel, match[1])
		if len(selected) == 0 {
			return fmt.Errorf("%s: there is no metric %s", q.Owner, match[1])
		}
		if err := selected.knows(match[2]); err != nil {
			return fmt.Errorf("%s: %s %w", q.Owner, match[1], err)
		}
		labels = slices.DeleteFunc(labels, func(label string) bool { return len(selected.having(label, ".*")) > 0 })
		selections++
	}
	if selections == 0 {
		return fmt.Errorf("%s: %q names no metric", q.Owner, q.Expr)
	}
	if len(labels) > 0 {
		return fmt.Errorf("%s: none of its metrics has the label %s", q.Owner, labels[0])
	}
	return nil
}

// knows wants the value of each matcher to occur, of negative ones too.
func (s Scrape) knows(matchers string) error {
	for _, match := range matcher.FindAllStringSubmatch(matchers, -1) {
		pattern := match[3]
		if !strings.HasSuffix(match[2], "~") {
			pattern = regexp.QuoteMeta(pattern)
		}
		if len(s.having(match[1], pattern)) == 0 {
			return fmt.Errorf("has no label %s that matches %q", match[1], match[3])
		}
	}
	return nil
}

func (s Scrape) having(label, pattern string) (selected Scrape) {
	whole := regexp.MustCompile("^(?:" + pattern + ")$")
	for _, series := range s {
		if value, has := series[model.LabelName(label)]; has && whole.MatchString(string(value)) {
			selected = append(selected, series)
		}
	}
	return selected
}
