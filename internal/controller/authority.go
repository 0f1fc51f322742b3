package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/internal/ledger/pki"
)

// EnsureAuthority returns the operator's certificate authority and its certificate in PEM,
// having created the Secret that holds them if it was missing.
func EnsureAuthority(ctx context.Context, c client.Client, namespace string) (*pki.Authority, string, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pki.SecretName}}
	name := client.ObjectKeyFromObject(secret)
	err := c.Get(ctx, name, secret)
	if apierrors.IsNotFound(err) {
		err = createAuthority(ctx, c, secret)
	}
	if apierrors.IsAlreadyExists(err) {
		// Another replica got there first.
		err = c.Get(ctx, name, secret)
	}
	if err != nil {
		return nil, "", fmt.Errorf("secret %s: %w", name, err)
	}
	authority, err := pki.Load(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, "", fmt.Errorf("secret %s: %w", name, err)
	}
	return authority, string(secret.Data[corev1.TLSCertKey]), nil
}

func createAuthority(ctx context.Context, c client.Client, secret *corev1.Secret) error {
	cert, key, err := pki.Generate(time.Now())
	if err != nil {
		return err
	}
	secret.Type = corev1.SecretTypeTLS
	secret.Data = map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key}
	return c.Create(ctx, secret)
}
