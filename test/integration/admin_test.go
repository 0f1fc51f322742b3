package integration

import (
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
)

// adminCalls has a call of each verb. None changes anything that another depends on.
var adminCalls = map[string]string{
	"list": "GET list", "view": "GET view", "show": "GET show?run=r", "drains": "GET drains", "read": "GET read?run=r&part=input",
	"submit": "POST submit?run=r&handler=nobody", "signal": "POST signal?run=r&name=go&id=1", "answer": "POST answer?run=r&key=k",
	"cancel": "POST cancel?run=absent", "retry": "POST retry?all", "resolve": "POST resolve?run=absent&outcome=done",
	"stop": "POST stop?pod=absent", "purge": "POST purge?all", "adopt": "POST adopt",
}

var (
	viewing   = []string{"list", "view", "show", "drains"}
	updating  = []string{"signal", "answer", "cancel", "retry", "resolve", "stop"}
	operating = slices.Concat(viewing, updating, []string{"read", "submit", "purge"})
)

func mint(as *kubernetes.Clientset, namespace, account string, audiences ...string) (string, error) {
	minted, err := as.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}, metav1.CreateOptions{})
	return minted.Status.Token, err
}

// adminToken creates the account if it is missing.
func adminToken(namespace, account string) string {
	GinkgoHelper()
	Expect(client.IgnoreAlreadyExists(api.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}))).To(Succeed())
	return must(mint(clientset, namespace, account, runsapi.Audience))
}

func (w *world) operatorToken() string {
	return adminToken(w.key.Namespace, runsapi.OperatorAccount(w.key.Name))
}

// call takes a method, a space and a verb.
func (w *world) call(token, call, body string) (status int, reply string) {
	method, verb, _ := strings.Cut(call, " ")
	return w.ledger.CallAdmin(ctx, token, method, run.Ref(w.key), verb, body)
}

func (w *world) mustCall(token, call, body string) string {
	GinkgoHelper()
	status, reply := w.call(token, call, body)
	Expect(status).To(BeElementOf(http.StatusOK, http.StatusCreated), "%s: %s", call, reply)
	return reply
}

// admitted names the verbs that are not refused with this status.
func (w *world) admitted(token string, refusal int) (verbs []string) {
	GinkgoHelper()
	for verb, call := range adminCalls {
		if status, reply := w.call(token, call, ""); status != refusal {
			Expect(status).To(BeElementOf(http.StatusOK, http.StatusCreated, http.StatusNotFound, http.StatusConflict), "%s: %s", call, reply)
			Expect(reply).NotTo(ContainSubstring("the runs API has no"))
			verbs = append(verbs, verb)
		}
	}
	return verbs
}

func (w *world) bind(subject rbacv1.Subject, kind, role string) {
	GinkgoHelper()
	Expect(api.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.key.Namespace, GenerateName: "binding-"},
		RoleRef:    rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: []rbacv1.Subject{subject},
	})).To(Succeed())
}

func (w *world) grant(subject rbacv1.Subject, rule rbacv1.PolicyRule) {
	GinkgoHelper()
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: w.key.Namespace, GenerateName: "role-"}, Rules: []rbacv1.PolicyRule{rule}}
	Expect(api.Create(ctx, role)).To(Succeed())
	w.bind(subject, "Role", role.Name)
}

var _ = Describe("The runs API", func() {
	var w *world
	BeforeEach(func() { w = newWorld() })
	service := func(name string) rbacv1.Subject {
		return rbacv1.Subject{Kind: "ServiceAccount", Namespace: w.key.Namespace, Name: name}
	}
	expectRights := func(namespace, account string, verbs ...string) {
		GinkgoHelper()
		Eventually(w.admitted).WithArguments(adminToken(namespace, account), http.StatusForbidden).Should(ConsistOf(verbs), account)
	}

	It("takes no token but one for its own audience", func() {
		pod := w.deploy(1)[0]
		account := runsapi.OperatorAccount(w.key.Name)
		w.mustCall(w.operatorToken(), "GET list", "")
		for what, token := range map[string]string{
			"none":             "",
			"nonsense":         "not.a.token",
			"the API server's": must(mint(clientset, w.key.Namespace, account)),
			"a sidecar's":      w.node.pod(pod).token(ctx),
		} {
			Expect(w.admitted(token, http.StatusUnauthorized)).To(BeEmpty(), what)
		}
	})

	It("gives each caller the verbs that RBAC does, at zero replicas", func() {
		w.deploy(0)
		here, operator := w.key.Namespace, runsapi.OperatorAccount(w.key.Name)
		w.mustCall(w.operatorToken(), adminCalls["submit"], "")

		expectRights(here, "default")
		expectRights(here, runsapi.ViewerAccount(w.key.Name), viewing...)
		expectRights(here, operator, operating...)
		expectRights(here, runsapi.OperatorAccount("another"))
		expectRights(newNamespace(), operator)
		expectRights(operatorNamespace, "agentdrain-controller")
		expectRights(operatorNamespace, "agentdrain-admin", append([]string{"adopt"}, operating...)...)

		By("binding the roles that view and edit take in")
		w.bind(service("viewer"), "ClusterRole", "agentdrain-view")
		expectRights(here, "viewer", viewing...)
		w.bind(service("editor"), "ClusterRole", "agentdrain-edit")
		expectRights(here, "editor", operating...)

		By("granting one right at a time")
		for right, verbs := range map[string][]string{
			"list.runs": {"list", "view", "drains"}, "get.runs": {"show"}, "get.payloads": {"read"},
			"create.runs": {"submit"}, "update.runs": updating, "delete.runs": {"purge"},
		} {
			verb, subresource, _ := strings.Cut(right, ".")
			rule := rbacv1.PolicyRule{APIGroups: []string{"agentdrain.dev"}, Resources: []string{"agentworkloads/" + subresource}, Verbs: []string{verb}}
			rule.ResourceNames = []string{"another"}
			w.grant(service("elsewhere"), rule)
			rule.ResourceNames = []string{w.key.Name}
			w.grant(service(right), rule)
			expectRights(here, right, verbs...)
		}
		expectRights(here, "elsewhere")

		By("keeping adoption from one who has every right in the namespace")
		w.bind(service("owner"), "ClusterRole", "cluster-admin")
		expectRights(here, "owner", operating...)
	})

	It("lets a user with a client certificate manage runs at zero replicas, by minting a token", func() {
		w.deploy(0)
		account := runsapi.OperatorAccount(w.key.Name)
		w.operatorToken()
		certified := must(env.AddUser(envtest.User{Name: "on-call"}, nil)).Config()
		Expect(certified.CertData).NotTo(BeEmpty())
		user := kubernetes.NewForConfigOrDie(certified)
		ask := func() (string, error) { return mint(user, w.key.Namespace, account, runsapi.Audience) }
		Expect(ask()).Error().To(Satisfy(apierrors.IsForbidden))

		w.grant(rbacv1.Subject{Kind: "User", Name: "on-call"}, rbacv1.PolicyRule{
			APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{account}, Verbs: []string{"create"},
		})
		Eventually(ask).ShouldNot(BeEmpty())
		for port, allowed := range map[string]bool{"admin": true, "control": false} {
			Expect(user.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: operatorNamespace, Verb: "create", Resource: "services", Subresource: "proxy", Name: "https:agentdrain-ledger:" + port,
				}},
			}, metav1.CreateOptions{})).To(HaveField("Status.Allowed", allowed), port)
		}

		token := must(ask())
		w.mustCall(token, "POST submit?run=kept&handler="+stepsHandler, "")
		w.mustCall(token, "POST submit?run=dropped&handler="+stepsHandler, "")
		Expect(w.mustCall(token, "POST cancel?run=dropped", "")).To(ContainSubstring("Cancelled"))
		w.mustCall(token, "POST purge?run=dropped", "")
		Expect(w.mustCall(token, "GET list", "")).To(And(ContainSubstring("kept"), Not(ContainSubstring("dropped"))))
		w.change(replicas(1))
		w.complete("kept")
	})
})
