package ledger

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/run"
)

func (l *Ledger) controlAPI() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+control.DeclarePath, l.forController(serveDeclare))
	mux.Handle("POST "+control.WatchPath, l.forController(serveWatch))
	return mux
}

func (l *Ledger) forController(serve func(*engine, http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "this route is for the controller", http.StatusForbidden)
			return
		}
		e, err := l.active()
		if err == nil {
			err = serve(e, w, r)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
}

func serveDeclare(e *engine, w http.ResponseWriter, r *http.Request) error {
	var declaration run.Declaration
	if err := json.NewDecoder(r.Body).Decode(&declaration); err != nil {
		return err
	}
	view, err := ask(r.Context(), e, func(tx *txn) (run.View, error) { return tx.declare(declaration), nil })
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(view)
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
		w = tx.add(tx.lastID+1, run.Image{Meta: run.Meta{Ref: d.Ref, NamespaceUID: d.NamespaceUID}}, tx.now)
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

func serveWatch(e *engine, w http.ResponseWriter, r *http.Request) error {
	woken, stop := e.controller.watch(struct{}{})
	defer stop()
	_, serial := e.controller.since(0)
	refs, err := ask(r.Context(), e, func(*txn) ([]run.Ref, error) { return slices.Collect(maps.Keys(e.byRef)), nil })
	if err != nil {
		return err
	}
	for encoder := json.NewEncoder(w); ; refs, serial = e.controller.since(serial) {
		// A failed write also ends the request's context.
		for _, ref := range refs {
			_ = encoder.Encode(ref)
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-woken:
		case <-e.stopped:
			return nil
		case <-r.Context().Done():
			return nil
		}
	}
}
