package binding

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
)

const (
	databaseKey = "database"
	storeKey    = "store"
)

// record is the cluster's memory of its database. One that does not exist yet is empty.
type record struct{ corev1.ConfigMap }

func (r record) database() string            { return r.Data[databaseKey] }
func (r record) store() string               { return r.Data[storeKey] }
func (r record) accepted() string            { return r.Annotations[AcceptAnnotation] }
func (r record) refusalOf(pod string) string { return r.Data[controllerrpc.RefusalPrefix+pod] }

// admitting returns the record that lets a ledger serve its database.
func (r record) admitting(seen situation) record {
	next := r.keepingRefusalsOf(seen.others)
	next.Data[databaseKey], next.Data[storeKey] = seen.database.ID, seen.self.store
	// An acceptance counts once. If it stayed, the database could come back after another had replaced it.
	if r.accepted() == seen.database.ID {
		delete(next.Annotations, AcceptAnnotation)
	}
	return next
}

// refusing returns the record that says why a ledger does not serve.
func (r record) refusing(seen situation, refusal string) record {
	next := r.keepingRefusalsOf(seen.others)
	next.Data[controllerrpc.RefusalPrefix+seen.self.name] = refusal
	return next
}

// keepingRefusalsOf returns a copy without the refusals of any other pod.
func (r record) keepingRefusalsOf(pods []ledgerPod) record {
	next := record{*r.DeepCopy()}
	next.Data = map[string]string{databaseKey: r.database(), storeKey: r.store()}
	for _, pod := range pods {
		if refusal := r.refusalOf(pod.name); refusal != "" {
			next.Data[controllerrpc.RefusalPrefix+pod.name] = refusal
		}
	}
	return next
}

func (g *Gate) readRecord(ctx context.Context, patience time.Duration) (record, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stored, err := g.core.ConfigMaps(g.Namespace).Get(ctx, controllerrpc.RecordName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		// It lacks the installers' labels, so that no tool prunes it as one of theirs.
		return record{corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: controllerrpc.RecordName}}}, nil
	} else if err != nil {
		return record{}, err
	}
	return record{*stored}, nil
}

// writeRecord fails if another ledger has changed the record since last was read.
func (g *Gate) writeRecord(ctx context.Context, last, next record) (err error) {
	records := g.core.ConfigMaps(g.Namespace)
	if last.ResourceVersion == "" {
		_, err = records.Create(ctx, &next.ConfigMap, metav1.CreateOptions{})
	} else if !maps.Equal(last.Data, next.Data) || !maps.Equal(last.Annotations, next.Annotations) {
		_, err = records.Update(ctx, &next.ConfigMap, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("writing the ConfigMap %s: %w", controllerrpc.RecordName, err)
	}
	return nil
}
