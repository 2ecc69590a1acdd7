// Package junit reports the jobs of a run in the XML that CI systems read.
package junit

import (
	"cmp"
	"encoding/xml"
	"io"
	"maps"
	"math"
	"slices"
	"time"
)

// Result is how a case ended.
type Result int

// The results of a case.
const (
	Passed Result = iota
	Failed
	Errored
	Skipped
)

// Case is one job.
type Case struct {
	Suite, Class, Name string
	Took               time.Duration
	Result             Result
	// Message is one line, and Detail the rest.
	Message, Detail string
	Properties      map[string]string
}

type totals struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     float64 `xml:"time,attr"`
}

type suites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	totals
	Suites []*suite `xml:"testsuite"`
}

type suite struct {
	ID   int    `xml:"id,attr"`
	Name string `xml:"name,attr"`
	totals
	Cases []testCase `xml:"testcase"`
}

type testCase struct {
	Name       string     `xml:"name,attr"`
	Class      string     `xml:"classname,attr"`
	Time       float64    `xml:"time,attr"`
	Properties []property `xml:"properties>property"`
	Failure    *problem   `xml:"failure"`
	Error      *problem   `xml:"error"`
	Skipped    *problem   `xml:"skipped"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

func (t *totals) count(c testCase) {
	t.Tests++
	// Rounding keeps the errors of floating point out of the report.
	t.Time = math.Round((t.Time+c.Time)*1000) / 1000
	switch {
	case c.Failure != nil:
		t.Failures++
	case c.Error != nil:
		t.Errors++
	case c.Skipped != nil:
		t.Skipped++
	}
}

// Write writes a report with one suite for each name that the cases give.
func Write(w io.Writer, cases []Case) error {
	report := suites{Name: "muster"}
	for _, c := range cases {
		name := cmp.Or(c.Suite, "default")
		encoded := encode(c)
		i := slices.IndexFunc(report.Suites, func(s *suite) bool { return s.Name == name })
		if i < 0 {
			i = len(report.Suites)
			report.Suites = append(report.Suites, &suite{ID: len(report.Suites), Name: name})
		}
		report.Suites[i].Cases = append(report.Suites[i].Cases, encoded)
		report.Suites[i].count(encoded)
		report.count(encoded)
	}
	data, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}

func encode(c Case) testCase {
	encoded := testCase{Name: c.Name, Class: c.Class, Time: float64(c.Took.Milliseconds()) / 1000}
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		encoded.Properties = append(encoded.Properties, property{Name: name, Value: c.Properties[name]})
	}
	described := &problem{Message: c.Message, Detail: c.Detail}
	switch c.Result {
	case Failed:
		encoded.Failure = described
	case Errored:
		encoded.Error = described
	case Skipped:
		encoded.Skipped = described
	}
	return encoded
}
