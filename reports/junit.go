package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"example.com/grabbench/bench/result"
)

type junitTally struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

func (t *junitTally) include(c junitCase) {
	t.Tests++
	if c.Failure != nil {
		t.Failures++
	}
	if c.Error != nil {
		t.Errors++
	}
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTally
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTally
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// writeJUnit writes a suite for each scenario and variant, with a case for each
// strategy. An inconclusive verdict is an error, so that it never shows as green.
func writeJUnit(w io.Writer, r *result.Result) error {
	report := junitReport{junitTally: junitTally{Name: "grabbench"}}
	for _, c := range allContests(r) {
		suite := junitSuite{junitTally: junitTally{Name: Plain(c.title())}, Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05")}
		for _, s := range c.standings {
			one := s.junitCase(suite.Name)
			suite.Cases = append(suite.Cases, one)
			suite.include(one)
			report.include(one)
		}
		report.Suites = append(report.Suites, suite)
	}
	body, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, body)
	}
	return err
}

func (s standing) junitCase(class string) junitCase {
	var ms float64
	for _, elapsed := range s.sample(func(speed *result.Speed) *float64 { return &speed.ElapsedMs }) {
		ms += elapsed
	}
	c := junitCase{
		Class: class, Name: Plain(s.Strategy), Seconds: fmt.Sprintf("%.3f", ms/1000),
		Output: strings.Join(each(contest{standings: []standing{s}}.gaps(), Plain), "\n"),
	}
	lines := Findings(s.Run)
	problem := &junitProblem{Message: s.verdict().Text, Body: strings.Join(lines, "\n")}
	if len(lines) > 0 {
		problem.Message = lines[0]
	}
	switch s.tone() {
	case bad:
		c.Failure = problem
	case unsure:
		c.Error = problem
	}
	return c
}
