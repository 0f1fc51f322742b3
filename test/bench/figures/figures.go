// Package figures collects the measurements of a benchmark, and reports their medians and spread.
package figures

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Figure is every sample of one measure of one subject.
type Figure struct {
	// Measure includes its unit.
	Measure string    `json:"measure"`
	Subject string    `json:"subject"`
	Samples []float64 `json:"samples"`
}

// Median is the middle of some samples.
func Median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f Figure) String() string {
	if low, high := number(slices.Min(f.Samples)), number(slices.Max(f.Samples)); low != high {
		return fmt.Sprintf("%s (%s to %s)", number(Median(f.Samples)), low, high)
	}
	return number(Median(f.Samples))
}

// number keeps three significant digits.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Suite holds figures in the order of their first samples. It is safe for concurrent use.
type Suite struct {
	Name string

	mu      sync.Mutex
	figures []Figure
}

// Add records a sample, and shows it as progress.
func (s *Suite) Add(measure, subject string, value float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.index(measure, subject)
	if i < 0 {
		i, s.figures = len(s.figures), append(s.figures, Figure{Measure: measure, Subject: subject})
	}
	s.figures[i].Samples = append(s.figures[i].Samples, value)
	fmt.Fprintf(os.Stderr, "%s: %s: %s\n", subject, measure, number(value))
}

// Samples are those of a figure that has some.
func (s *Suite) Samples(measure, subject string) []float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.figures[s.index(measure, subject)].Samples
}

func (s *Suite) index(measure, subject string) int {
	return slices.IndexFunc(s.figures, func(f Figure) bool { return f.Measure == measure && f.Subject == subject })
}

// Report prints a Markdown table with a row for each measure, and saves it and the samples in $BENCH_OUT.
func (s *Suite) Report() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.figures) == 0 {
		return nil
	}
	var table strings.Builder
	s.writeTable(&table)
	fmt.Print(table.String())
	if os.Getenv("BENCH_OUT") == "" {
		return nil
	}
	samples, err := json.Marshal(s.figures)
	if err != nil {
		return err
	}
	for suffix, content := range map[string][]byte{".md": []byte(table.String()), ".json": samples} {
		if err := os.WriteFile(filepath.Join(os.Getenv("BENCH_OUT"), s.Name+suffix), content, 0o600); err != nil { //nolint:gosec // The user's own directory.
			return err
		}
	}
	return nil
}

func (s *Suite) writeTable(w io.Writer) {
	var measures, subjects []string
	cells := map[[2]string]string{}
	for _, f := range s.figures {
		if !slices.Contains(measures, f.Measure) {
			measures = append(measures, f.Measure)
		}
		if !slices.Contains(subjects, f.Subject) {
			subjects = append(subjects, f.Subject)
		}
		cells[[2]string{f.Measure, f.Subject}] = f.String()
	}
	fmt.Fprintf(w, "\n| %s | %s |\n|---|%s\n", s.Name, strings.Join(subjects, " | "), strings.Repeat("---|", len(subjects)))
	for _, measure := range measures {
		fmt.Fprintf(w, "| %s |", measure)
		for _, subject := range subjects {
			fmt.Fprintf(w, " %s |", cells[[2]string{measure, subject}])
		}
		fmt.Fprintln(w)
	}
}
