package controller

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/run"
)

// ledgerRetry is the longest that the controller waits before it tries a lost ledger again.
const ledgerRetry = time.Second

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// ledgerLink is the controller's side of the ledger.
type ledgerLink struct {
	client *controllerrpc.Client
	// namespace is the only one whose workloads this link hears of, unless it is empty.
	namespace string
	// known holds the run.Ref of each workload that the ledger has an entry for.
	known sync.Map
	// lostAt is when a call last found no ledger. Without it every workload in turn would
	// wait out a timeout, and lost pods would wait behind them all.
	lostAt atomic.Pointer[time.Time]
	// answered says that a declaration has succeeded since the watch last failed. A ledger can
	// come and go between two tries of the watch, and its loss must still reach every status.
	answered atomic.Bool
}

// declare returns nil when the ledger gives no answer.
func (l *ledgerLink) declare(ctx context.Context, declaration run.Declaration) *run.View {
	if lost := l.lostAt.Load(); lost != nil && time.Since(*lost) < ledgerRetry {
		return nil
	}
	view, err := l.client.Declare(ctx, declaration)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		l.lostAt.Store(new(time.Now()))
		log.FromContext(ctx).V(1).Info("The ledger is unreachable", "cause", err)
		return nil
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "The ledger did not take a declaration")
		return nil
	}
	if declaration.Deleted && len(view.Pods) == 0 {
		l.known.Delete(declaration.Ref)
	} else {
		l.known.Store(declaration.Ref, true)
	}
	l.answered.Store(true)
	return view
}

func (l *ledgerLink) knows(ref run.Ref) bool {
	_, known := l.known.Load(ref)
	return known
}

func (l *ledgerLink) start(ctx context.Context, queue requestQueue) error {
	go l.watch(ctx, queue)
	return nil
}

// watch queues each workload that the ledger says has changed, and all of them when it is lost.
func (l *ledgerLink) watch(ctx context.Context, queue requestQueue) {
	enqueue := func(ref run.Ref) { queue.Add(reconcile.Request{NamespacedName: types.NamespacedName(ref)}) }
	for delay, first := minRetry, true; ; delay, first = min(2*delay, ledgerRetry), false {
		heard := false
		err := l.client.Watch(ctx, func(ref run.Ref) {
			if !heard {
				heard, delay = true, minRetry
				l.lostAt.Store(nil)
				log.FromContext(ctx).Info("Following the ledger")
			}
			if l.namespace == "" || l.namespace == ref.Namespace {
				l.known.Store(ref, true)
				enqueue(ref)
			}
		})
		if ctx.Err() != nil {
			return
		}
		if answered := l.answered.Swap(false); answered || heard || first {
			log.FromContext(ctx).Info("Waiting for the ledger", "cause", err)
			l.known.Range(func(ref, _ any) bool {
				enqueue(ref.(run.Ref))
				return true
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}
