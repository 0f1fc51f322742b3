package v1alpha1

import (
	"strings"
	"time"
)

// Duration is a span of time such as 500ms, 45s or 1h30m.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) <= duration('87600h')",message="must be a duration of at most 87600h in the units ms, s, m and h, such as 45s or 1h30m"
type Duration string

// NewDuration writes d to the millisecond, as a person would: 2m, not 2m0s.
func NewDuration(d time.Duration) Duration {
	text := d.Round(time.Millisecond).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return Duration(text)
}

// Value is zero for a duration that is unset. The API server stores none that is malformed.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d))
	return value
}
