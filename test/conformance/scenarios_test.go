//go:build conformance

package conformance_test

import (
	"net/http"

	"github.com/agentdrain/agentdrain/internal/run"
)

// scenarios is in groups, one for each file. FOCUS matches these names, with "_" for a space.
var scenarios = map[string]func(*stage){
	"results and errors": resultsAndErrors,
	"reused ID":          reusedID,
	"failure is logged":  failureIsLogged,
	"cancellation":       cancellation,
	"threads and slots":  threadsAndSlots,
	"expired previous":   expiredPrevious,

	"handoff":         handoff,
	"fencing":         fencing,
	"lost replies":    lostReplies,
	"sidecar restart": sidecarRestart,
	"shutdown order":  shutdownOrder,
	"old sidecar":     oldSidecar,

	"effects":                 effects,
	"effects and a kill":      effectsAndAKill,
	"fingerprints":            fingerprints,
	"fingerprints and a kill": fingerprintsAndAKill,
	"reconcile finds nothing": reconcileFindsNothing,
	"overlapping effects":     overlappingEffects,

	"question answered twice":                secondAnswer,
	"question answered late":                 lateAnswer,
	"questions in parallel":                  parallelQuestions,
	"question beside an effect":              questionBesideAnEffect,
	"question reopened":                      reopening,
	"question changed":                       changedQuestion,
	"resume answers only the first question": resumeAnswersOnlyTheFirstQuestion,
	"resume that answers no question":        resumeThatAnswersNothing,

	"signals":         signals,
	"untaken signals": untakenSignals,
	"zero timeout":    zeroTimeout,

	"streams": streams,
}

func (s *stage) admin(method, verb string) string {
	_, reply := s.ledger.CallAdmin(s.t.Context(), "", method, run.Ref{Namespace: "test", Name: "agent"}, verb, "")
	return reply
}

func (s *stage) show() string { return s.admin(http.MethodGet, "show?run=r") }
