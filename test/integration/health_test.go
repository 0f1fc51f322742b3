package integration

import (
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/statusrules"
)

// verdict is what kstatus, and so Helm and Flux, and what Argo CD make of a workload.
type verdict struct {
	Kstatus kstatus.Status
	Argo    string
}

// checkStatus takes the object as the API server sent it, since decoding would fill in what is missing.
func checkStatus(object *unstructured.Unstructured) error {
	var workload v1alpha1.AgentWorkload
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &workload); err != nil {
		return err
	}
	if workload.Status.ObservedGeneration == workload.Generation {
		if err := statusrules.CheckStatus(&workload.Status, *workload.Spec.Replicas); err != nil {
			return err
		}
	}
	got, err := judge(object)
	if want := deserved(&workload); err == nil && got != want {
		return fmt.Errorf("the verdict is %v, not %v, at generation %d with %+v", got, want, workload.Generation, workload.Status)
	}
	return err
}

func deserved(workload *v1alpha1.AgentWorkload) verdict {
	want, conditions := verdict{kstatus.InProgressStatus, "Progressing"}, workload.Status.Conditions
	switch {
	case workload.Status.ObservedGeneration != workload.Generation:
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady):
		want = verdict{kstatus.CurrentStatus, "Healthy"}
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled):
		want = verdict{kstatus.FailedStatus, "Degraded"}
	case meta.FindStatusCondition(conditions, v1alpha1.ConditionReconciling).Reason == v1alpha1.ReasonPaused:
		want.Argo = "Suspended"
	}
	if workload.DeletionTimestamp != nil {
		want.Kstatus = kstatus.TerminatingStatus
	}
	return want
}

func judge(object *unstructured.Unstructured) (verdict, error) {
	result, err := kstatus.Compute(object)
	if err != nil {
		return verdict{}, err
	}
	script, err := os.ReadFile("../../config/argocd/health.lua")
	if err != nil {
		return verdict{}, err
	}
	// Argo CD withholds most of Lua's libraries.
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object.Object))
	if err := state.DoString(string(script)); err != nil {
		return verdict{}, err
	}
	if lua.LVAsString(state.GetField(state.Get(-1), "message")) == "" {
		return verdict{}, fmt.Errorf("the health check gave no message for %v", object.Object["status"])
	}
	return verdict{result.Status, state.GetField(state.Get(-1), "status").String()}, nil
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.CreateTable(0, 0)
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

var _ = Describe("Tools that wait for a workload", func() {
	It("see it in progress from its creation, and then healthy, suspended and failed", func() {
		w := newWorld()
		judged := func() (verdict, error) {
			object := &unstructured.Unstructured{}
			object.SetGroupVersionKind(v1alpha1.WorkloadKind)
			Expect(api.Get(ctx, w.key, object)).To(Succeed())
			return judge(object)
		}
		w.stopController()
		w.create(replicas(1))
		Expect(judged()).To(Equal(verdict{kstatus.InProgressStatus, "Progressing"}))
		w.startController()
		Eventually(judged).Should(Equal(verdict{kstatus.CurrentStatus, "Healthy"}))
		w.change(image("agent:v2"), func(s *spec) { s.Rollout.Paused = true })
		Eventually(judged).Should(Equal(verdict{kstatus.InProgressStatus, "Suspended"}))
		w.change(func(s *spec) { s.Rollout.Paused, s.Template.Spec.Containers[0].Name = false, "Not a name" })
		Eventually(judged).Should(Equal(verdict{kstatus.FailedStatus, "Degraded"}))
	})
})
