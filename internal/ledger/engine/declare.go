package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Declare commits what the controller knows of a workload, and returns the account that results.
func (e *Engine) Declare(ctx context.Context, declaration run.Declaration) (run.View, error) {
	return ask(ctx, e, func(tx *txn) (run.View, error) { return tx.declare(declaration), nil })
}

func (tx *txn) declare(d run.Declaration) run.View {
	w := tx.byRef[d.Ref]
	if w == nil && d.Deleted {
		return run.View{}
	}
	if w != nil && !d.Deleted && w.NamespaceUID != d.NamespaceUID {
		tx.use(w).Hide(tx.now)
		w = nil
	}
	if w == nil {
		w = tx.add(tx.lastID+1, state.Image{Meta: state.Meta{Ref: d.Ref, NamespaceUID: d.NamespaceUID}}, tx.now)
	}
	// A pod stays with the workload that first declared it, whatever its labels come to say.
	d.Pods = slices.DeleteFunc(d.Pods, func(p run.PodDeclaration) bool {
		return tx.byPod[p.UID] != nil && tx.byPod[p.UID] != w
	})
	for _, p := range d.Pods {
		tx.byPod[p.UID] = w
	}
	tx.use(w).Declare(d, tx.now)
	return w.View(tx.now)
}

// Watch calls changed with every workload, and then with those whose View may have changed. It
// returns an error of that function, or when the Engine stops or ctx ends.
func (e *Engine) Watch(ctx context.Context, changed func([]run.Ref) error) error {
	woken, stop := e.controller.watch(struct{}{})
	defer stop()
	_, serial := e.controller.since(0)
	refs, err := ask(ctx, e, func(*txn) ([]run.Ref, error) { return slices.Collect(maps.Keys(e.byRef)), nil })
	if err != nil {
		return err
	}
	for ; ; refs, serial = e.controller.since(serial) {
		if err := changed(refs); err != nil {
			return err
		}
		select {
		case <-woken:
		case <-e.stopped:
			return ErrUnavailable
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Evicting reports whether some pod that Kubernetes is stopping still needs the ledger to hand off its runs.
func (e *Engine) Evicting(ctx context.Context) bool {
	evicting, _ := ask(ctx, e, func(*txn) (bool, error) {
		for _, w := range e.workloads {
			if w.Evicting() {
				return true, nil
			}
		}
		return false, nil
	})
	return evicting
}
