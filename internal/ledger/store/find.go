package store

import (
	"context"
	"encoding/json"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
)

// Place names one of a run's parts or, with no Part, the run itself.
type Place struct {
	Key
	Part string
}

// Found is what a Place holds: the JSON of a run, a part's Payload, or nil for nothing.
type Found []byte

// Run returns a new copy of the run, or nil if there is none.
func (f Found) Run() (r *state.Run, err error) {
	if f != nil {
		err = json.Unmarshal(f, &r)
	}
	return r, err
}

// Find looks in many places with one round trip, and waits for no other reader. Only the goroutine that commits
// may call it.
func (t *Term) Find(ctx context.Context, places []Place) ([]Found, error) {
	found, queries := make([]Found, len(places)), make([]Query, len(places))
	for i, place := range places {
		query := Statement{SQL: `SELECT (SELECT record FROM runs` + whereRun + `)`, Args: place.with()}
		if place.Part != "" {
			query = Statement{SQL: `SELECT (SELECT data FROM payloads` + ofRun + ` AND part = $3)`, Args: place.with(place.Part)}
		}
		queries[i] = Query{query, (*[]byte)(&found[i])}
	}
	return found, t.writer.Ask(ctx, queries...)
}
