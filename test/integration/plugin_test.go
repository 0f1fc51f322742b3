package integration

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/cli"
	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// plugin runs the plugin in a world. The API server proxies to no loopback address, so requests
// for the ledger's Service go straight to the ledger. The e2e suite uses the real proxy.
type plugin struct {
	*world
	kubeconfig, user, stdin string
	terminal                bool
}

func (w *world) plugin() plugin {
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(path, env.KubeConfig, 0o600)).To(Succeed())
	return plugin{world: w, kubeconfig: path}
}

func (p plugin) proxy(next http.RoundTripper, r *http.Request) (*http.Response, error) {
	path, found := strings.CutPrefix(r.URL.Path, "/api/v1/namespaces/"+operatorNamespace+"/services/https:agentdrain-ledger:admin/proxy")
	if !found {
		return next.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	r.URL.Host, r.URL.Path, r.Close = p.ledger.Admin.Address(), path, true
	return (&http.Transport{TLSClientConfig: p.ledger.Authority.ControllerTLS()}).RoundTrip(r)
}

// begin takes a command line in which W is the workload. Both streams go to out.
func (p plugin) begin(line string, more ...string) (out *gbytes.Buffer, exit chan int) {
	flags := genericclioptions.NewConfigFlags(true)
	flags.KubeConfig, flags.Namespace, flags.Impersonate = &p.kubeconfig, &p.key.Namespace, &p.user
	flags.WrapConfigFn = func(config *rest.Config) *rest.Config { return intercepted(config, p.proxy) }
	args := append(strings.Fields(strings.Replace(line, " W", " "+p.key.Name, 1)), more...)
	out, exit = gbytes.NewBuffer(), make(chan int, 1)
	streams := genericiooptions.IOStreams{In: strings.NewReader(p.stdin), Out: out, ErrOut: out}
	go func() {
		exit <- cli.Run(ctx, cli.Env{IOStreams: streams, Cluster: flags, Terminal: p.terminal}, args)
	}()
	return out, exit
}

func (p plugin) exits(code int, line string, more ...string) string {
	GinkgoHelper()
	out, exit := p.begin(line, more...)
	Expect(<-exit).To(Equal(code), "%s: %s", line, out.Contents())
	GinkgoWriter.Printf("$ %s\n%s", line, out.Contents())
	return string(out.Contents())
}

func (p plugin) do(line string, more ...string) string {
	GinkgoHelper()
	return p.exits(0, line, more...)
}

func (p plugin) page(line string) (ids []string, next string) {
	GinkgoHelper()
	var page runsapi.Page
	Expect(json.Unmarshal([]byte(p.do(line+" -o json")), &page)).To(Succeed())
	for _, r := range page.Runs {
		ids = append(ids, r.ID)
	}
	return ids, page.Continue
}

var _ = Describe("The plugin", func() {
	var p plugin
	BeforeEach(func() { p = newWorld().plugin() })

	It("shows what blocks a rollout, and the command that it names unblocks it", func() {
		old := p.deploy(1)[0]
		p.start(old, "stubborn")
		p.withhold("stubborn")
		Expect(p.do("status W")).To(MatchRegexp(`(?s)Runs: +1 Running\n.*` + old + ` +\w+ +true +Accepting +1 `))
		Expect(p.exits(cli.ExitFailed, "force-drain", old)).To(ContainSubstring("is not draining"))

		p.do("rollout restart aw/" + p.key.Name)
		progress, exit := p.begin("rollout status W --drained")
		Eventually(progress).Should(gbytes.Say(v1alpha1.ReasonWaitingForHandoff))
		Expect(p.do("status W")).To(And(
			MatchRegexp(old+` +\w+ \(old\) +\w+ +Draining +1 .*Rollout, \w+ of \S+, 1 to hand off`),
			ContainSubstring("kubectl agentdrain -n %s force-drain %s", p.key.Namespace, old)))
		p.exits(cli.ExitUnmet, "rollout status W --watch=false")
		p.exits(cli.ExitTimeout, "rollout status W --timeout 200ms")

		p.do("force-drain", old)
		p.release("stubborn")
		Eventually(exit).Should(Receive(BeZero()))
		Expect(progress).To(gbytes.Say("Rolled out"))
		Expect(p.do("drains W")).To(MatchRegexp(old + ` +Rollout +\S+ +1 `))
		Expect(p.do("describe W stubborn")).To(MatchRegexp(`(?s)Running .*` + old + `.*Running .*` + p.serving()[0]))

		By("printing what it can without the ledger")
		p.ledger.Stop()
		Expect(p.do("status W")).To(And(MatchRegexp(`Accepting +\? `), ContainSubstring("does not answer")))
		p.exits(cli.ExitFailed, "runs W")
	})

	It("pauses, resumes, and undoes a rollout that has stalled", func() {
		p.start(p.deploy(1)[0], "r")
		before := p.workload()
		p.exits(cli.ExitNotFound, "rollout undo W")
		p.do("rollout pause W")
		p.change(image(rejectingImage), func(s *spec) { s.Profile.LongestStep, s.Runs.MaxPerPod = "77s", 9 })
		Eventually(p.conditions).Should(beWaiting(v1alpha1.ReasonPaused, "rollout resume"))
		p.do("rollout resume W")
		Expect(p.exits(cli.ExitUnmet, "rollout status W")).To(And(ContainSubstring(v1alpha1.ReasonRunsRejected), ContainSubstring("rollout undo")))
		Expect(p.do("rollout history W")).To(MatchRegexp(`\n1 +\w+ +stable .*\n2 +\w+ +target +` + rejectingImage))

		p.exits(cli.ExitNotFound, "rollout undo W --to-revision 9")
		Expect(p.do("rollout undo W")).To(ContainSubstring("rolled back to revision 1"))
		Expect(p.do("rollout undo W --to-revision", before.Status.TargetRevision)).To(ContainSubstring("already"))
		Expect(p.do("rollout status W")).To(ContainSubstring("Rolled out revision " + before.Status.TargetRevision))
		before.Spec.Runs.MaxPerPod = 9
		Expect(p.workload().Spec).To(Equal(before.Spec))
	})

	It("manages runs at zero replicas, and after the workload is deleted", func() {
		p.deploy(0)
		const hostile = "it's $(a) \u202eb/c"
		p.stdin = "\x1b[2J\xff"
		p.do("submit W --handler h -f -", hostile)
		for _, id := range []string{"a", "b", "c"} {
			p.do("submit W --handler h --key thread", id)
		}
		Expect(p.do("submit W a --handler h --key thread")).To(ContainSubstring("nothing changed"))
		Expect(p.do("read W", hostile, "input")).To(Equal(p.stdin))
		p.terminal = true
		Expect(p.do("read W", hostile, "input")).To(HavePrefix(`\x1b[2J`))
		Expect(p.do("runs W")).To(ContainSubstring(`it's $(a) \u202eb/c`))

		ids, next := p.page("runs W --key thread --limit 2")
		Expect(ids).To(Equal([]string{"c", "b"}))
		ids, next = p.page("runs W --key thread --limit 0 --continue " + next)
		Expect(ids).To(Equal([]string{"a"}))
		Expect(next).To(BeEmpty())

		Expect(p.do("signal W a go --data yes")).To(HavePrefix("Sent."))
		Expect(p.do("signal W a go --data yes")).To(ContainSubstring("already"))
		Expect(p.do("read W a signal --name go")).To(Equal("yes\n"))
		Expect(p.do("stop W --all")).To(HavePrefix("Stopped 4 runs."))
		Expect(p.do("describe W", hostile)).To(ContainSubstring(`retry %s $'it\'s $(a) \u202eb/c'`, p.key.Name))
		Expect(p.do("retry W a")).To(ContainSubstring("Pending"))
		Expect(p.do("retry W --all --cause stopped")).To(HavePrefix("Retried 3 runs."))

		Expect(api.Delete(ctx, p.workload())).To(Succeed())
		p.exits(cli.ExitNotFound, "status W")
		Expect(p.exits(cli.ExitFailed, "purge W a")).To(ContainSubstring("cancel it before"))
		p.do("cancel W a")
		ids, _ = p.page("runs W --state cancelled,Failed")
		Expect(ids).To(Equal([]string{"a"}))
		Expect(p.do("purge W --all")).To(HavePrefix("Purged 1 run."))
		p.exits(cli.ExitNotFound, "describe W a")
		p.exits(cli.ExitUsage, "runs W --state Nonsense")
	})

	It("resolves an effect whose outcome is unknown", func() {
		begun := make(chan struct{}, 1)
		p.extra["pay"] = func(ctx context.Context, r *agentdrain.Run) ([]byte, error) {
			return r.Effect(ctx, "charge", func(ctx context.Context, _ string) ([]byte, error) {
				begun <- struct{}{}
				<-ctx.Done()
				return nil, ctx.Err()
			})
		}
		pod := p.deploy(1)[0]
		p.do("submit W r --handler pay")
		Eventually(begun).Should(Receive())
		p.do("stop W --pod", pod)
		Expect(p.do("describe W r")).To(ContainSubstring("resolve --effect=charge --outcome not-done"))
		p.do("resolve W r --effect charge --outcome done --data paid")
		p.do("retry W r")
		Expect(p.result("r")).To(Equal("paid"))
		Expect(p.do("read W r receipt --effect charge")).To(Equal("paid"))
		Expect(p.do("describe W r -o yaml")).To(ContainSubstring("state: %s", run.Succeeded))
	})

	It("shows a question's text only to those who may read payloads, and answers it", func() {
		p.extra["ask"] = func(ctx context.Context, r *agentdrain.Run) ([]byte, error) {
			return r.Ask(ctx, "refund", []byte("refund $5?\n\x1b[2J"), 0)
		}
		p.deploy(1)
		p.do("submit W r --handler ask")
		Eventually(func() string { return p.do("describe W r") }).Should(And(
			ContainSubstring("Parked"), ContainSubstring("  | refund $5?\n  | \\x1b[2J\n"), ContainSubstring("answer --key=refund")))
		viewer := adminToken(p.key.Namespace, runsapi.ViewerAccount(p.key.Name))
		Expect(p.mustCall(viewer, "GET show?run=r", "")).To(And(ContainSubstring(`"key":"refund"`), Not(ContainSubstring("$5"))))

		Expect(p.do("answer W r --key refund --data yes")).To(HavePrefix("Answered."))
		Expect(p.result("r")).To(Equal("yes"))
		Expect(p.exits(cli.ExitFailed, "answer W r --key refund --data no")).To(ContainSubstring("another answer"))
		Expect(p.do("read W r answer --key refund")).To(Equal("yes"))
	})

	It("says which right is missing, and leaves no account for a mistyped name", func() {
		p.deploy(0)
		p.exits(cli.ExitNotFound, "runs mistyped")
		accounts := &corev1.ServiceAccountList{}
		Expect(api.List(ctx, accounts, client.InNamespace(p.key.Namespace))).To(Succeed())
		Expect(accounts.Items).To(ConsistOf(HaveField("Name", "default")))

		onCall, viewer := p, runsapi.ViewerAccount(p.key.Name)
		onCall.user = "on-call"
		Expect(onCall.exits(cli.ExitForbidden, "runs W")).To(ContainSubstring("create serviceaccounts/token for " + viewer))
		p.grant(rbacv1.Subject{Kind: "User", Name: onCall.user}, rbacv1.PolicyRule{
			APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{viewer}, Verbs: []string{"create"},
		})
		Eventually(func() string { return onCall.exits(cli.ExitForbidden, "runs W") }).Should(ContainSubstring("create serviceaccount " + viewer))
		p.do("runs W")
		Expect(onCall.do("runs W")).To(Equal("No runs found.\n"))
		Expect(onCall.exits(cli.ExitForbidden, "stop W --all")).To(ContainSubstring(runsapi.OperatorAccount(p.key.Name)))
		Expect(onCall.exits(cli.ExitForbidden, "adopt W")).To(ContainSubstring("agentdrain-admin"))
		Expect(p.do("adopt W")).To(HavePrefix("Adopted 0 runs."))
		Expect(p.do("__complete status", "")).To(HavePrefix(p.key.Name + "\n"))
	})
})
