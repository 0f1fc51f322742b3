package stack

import (
	"context"
	"net/http"
	"os"
	"os/exec"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
)

// Process is one that can be measured from outside.
type Process struct {
	procfs.Proc
	// MetricsAddress is where it serves /metrics.
	MetricsAddress string
}

// Spawn starts a process, and kills it when the scope ends.
func (s *Scope) Spawn(command *exec.Cmd) Process {
	s.Must(command.Start())
	s.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	proc, err := procfs.NewProc(command.Process.Pid)
	s.Must(err)
	return Process{Proc: proc}
}

// spawnPart hands the program in ./part a listener for each address, and returns where they are.
func spawnPart(ctx context.Context, s *Scope, env []string, addresses ...string) (Process, []string) {
	command := exec.CommandContext(ctx, "part")
	command.Env, command.Stderr = env, os.Stderr
	// A part exits when its input closes.
	_, err := command.StdinPipe()
	s.Must(err)
	var bound []string
	for _, address := range append([]string{anyPort}, addresses...) {
		listener := s.listen(address)
		file, err := listener.File()
		s.Must(err)
		defer file.Close()
		bound, command.ExtraFiles = append(bound, listener.Addr().String()), append(command.ExtraFiles, file)
		s.Must(listener.Close())
	}
	return Process{s.Spawn(command).Proc, bound[0]}, bound[1:]
}

// PeakMiB is the most memory that has been resident.
func (p Process) PeakMiB(s *Scope) float64 {
	status, err := p.NewStatus()
	s.Must(err)
	return float64(status.VmHWM) / MiB
}

// Metrics returns each metric, summed over its labels. A histogram gives NAME_sum and NAME_count.
func (p Process) Metrics(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.MetricsAddress+"/metrics", http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	sums := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			sums[name] += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			sums[name+"_sum"] += metric.GetHistogram().GetSampleSum()
			sums[name+"_count"] += float64(metric.GetHistogram().GetSampleCount())
		}
	}
	return sums, err
}
