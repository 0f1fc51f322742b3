package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Intent is a side effect that was begun, and has no receipt.
type Intent struct {
	Key      string       `json:"key"`
	Recovery run.Recovery `json:"recovery,omitzero"`
	// Fingerprint stands for the call's arguments, if the agent gave one.
	Fingerprint string `json:"fingerprint,omitzero"`
	// InFlight is true while the owner that began it is still at it. Otherwise its outcome is unknown.
	InFlight bool `json:"inFlight,omitzero"`
	// Blocks says that the run cannot go on until an operator has resolved it.
	Blocks bool `json:"blocks,omitzero"`

	// awaited says that the run's new effects have been paused for this one.
	awaited bool
}

// The verdicts on an intent, besides Wait and Stop.
const (
	// Perform says that the intent is stored: make the call.
	Perform Verdict = "perform"
	// Reconcile says to find out whether an earlier attempt took effect, and to make the call if not.
	Reconcile Verdict = "reconcile"
	// Replay says that the effect has a receipt.
	Replay Verdict = "replay"
)

// Effect is an owner's request to begin one.
type Effect struct {
	Key      string
	Recovery run.Recovery
	// Duration is the longest that the call may take, if the caller has said.
	Duration    time.Duration
	Fingerprint string
	// HasReceipt is the store's word on whether the effect is done, and ReceiptFingerprint on what was done.
	HasReceipt         bool
	ReceiptFingerprint string
}

// IdempotencyKey is the same for each attempt at an effect, and for no other effect. It is a UUID.
func (w *Workload) IdempotencyKey(r *Run, key string) string {
	name := fmt.Appendf(nil, "%s\n%s\n%d\n%s", w.Ref, r.ID, r.Created.UnixMicro(), key)
	for _, redone := range r.Redone {
		if redone == key {
			// The destination must not take the new call for a repeat of the old.
			name = append(name, '\n')
		}
	}
	id := sha256.Sum256(name)
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func (r *Run) intent(key string) *Intent {
	if i := slices.IndexFunc(r.Intents, func(intent Intent) bool { return intent.Key == key }); i >= 0 {
		return &r.Intents[i]
	}
	return nil
}

func (r *Run) effectInFlight() bool {
	return slices.ContainsFunc(r.Intents, func(intent Intent) bool { return intent.InFlight })
}

// blocker is an effect that an operator must resolve, or nil.
func (r *Run) blocker() *Intent {
	if i := slices.IndexFunc(r.Intents, func(intent Intent) bool { return intent.Blocks }); i >= 0 {
		return &r.Intents[i]
	}
	return nil
}

// BeginEffect stores an intent, or says why the call need not or must not be made.
func (w *Workload) BeginEffect(write Write, effect Effect, now time.Time) (Outcome, error) {
	return w.write(write, "intent "+effect.Key, now, func(r *Run) (Verdict, error) {
		earlier := r.intent(effect.Key)
		if !effect.HasReceipt {
			if err := r.checkRoomFor(effect.Key, earlier); err != nil {
				return "", err
			}
		}
		first := cmp.Or(effect.ReceiptFingerprint, r.FingerprintOf(effect.Key))
		switch {
		case first != "" && effect.Fingerprint != "" && first != effect.Fingerprint:
			return w.holdForMismatch(r, run.Mismatch{Kind: run.OfEffect, Key: effect.Key}, now), nil
		case effect.HasReceipt:
			return Replay, nil
		case earlier != nil && !effect.recovers(earlier):
			return w.stopWhenQuiet(r, now, func() {
				earlier.Blocks = true
				write.Pod.Tally.UnknownEffects++
			}), nil
		case !w.fits(write.Pod, r, effect.Duration, now):
			return w.stopWhenQuiet(r, now, func() {}), nil
		case r.paused(now):
			return Wait, nil
		default:
			return r.begin(effect, earlier), nil
		}
	})
}

// recovers reports whether it is safe to try again after an attempt of unknown outcome.
func (e Effect) recovers(earlier *Intent) bool {
	return e.Recovery == run.Reconciled || e.Recovery == run.Idempotent && earlier.Recovery == run.Idempotent
}

func (r *Run) begin(effect Effect, earlier *Intent) Verdict {
	if earlier == nil {
		r.Intents = append(r.Intents, Intent{Key: effect.Key, Recovery: effect.Recovery, Fingerprint: effect.Fingerprint, InFlight: true})
	} else {
		earlier.InFlight, earlier.awaited = true, false
	}
	// A run that came back from a backup may have made any effect that the backup does not know of.
	mayHaveHappened := earlier != nil || r.Stream.Restored != 0
	if effect.Recovery == run.Reconciled && mayHaveHappened {
		return Reconcile
	}
	return Perform
}

// FingerprintOf returns the fingerprint of an effect that has no receipt yet, or "".
func (r *Run) FingerprintOf(key string) string {
	if intent := r.intent(key); intent != nil {
		return intent.Fingerprint
	}
	return ""
}

func (r *Run) checkRoomFor(key string, earlier *Intent) error {
	switch {
	case earlier != nil && earlier.InFlight:
		return run.Errorf(run.CodeConflict, "effect %q of run %q is in flight already", key, r.ID)
	case earlier != nil:
		return nil
	case len(r.Intents) >= run.MaxOpenEffects:
		return run.Errorf(run.CodeTooLarge, "run %q has %d effects with no receipt, which is the limit", r.ID, run.MaxOpenEffects)
	case r.Effects+len(r.Intents) >= run.MaxEffects:
		return run.Errorf(run.CodeTooLarge, "run %q has %d effects, which is the limit", r.ID, run.MaxEffects)
	}
	return r.checkLog(0)
}

// fits reports whether a call of this length would end before the run could be fenced.
func (w *Workload) fits(p *Pod, r *Run, length time.Duration, now time.Time) bool {
	cutoff := w.cutoff(p)
	return p.Phase != run.Draining || cutoff.IsZero() || now.Add(length).Before(cutoff) || w.finishesInPlace(p, r)
}

// EndEffect stores what the owner knows of a call. For Done, the write's body is the receipt.
func (w *Workload) EndEffect(write Write, key string, finding run.Finding, now time.Time) (Outcome, error) {
	return w.write(write, string(finding)+" "+key, now, func(r *Run) (Verdict, error) {
		intent := r.intent(key)
		if intent == nil || !intent.InFlight {
			return "", run.Errorf(run.CodeConflict, "run %q has no effect %q in flight", r.ID, key)
		}
		intent.InFlight = false
		r.noteEffectEnded(now)
		if finding != run.Unknown {
			r.settle(key, finding, write.Body.Size)
		} else {
			w.changes.Metrics.UnknownEffects++
		}
		return Continue, nil
	})
}

func (r *Run) settle(key string, finding run.Finding, size int64) {
	r.Intents = slices.DeleteFunc(r.Intents, func(intent Intent) bool { return intent.Key == key })
	if finding == run.Done {
		r.Effects++
		r.LogBytes += size
	}
}

// loseEffects makes the outcome of each effect in flight unknown, and returns how many.
func (r *Run) loseEffects(p *Pod) (lost int) {
	for i := range r.Intents {
		if intent := &r.Intents[i]; intent.InFlight {
			intent.InFlight, intent.Blocks = false, intent.Recovery == ""
			lost++
		}
	}
	p.Tally.UnknownEffects += lost
	return lost
}

// Resolve is an operator's word on an effect of unknown outcome. With no key, it is the only
// such effect. It returns the effect's intent.
func (w *Workload) Resolve(r *Run, key string, finding run.Finding, size int64, now time.Time) (resolved Intent, _ error) {
	if unknown := r.unknownEffects(); key == "" && len(unknown) == 1 {
		key = unknown[0]
	} else if len(unknown) == 0 || !slices.Contains(unknown, key) && (key != "" || finding != run.GiveUp) {
		return resolved, run.Errorf(run.CodeConflict, "name one of the effects of unknown outcome in run %q, which are %q", r.ID, unknown)
	}
	if r.Purging || r.State != run.Held && r.State != run.Failed {
		return resolved, run.Errorf(run.CodeConflict, "run %q is %s, and only a Held or Failed run's effects can be resolved", r.ID, r.State)
	}
	resolved = Intent{Key: key, Fingerprint: r.FingerprintOf(key)}
	w.change(r, func() {
		if finding == run.GiveUp {
			// A run that had failed already keeps its time, which orders it in its thread.
			if r.State != run.Failed {
				r.enter(run.Failed, "", now)
			}
			r.Cause = run.CauseUnknownEffect
			return
		}
		r.settle(key, finding, size)
		if r.State == run.Held && r.Cause == run.CauseUnknownEffect && r.blocker() == nil {
			w.resume(r, now)
		}
	})
	return resolved, nil
}

func (r *Run) unknownEffects() (keys []string) {
	for _, intent := range r.Intents {
		if !intent.InFlight {
			keys = append(keys, intent.Key)
		}
	}
	return keys
}
