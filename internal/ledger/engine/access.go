package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Access reaches the runs of one workload, as one of its pods or as a caller of the runs API.
type Access struct {
	engine *Engine
	who    caller
}

// caller is a pod that has proved itself or, with no pod, a caller of the runs API.
type caller struct {
	workload store.WorkloadID
	pod      string
}

func (c caller) key(run string) store.Key { return store.Key{Workload: c.workload, Run: run} }

var (
	// ErrUnknownPod refuses a pod that no workload has.
	ErrUnknownPod = errors.New("the controller has not declared this pod, or it is gone")
	// ErrUnknownWorkload refuses a workload that the controller has not declared.
	ErrUnknownWorkload = errors.New("the ledger has no workload")
)

// AsPod gives access to the pod whose token this is. It calls review for the pod's UID only the
// first time, and then knows the token by its digest for as long as the pod exists. So a drain
// may outlast the token, and needs no API server.
func (e *Engine) AsPod(ctx context.Context, token string, review func(context.Context, string) (string, error)) (Access, error) {
	sum := sha256.Sum256([]byte(token))
	proof := hex.EncodeToString(sum[:])
	if known, ok := e.proofs.Load(proof); ok {
		return Access{e, known.(caller)}, nil
	}
	uid, err := review(ctx, token)
	if err != nil {
		return Access{}, err
	}
	return ask(ctx, e, func(tx *txn) (Access, error) { return tx.prove(uid, proof) })
}

func (tx *txn) prove(uid, proof string) (Access, error) {
	w := tx.byPod[uid]
	if w == nil || w.Pod(uid) == nil {
		return Access{}, ErrUnknownPod
	}
	who, p := caller{w.id, uid}, w.Pod(uid)
	tx.proofs.Delete(p.Proof)
	tx.use(w).Prove(p, proof)
	tx.proofs.Store(proof, who)
	return Access{tx.Engine, who}, nil
}

// AsOperator gives access to a workload. namespaceUID is that of the namespace which has its name now,
// or empty if none has. The runs of an earlier namespace of that name stay out of reach.
func (e *Engine) AsOperator(ctx context.Context, ref run.Ref, namespaceUID string) (Access, error) {
	return ask(ctx, e, func(tx *txn) (Access, error) {
		if w := tx.byRef[ref]; w != nil && (namespaceUID == "" || namespaceUID == w.NamespaceUID) {
			return Access{e, caller{workload: w.id}}, nil
		}
		return Access{}, ErrUnknownWorkload
	})
}

var errWorkloadGone = run.Errorf(run.CodeNotFound, "the workload is gone")

// withWorkload runs a function on the commit loop, and returns its result after the commit.
func withWorkload[T any](ctx context.Context, a Access, apply func(*txn, *workload) (T, error)) (T, error) {
	return ask(ctx, a.engine, func(tx *txn) (none T, _ error) {
		if w := tx.workloads[a.who.workload]; w != nil {
			return apply(tx, tx.use(w))
		}
		return none, errWorkloadGone
	})
}
