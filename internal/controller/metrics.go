package controller

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

var (
	conditionDesc = prometheus.NewDesc("agentdrain_workload_condition", "1 for each condition in a workload's status.",
		[]string{"namespace", "workload", "type", "status", "reason"}, nil)
	// There is one for the process, as there is one registry.
	conditionMetric conditionCollector
)

func init() { metrics.Registry.MustRegister(&conditionMetric) }

// conditionCollector replaces a workload's conditions all at once. With a GaugeVec, a scrape
// between the delete and the set would start a pending alert's wait again.
type conditionCollector struct{ byWorkload sync.Map }

// record takes a workload as the API server has it.
func (c *conditionCollector) record(workload *v1alpha1.AgentWorkload) {
	c.byWorkload.Store(client.ObjectKeyFromObject(workload), slices.Clone(workload.Status.Conditions))
}

func (c *conditionCollector) forget(name types.NamespacedName) { c.byWorkload.Delete(name) }

// Describe implements prometheus.Collector.
func (*conditionCollector) Describe(out chan<- *prometheus.Desc) { out <- conditionDesc }

// Collect implements prometheus.Collector.
func (c *conditionCollector) Collect(out chan<- prometheus.Metric) {
	for key, conditions := range c.byWorkload.Range {
		name := key.(types.NamespacedName)
		for _, condition := range conditions.([]metav1.Condition) {
			out <- prometheus.MustNewConstMetric(conditionDesc, prometheus.GaugeValue, 1,
				name.Namespace, name.Name, condition.Type, string(condition.Status), condition.Reason)
		}
	}
}
