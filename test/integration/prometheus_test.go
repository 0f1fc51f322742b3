package integration

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

const monitoringDir = "../../config/monitoring/"

// prometheusProgram skips the spec if the program is missing, except in CI.
func prometheusProgram(name string) string {
	path := filepath.Join(os.Getenv("PROMETHEUS_BIN"), name)
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") == "" { //nolint:gosec // The developer names the directory.
		Skip("PROMETHEUS_BIN has no " + name + "; `make test` sets it from hack/prometheus-bin")
	}
	return path
}

// writeRules puts the PrometheusRule's spec in a directory, as the Prometheus Operator does.
func writeRules(dir string) {
	var rule struct{ Spec json.RawMessage }
	Expect(yaml.Unmarshal(must(os.ReadFile(monitoringDir+"rules.yaml")), &rule)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "rules.yaml"), rule.Spec, 0o600)).To(Succeed())
}

// promServer is the address of a real Prometheus.
type promServer string

// startPrometheus scrapes each job's handlers, with the target labels that the ServiceMonitor gives.
func startPrometheus(program string, jobs map[string][]http.Handler) promServer {
	var scrapes []any
	for job, handlers := range jobs {
		var targets []string
		for _, handler := range handlers {
			server := httptest.NewServer(handler)
			DeferCleanup(server.Close)
			targets = append(targets, server.Listener.Addr().String())
		}
		scrapes = append(scrapes, map[string]any{
			"job_name": job, "honor_labels": true,
			"static_configs": []any{map[string]any{"targets": targets, "labels": map[string]string{"namespace": "agentdrain-system"}}},
		})
	}
	dir := GinkgoT().TempDir()
	writeRules(dir)
	Expect(os.WriteFile(filepath.Join(dir, "prometheus.yml"), must(json.Marshal(map[string]any{
		"global":     map[string]string{"scrape_interval": "500ms", "evaluation_interval": "500ms"},
		"rule_files": []string{"rules.yaml"}, "scrape_configs": scrapes,
	})), 0o600)).To(Succeed())

	// Prometheus does not say which port it took for port 0.
	free := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	Expect(free.Close()).To(Succeed())
	server := exec.CommandContext(ctx, program, "--web.listen-address="+free.Addr().String(), "--log.level=warn") //nolint:gosec // Our own tool.
	server.Dir, server.Stderr = dir, GinkgoWriter
	Expect(server.Start()).To(Succeed())
	DeferCleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	return promServer(free.Addr().String())
}

func (p promServer) get(path string, query url.Values, data any) error {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(p)+"/api/v1/"+path+"?"+query.Encode(), nil)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply := struct {
		Error string
		Data  any
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Error == "" {
		return err
	}
	return fmt.Errorf("%s: %s", query, reply.Error)
}

// query returns the value of each series now.
func (p promServer) query(expression string) (values []float64, err error) {
	var data struct{ Result []struct{ Value [2]any } }
	err = p.get("query", url.Values{"query": {expression}}, &data)
	for _, series := range data.Result {
		values = append(values, must(strconv.ParseFloat(series.Value[1].(string), 64)))
	}
	return values, err
}

func (p promServer) labelValues(selector, label string) (values []string, err error) {
	err = p.get("label/"+label+"/values", url.Values{"match[]": {selector}}, &values)
	return values, err
}
