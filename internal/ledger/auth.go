package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// caller is a pod that has proved itself or, with no pod, a caller of the admin API.
type caller struct {
	workload store.WorkloadID
	pod      string
}

func (c caller) key(run string) store.Key { return store.Key{Workload: c.workload, Run: run} }

// authenticate has a token reviewed once, and from then on knows it by its digest for as long
// as the pod exists. So a drain may outlast the token, and needs no API server.
func (l *Ledger) authenticate(ctx context.Context) (*engine, caller, error) {
	e, err := l.active()
	if err != nil {
		return nil, caller{}, unavailable(err)
	}
	tokens := metadata.ValueFromIncomingContext(ctx, wire.TokenKey)
	if len(tokens) != 1 {
		return nil, caller{}, status.Error(codes.Unauthenticated, "the call has no token")
	}
	sum := sha256.Sum256([]byte(tokens[0]))
	proof := hex.EncodeToString(sum[:])
	if known, ok := e.proofs.Load(proof); ok {
		return e, known.(caller), nil
	}
	uid, err := l.Reviewer.PodOf(ctx, tokens[0])
	if errors.Is(err, ErrBadToken) {
		return nil, caller{}, status.Error(codes.Unauthenticated, err.Error())
	} else if err != nil {
		return nil, caller{}, unavailable(err)
	}
	who, err := ask(ctx, e, func(tx *txn) (caller, error) { return tx.prove(uid, proof) })
	return e, who, unavailable(err)
}

var errUnknownPod = status.Error(codes.PermissionDenied, "the controller has not declared this pod, or it is gone")

func (tx *txn) prove(uid, proof string) (caller, error) {
	w := tx.byPod[uid]
	if w == nil || w.Pod(uid) == nil {
		return caller{}, errUnknownPod
	}
	who, p := caller{w.id, uid}, w.Pod(uid)
	tx.proofs.Delete(p.Proof)
	tx.use(w).Prove(p, proof)
	tx.proofs.Store(proof, who)
	return who, nil
}

// unavailable gives an error with no gRPC status the one that sidecars retry.
func unavailable(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	return status.Error(codes.Unavailable, err.Error())
}
