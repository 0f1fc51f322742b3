package controller

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
)

const refusalTimeout = 2 * time.Second

// refusalReader finds out whether the ledger is silent because it refuses its database.
// All workloads share one answer, so an outage costs a read or two a second.
type refusalReader struct {
	live client.Reader
	// namespace is the operator's own. A controller that runs in none finds no refusal.
	namespace string

	mu      sync.Mutex
	readAt  time.Time
	refusal string
}

// current returns a ledger's reason for refusing its database, or "".
func (r *refusalReader) current(ctx context.Context) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.namespace == "" || time.Since(r.readAt) < ledgerRetry {
		return r.refusal
	}
	if refusal, err := r.read(ctx); err == nil {
		r.refusal = refusal
	} else {
		log.FromContext(ctx).V(1).Info("Could not learn whether the ledger refuses its database", "cause", err)
	}
	r.readAt = time.Now()
	return r.refusal
}

func (r *refusalReader) read(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, refusalTimeout)
	defer cancel()
	record := &corev1.ConfigMap{}
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: controllerrpc.RecordName}, record); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	for _, key := range slices.Sorted(maps.Keys(record.Data)) {
		pod, isRefusal := strings.CutPrefix(key, controllerrpc.RefusalPrefix)
		if !isRefusal {
			continue
		}
		// A pod that was deleted leaves its refusal behind, until the next ledger starts.
		err := r.live.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: pod}, &corev1.Pod{})
		if !apierrors.IsNotFound(err) {
			return record.Data[key], err
		}
	}
	return "", nil
}
