// Package integration runs the controller against a real API server, ledger, sidecars and Go SDK.
// Only the node is a stand-in.
package integration

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/agentdrain/agentdrain/internal/controller"
)

const operatorNamespace = "agentdrain-system"

var (
	ctx       = context.Background()
	env       *envtest.Environment
	api       client.WithWatch
	clientset *kubernetes.Clientset
	// The controller and the ledger have only the rights that config/rbac gives them.
	asController, asLedger *rest.Config
)

func TestIntegration(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Integration")
}

var _ = BeforeSuite(func() {
	log.SetLogger(GinkgoLogr)
	env = &envtest.Environment{CRDDirectoryPaths: []string{"../../config/crd/bases"}, ErrorIfCRDPathMissing: true}
	env.ControlPlane.GetAPIServer().Configure().
		Disable("disable-admission-plugins").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	admin, err := env.Start()
	Expect(err).NotTo(HaveOccurred(), "run this suite with make test, which sets KUBEBUILDER_ASSETS")
	DeferCleanup(env.Stop)

	scheme, err := controller.Scheme()
	Expect(err).NotTo(HaveOccurred())
	Expect(rbacv1.AddToScheme(scheme)).To(Succeed())
	api, err = client.NewWithWatch(admin, client.Options{Scheme: scheme})
	Expect(err).NotTo(HaveOccurred())
	clientset = kubernetes.NewForConfigOrDie(admin)

	for _, file := range []string{"default/namespace", "rbac/role", "rbac/controller", "rbac/ledger", "rbac/users", "rbac/admin"} {
		for _, object := range manifests(file) {
			Expect(api.Create(ctx, object)).To(Succeed())
		}
	}
	asController, asLedger = as(operatorNamespace, "agentdrain-controller"), as(operatorNamespace, "agentdrain-ledger")
})

func as(namespace, account string) *rest.Config {
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + account
	return config
}

// manifests reads a file under config/.
func manifests(name string) []*unstructured.Unstructured {
	GinkgoHelper()
	file, err := os.OpenInRoot("../../config", name+".yaml")
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	return decode(file)
}

func decode(documents io.Reader) (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	for decoder := yaml.NewYAMLToJSONDecoder(documents); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		Expect(err).NotTo(HaveOccurred())
		objects = append(objects, object)
	}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
