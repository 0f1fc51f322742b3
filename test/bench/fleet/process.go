package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// The ports of a ledger.
const (
	metricsPort = iota
	podsPort
	controlPort
	adminPort
)

// The ports of a sidecar, after its metricsPort.
const (
	agentPort = iota + 1
	kubeletPort
)

const (
	anyPort = "127.0.0.1:0"
	// MiB is in bytes.
	MiB = 1 << 20
)

// Process is a ledger or a sidecar in a process of its own.
type Process struct {
	cmd       *exec.Cmd
	addresses []string
}

func listen(ctx context.Context, address string) (*net.TCPListener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	tcp, _ := listener.(*net.TCPListener)
	return tcp, err
}

func (p part) start(ctx context.Context, addresses ...string) (*Process, error) {
	description, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	process := &Process{cmd: exec.CommandContext(ctx, os.Args[0])} //nolint:gosec // This program.
	process.cmd.Env, process.cmd.Stderr = append(os.Environ(), partEnv+"="+string(description)), os.Stderr
	for _, address := range addresses {
		listener, err := listen(ctx, address)
		if err != nil {
			return nil, err
		}
		file, err := listener.File()
		if err = errors.Join(err, listener.Close()); err != nil {
			return nil, err
		}
		defer file.Close()
		process.addresses = append(process.addresses, listener.Addr().String())
		process.cmd.ExtraFiles = append(process.cmd.ExtraFiles, file)
	}
	if _, err := process.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return process, process.cmd.Start()
}

// Stop kills the process.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Metrics reads the process's metrics, after a garbage collection.
func (p *Process) Metrics(ctx context.Context) (map[string]float64, error) {
	return Scrape(ctx, p.addresses[metricsPort])
}

// Scrape returns each metric, summed over its labels. A histogram gives NAME_sum and NAME_count.
func Scrape(ctx context.Context, address string) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", http.NoBody)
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

// Await polls until a check passes, and gives its last error after a minute.
func Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
