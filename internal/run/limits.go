package run

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxPayload bounds an input, a checkpoint, a result, a receipt or a signal's payload.
	MaxPayload = 32 << 20
	// MaxEvent bounds one event of a stream.
	MaxEvent = 1 << 20
	// MaxQuestion bounds the text of a question.
	MaxQuestion = 1 << 20
	// MaxBookmark bounds a thread's bookmark.
	MaxBookmark = 8 << 10
	// MaxReason is how much is kept of the reason for opening a question again.
	MaxReason = 1 << 10
	// MaxName bounds every name that a user chooses, in bytes.
	MaxName = 512
	// MaxHandlers bounds the handlers of one pod.
	MaxHandlers = 1000
)

// The limits of one run.
const (
	MaxEvents        = 10_000_000
	MaxEffects       = 1_000_000
	MaxOpenEffects   = 1000
	MaxSignals       = 1_000_000
	MaxEarlySignals  = 1000
	MaxQuestions     = 1_000_000
	MaxOpenQuestions = 1000
	// MaxLogBytes bounds its events, receipts, signals, questions and answers together.
	MaxLogBytes = 4 << 30
)

// CheckName refuses a name that could not stand in a URL path or on one line.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return Errorf(CodeInvalid, "the %s is empty", what)
	case len(name) > MaxName:
		return Errorf(CodeTooLarge, "the %s has %d bytes, and the limit is %d", what, len(name), MaxName)
	case name == "." || name == "..":
		return Errorf(CodeInvalid, "the %s may not be %q", what, name)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return Errorf(CodeInvalid, "the %s %q is not UTF-8 text without control characters", what, name)
	}
	return nil
}
