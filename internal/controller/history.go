package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/controller/rollout"
)

// historyLimit is how many revisions are kept, besides any older ones that are still in use.
const historyLimit = 10

// history is a workload's ControllerRevisions, the oldest first, and the revision that its spec asks for.
type history struct {
	stored []appsv1.ControllerRevision
	target podspec.Revision
}

// revisionData is the data of a ControllerRevision.
type revisionData struct {
	Spec v1alpha1.AgentWorkloadSpec `json:"spec"`
}

func (r *reconciler) readHistory(ctx context.Context, workload *v1alpha1.AgentWorkload) (history, error) {
	list := &appsv1.ControllerRevisionList{}
	if err := r.client.List(ctx, list, belongingTo(client.ObjectKeyFromObject(workload))...); err != nil {
		return history{}, fmt.Errorf("listing revisions: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	h := history{stored: list.Items, target: podspec.RevisionOf(&workload.Spec)}
	if h.find(h.target.Hash) != nil {
		return h, nil
	}
	// Another release of the operator may have hashed the same spec differently. Keeping its
	// name for the revision is what keeps an upgrade from restarting pods.
	for _, hash := range slices.Backward(h.hashes()) {
		if old, err := h.revision(hash); err == nil && podspec.RevisionOf(&old.Spec).Hash == h.target.Hash {
			h.target.Hash = hash
			break
		}
	}
	return h, nil
}

func hashOf(stored *appsv1.ControllerRevision) string { return stored.Labels[v1alpha1.RevisionLabel] }

func (h *history) hashes() []string {
	hashes := make([]string, len(h.stored))
	for i := range h.stored {
		hashes[i] = hashOf(&h.stored[i])
	}
	return hashes
}

func (h *history) find(hash string) *appsv1.ControllerRevision {
	if i := slices.Index(h.hashes(), hash); i >= 0 {
		return &h.stored[i]
	}
	return nil
}

// revision returns the target, or one of the revisions that hashes lists.
func (h *history) revision(hash string) (podspec.Revision, error) {
	if hash == h.target.Hash {
		return h.target, nil
	}
	var data revisionData
	if err := json.Unmarshal(h.find(hash).Data.Raw, &data); err != nil {
		return podspec.Revision{}, fmt.Errorf("reading revision %s: %w", hash, err)
	}
	data.Spec.Default()
	return podspec.Revision{Hash: hash, Spec: data.Spec}, nil
}

// recordTarget makes the target the newest revision in the history.
func (p *pass) recordTarget(ctx context.Context) error {
	var newest int64
	if n := len(p.history.stored); n > 0 {
		newest = p.history.stored[n-1].Revision
	}
	if stored := p.history.find(p.Target); stored != nil {
		if stored.Revision == newest {
			return nil
		}
		return patch(ctx, p.client, stored, func(revision *appsv1.ControllerRevision) { revision.Revision = newest + 1 })
	}
	data, err := json.Marshal(revisionData{Spec: p.history.target.Spec})
	if err != nil {
		return err
	}
	err = p.client.Create(ctx, &appsv1.ControllerRevision{
		ObjectMeta: podspec.Meta(p.Workload, p.Target, nil), Revision: newest + 1, Data: runtime.RawExtension{Raw: data},
	})
	if err != nil {
		return fmt.Errorf("recording revision %s: %w", p.Target, err)
	}
	return nil
}

func (p *pass) pruneHistory(ctx context.Context) error {
	for i := range max(0, len(p.history.stored)-historyLimit) {
		stored := &p.history.stored[i]
		hash := hashOf(stored)
		if hash == p.Target || hash == p.Workload.Status.StableRevision ||
			slices.ContainsFunc(p.Pods, func(pod rollout.Pod) bool { return pod.Revision == hash }) {
			continue
		}
		if err := p.client.Delete(ctx, stored.DeepCopy()); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting revision %s: %w", hash, err)
		}
	}
	return nil
}
