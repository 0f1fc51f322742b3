package ledgerpb

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Check refuses a call that no state of the ledger could accept.
func (c *Call) Check() error { return cmp.Or(run.CheckName("run ID", c.GetRun()), c.checkOp()) }

func (c *Call) checkOp() error {
	switch op := c.GetOp().(type) {
	case *Call_Create:
		if c.GetRun() == "/" {
			// Go's router takes a path segment of one escaped slash for the end of the path.
			return run.Errorf(run.CodeInvalid, `the run ID may not be "/"`)
		}
		return cmp.Or(run.CheckName("handler name", op.Create.GetHandler()), optionalName("key", op.Create.GetKey()))
	case *Call_Checkpoint:
		return cmp.Or(c.checkWrite(), checkBookmark(op.Checkpoint.GetBookmark()))
	case *Call_Finish, *Call_Yield, *Call_AwaitAnswer:
		return c.checkWrite()
	case *Call_Ask:
		return cmp.Or(c.checkWrite(), run.CheckName("question's key", op.Ask.GetKey()), optionalName("signal's name", op.Ask.GetSignal()))
	case *Call_Reopen:
		return cmp.Or(c.checkWrite(), run.CheckName("question's key", op.Reopen.GetKey()))
	case *Call_Answer:
		return run.CheckName("question's key", op.Answer.GetKey())
	case *Call_Intent:
		return cmp.Or(c.checkWrite(), run.CheckName("effect's key", op.Intent.GetKey()), optionalName("fingerprint", op.Intent.GetFingerprint()),
			OneOf("recovery", run.Recovery(op.Intent.GetRecovery()), "", run.Idempotent, run.Reconciled))
	case *Call_Receipt:
		return cmp.Or(c.checkWrite(), run.CheckName("effect's key", op.Receipt.GetKey()),
			OneOf("outcome", run.Finding(op.Receipt.GetOutcome()), run.Done, run.NotDone, run.Unknown))
	case *Call_Park:
		return cmp.Or(c.checkWrite(), run.CheckName("signal's name", op.Park.GetName()))
	case *Call_Signal:
		return cmp.Or(run.CheckName("signal's name", op.Signal.GetName()), optionalName("signal's ID", op.Signal.GetId()))
	case *Call_Emit:
		if c.GetEpoch() < 1 || op.Emit.GetFirst() < 1 {
			return run.Errorf(run.CodeInvalid, "an event needs an epoch and a number, each 1 or more")
		}
		if slices.ContainsFunc(op.Emit.GetEvents(), func(event []byte) bool { return len(event) > run.MaxEvent }) {
			return run.Errorf(run.CodeTooLarge, "an event is over the limit of %d bytes", run.MaxEvent)
		}
		return nil
	case *Call_Cancel, *Call_Retry:
		return nil
	default:
		return run.Errorf(run.CodeInvalid, "the ledger is older than this operation; upgrade the operator")
	}
}

func (c *Call) checkWrite() error {
	if c.GetEpoch() < 1 || c.GetSeq() < 1 {
		return run.Errorf(run.CodeInvalid, "a write needs an epoch and a seq, each 1 or more")
	}
	return nil
}

func checkBookmark(bookmark string) error {
	switch {
	case len(bookmark) > run.MaxBookmark:
		return run.Errorf(run.CodeTooLarge, "the bookmark has %d bytes, and the limit is %d", len(bookmark), run.MaxBookmark)
	case !utf8.ValidString(bookmark) || strings.ContainsRune(bookmark, 0):
		return run.Errorf(run.CodeInvalid, "the bookmark is not UTF-8 text")
	}
	return nil
}

func optionalName(what, name string) error {
	if name == "" {
		return nil
	}
	return run.CheckName(what, name)
}

// OneOf refuses a value that is not among those allowed.
func OneOf[T ~string](what string, value T, allowed ...T) error {
	if !slices.Contains(allowed, value) {
		return run.Errorf(run.CodeInvalid, "%s must be one of %q, and is %.64q", what, allowed, value)
	}
	return nil
}

// KeepsState reports whether the call's body is a checkpoint.
func (c *Call) KeepsState() bool { return c.GetCheckpoint() != nil || c.GetPark() != nil }

// CheckSize refuses a body that is too large.
func CheckSize(size int64) error {
	if size > run.MaxPayload {
		return run.Errorf(run.CodeTooLarge, "the body is over the limit of %d bytes", run.MaxPayload)
	}
	return nil
}
