package sidecar

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// maxMetricBytes bounds any line of a metrics page, and the gauge's own lines together.
const maxMetricBytes = 16 << 20

// sumGauge adds up the series of a metric in Prometheus's text format. A labelled gauge that has no series yet is zero.
func sumGauge(page io.Reader, metric string) (_ int64, err error) {
	defer func() {
		// Prometheus's parser panics on some malformed lines.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the metric %q is malformed: %v", metric, cause)
		}
	}()
	kind, samples, err := linesOf(page, metric)
	switch {
	case err != nil:
		return 0, err
	case kind != "" && kind != "gauge" && kind != "untyped" && kind != "unknown":
		return 0, fmt.Errorf("the metric %q is of type %q, not a gauge", metric, kind)
	case kind != "gauge" && len(samples) == 0:
		return 0, fmt.Errorf("there is no metric %q", metric)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(samples))
	if err != nil {
		return 0, fmt.Errorf("among the series of the metric %q: %w", metric, err)
	}
	if len(samples) > 0 && families[metric] == nil {
		return 0, fmt.Errorf("the metric %q is malformed", metric)
	}
	sum := 0.0
	for _, series := range families[metric].GetMetric() {
		sum += series.GetUntyped().GetValue()
	}
	if !(sum >= 0 && sum < math.MaxInt32) {
		return 0, fmt.Errorf("the metric %q reads %v, which is no count of work", metric, sum)
	}
	return int64(math.Ceil(sum)), nil
}

// linesOf picks one metric's declared type and its sample lines out of a page. The parser gives up
// at the first bad line that it sees, so it must not see those of other metrics.
func linesOf(page io.Reader, metric string) (kind string, samples []byte, err error) {
	name := regexp.QuoteMeta(metric)
	typeLine := regexp.MustCompile(`^#\s*TYPE\s+"?` + name + `"?\s+(\S+)`)
	// A sample begins with its name, or has it in quotes among its labels.
	sampleLine := regexp.MustCompile(`^("?` + name + `"?($|[\s{])|\{(.*,)?\s*"` + name + `"\s*[,}])`)
	lines := bufio.NewScanner(page)
	lines.Buffer(nil, maxMetricBytes)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if declared := typeLine.FindSubmatch(line); declared != nil {
			kind = strings.ToLower(string(declared[1]))
		} else if sampleLine.Match(line) {
			samples = append(append(samples, line...), '\n')
		}
		if len(samples) > maxMetricBytes {
			return "", nil, fmt.Errorf("the series of the metric %q take more than %d bytes", metric, maxMetricBytes)
		}
	}
	return kind, samples, lines.Err()
}
