package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	ledgerService = "https:agentdrain-ledger:admin"
	adminAccount  = "agentdrain-admin"
	// tokenLife is the shortest that the API server grants.
	tokenLife = 10 * time.Minute
	// retries, a second apart, ride out a ledger that is taking over, and soon give up on one that is down.
	retries = 2
)

// role is the least that a command needs at the runs API.
type role int

const (
	viewer role = iota
	operator
	administrator
)

// ledger calls the runs API about one workload, through the API server's service proxy.
type ledger struct {
	core     core.CoreV1Interface
	home     string
	workload run.Ref
	token    string
	// created is the account that this command had to create, if any.
	created string
}

func (e Env) ledger(ctx context.Context, workload string, as role) (*ledger, error) {
	namespace, err := e.namespace()
	if err != nil {
		return nil, err
	}
	config, err := e.Cluster.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// Pages are fetched one after another, so the client's own rate limit would only slow them.
	config.QPS = -1
	l := &ledger{home: *e.ledgerNamespace, workload: run.Ref{Namespace: namespace, Name: workload}}
	if l.core, err = core.NewForConfig(config); err != nil {
		return nil, err
	}
	switch as {
	case viewer:
		err = l.signIn(ctx, runsapi.ViewerAccount(workload))
		// One who was given only the operator's account may look, too.
		if apierrors.IsForbidden(err) && l.mint(ctx, namespace, runsapi.OperatorAccount(workload)) == nil {
			err = nil
		}
	case operator:
		err = l.signIn(ctx, runsapi.OperatorAccount(workload))
	case administrator:
		err = l.mint(ctx, l.home, adminAccount)
	}
	return l, err
}

// signIn mints a token for one of the workload's accounts, which it creates if need be.
func (l *ledger) signIn(ctx context.Context, account string) error {
	namespace := l.workload.Namespace
	if err := l.mint(ctx, namespace, account); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := l.core.ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{Name: account}, AutomountServiceAccountToken: new(false),
	}, metav1.CreateOptions{})
	switch {
	case err == nil:
		l.created = account
	case apierrors.IsForbidden(err):
		return fmt.Errorf("the ServiceAccount %s is missing, and you may not create it: %w\nAsk someone who may to run: kubectl -n %s create serviceaccount %[1]s",
			account, err, namespace)
	case !apierrors.IsAlreadyExists(err):
		return err
	}
	return l.mint(ctx, namespace, account)
}

func (l *ledger) mint(ctx context.Context, namespace, account string) error {
	minted, err := l.core.ServiceAccounts(namespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{Audiences: []string{runsapi.Audience}, ExpirationSeconds: new(int64(tokenLife.Seconds()))},
	}, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("you need the right to create serviceaccounts/token for %s in the namespace %s: %w", account, namespace, err)
	} else if err != nil {
		return err
	}
	l.token = minted.Status.Token
	return nil
}

// reply is a successful answer. Created tells a new run or signal from a repeat.
type reply struct {
	body    []byte
	created bool
}

// send leaves out the parameters that are empty.
func (l *ledger) send(ctx context.Context, method, verb string, query url.Values, body []byte) (reply, error) {
	request := l.core.RESTClient().Verb(method).Namespace(l.home).Resource("services").Name(ledgerService).SubResource("proxy").
		Suffix(runsapi.Prefix, l.workload.Namespace, l.workload.Name, verb).MaxRetries(retries).
		SetHeader(runsapi.TokenHeader, l.token).SetHeader("Accept", "application/json, */*")
	for name, values := range query {
		for _, value := range values {
			if value != "" {
				request.Param(name, value)
			}
		}
	}
	if len(body) > 0 {
		request.SetHeader("Content-Type", "application/octet-stream").Body(body)
	}
	var status int
	result := request.Do(ctx).StatusCode(&status)
	answer, err := result.Raw()
	if err == nil {
		return reply{answer, status == http.StatusCreated}, nil
	}
	// The API server's own refusals have a number for their code, so they do not parse as the ledger's.
	if refusal := (&run.Error{}); json.Unmarshal(answer, refusal) == nil && refusal.Code != "" {
		return reply{}, l.refused(ctx, refusal)
	}
	if err = result.Error(); apierrors.IsForbidden(err) {
		return reply{}, fmt.Errorf("you need the right to get and create services/proxy for %s in the namespace %s: %w", ledgerService, l.home, err)
	}
	return reply{}, withExit(ExitFailed, fmt.Errorf(
		"the ledger in the namespace %s does not answer: %w\nIf it is installed elsewhere, pass --ledger-namespace", l.home, err))
}

func (l *ledger) refused(ctx context.Context, refusal *run.Error) error {
	switch refusal.Code {
	case run.CodeNotFound:
		if l.created != "" && strings.HasPrefix(refusal.Message, runsapi.NoWorkload) {
			// A mistyped name should leave no account behind.
			return withExit(ExitNotFound, errors.Join(refusal, l.core.ServiceAccounts(l.workload.Namespace).Delete(ctx, l.created, metav1.DeleteOptions{})))
		}
		return withExit(ExitNotFound, refusal)
	case run.CodeForbidden, run.CodeUnauthenticated:
		return withExit(ExitForbidden, refusal)
	case run.CodeInvalid:
		return withExit(ExitUsage, refusal)
	default:
		return refusal
	}
}

func (l *ledger) get(ctx context.Context, verb string, query url.Values, into any) error {
	answer, err := l.send(ctx, http.MethodGet, verb, query, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer.body, into)
}
