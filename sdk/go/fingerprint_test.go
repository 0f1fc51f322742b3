package agentdrain

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net/url"
	"strings"
	"testing"
	"time"
)

func fingerprintOf(t *testing.T, arguments any) string {
	t.Helper()
	e := effect{query: url.Values{}}
	Fingerprint(arguments)(&e)
	if e.invalid != nil {
		t.Fatalf("%#v was refused: %v", arguments, e.invalid)
	}
	return e.query.Get("fingerprint")
}

func TestTextAndBytesAreHashedAsTheyAre(t *testing.T) {
	const sha256OfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	for _, arguments := range []any{"abc", []byte("abc")} {
		if got := fingerprintOf(t, arguments); got != sha256OfABC {
			t.Errorf("%#v has the fingerprint %s", arguments, got)
		}
	}
}

func TestTheOrderOfKeysDoesNotMatter(t *testing.T) {
	type recipient struct{ To string }
	type mail struct {
		recipient
		Copies []int
		Trace  func() `json:"-"`
	}
	want := fingerprintOf(t, `{"Copies":[2,1],"To":"bob"}`)
	for _, arguments := range []any{
		map[string]any{"To": "bob", "Copies": []int{2, 1}},
		&mail{recipient: recipient{"bob"}, Copies: []int{2, 1}},
		json.RawMessage(`{"To": "bob", "Copies": [2, 1]}`),
	} {
		if got := fingerprintOf(t, arguments); got != want {
			t.Errorf("%#v has another fingerprint", arguments)
		}
	}
}

func TestOtherArgumentsHaveAnotherFingerprint(t *testing.T) {
	seen := map[string]any{}
	for _, arguments := range []any{
		nil,
		"",
		struct{}{},
		[]int{1, 2},
		[]int{2, 1},
		int64(1<<53 + 1),
		int64(1 << 53),
		time.Unix(0, 0),
		time.Unix(0, 1),
		[]*big.Int{big.NewInt(3)},
		[]big.Int{*big.NewInt(4)},
	} {
		fingerprint := fingerprintOf(t, arguments)
		if other, taken := seen[fingerprint]; taken {
			t.Errorf("%#v and %#v have one fingerprint", arguments, other)
		}
		seen[fingerprint] = arguments
	}
}

func TestArgumentsThatJSONWouldNotHoldAreRefusedBeforeTheIntent(t *testing.T) {
	type mail struct{ Subject, to string }
	cycle := map[string]any{}
	cycle["self"] = cycle
	for want, arguments := range map[string]any{
		"field to of agentdrain.mail":   map[string]any{"mails": []*mail{{Subject: "hello", to: "bob"}}},
		"field s of errors.errorString": errors.New("no exported field"),
		"not UTF-8":                     map[string]int{"\xff": 1},
		"NaN":                           math.NaN(),
		"func()":                        func() {},
		"cycle":                         cycle,
	} {
		// This run has no sidecar, so an intent would panic.
		_, err := new(Run).Effect(t.Context(), "email", func(context.Context, string) ([]byte, error) { return nil, nil }, Fingerprint(arguments))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `effect "email"`) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
