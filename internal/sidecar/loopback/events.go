package loopback

import (
	"bytes"
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

// MaxEmitBody bounds one POST /v1/events.
const MaxEmitBody = 2 * run.MaxEvent

// ErrEmitTooLarge refuses a body past MaxEmitBody.
var ErrEmitTooLarge = run.Errorf(run.CodeTooLarge, "a request of events is over the limit of %d bytes", MaxEmitBody)

// ParseEvents reads frames of "RUN EPOCH NUMBER LENGTH\n" and that many bytes, into one call for each run.
func ParseEvents(body []byte) (calls []*ledgerpb.Call, err error) {
	if len(body) > MaxEmitBody {
		return nil, ErrEmitTooLarge
	}
	type owner struct {
		run   string
		epoch int64
	}
	emits := map[owner]*ledgerpb.Emit{}
	for len(body) > 0 {
		var f frame
		if f, body, err = nextFrame(body); err != nil {
			return nil, err
		}
		emit := emits[owner{f.run, f.epoch}]
		if emit == nil {
			emit = &ledgerpb.Emit{First: f.number}
			emits[owner{f.run, f.epoch}] = emit
			calls = append(calls, &ledgerpb.Call{Run: f.run, Epoch: f.epoch, Op: &ledgerpb.Call_Emit{Emit: emit}})
		}
		if f.number-emit.GetFirst() != int64(len(emit.GetEvents())) {
			return nil, run.Errorf(run.CodeInvalid, "the events of run %q are not numbered one after another", f.run)
		}
		emit.Events = append(emit.Events, f.data)
	}
	for _, call := range calls {
		if err := call.Check(); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

type frame struct {
	run           string
	epoch, number int64
	data          []byte
}

func nextFrame(body []byte) (f frame, rest []byte, err error) {
	header, rest, ended := bytes.Cut(body, []byte("\n"))
	fields := strings.Fields(string(header))
	if ended && len(fields) == 4 {
		id, idErr := url.PathUnescape(fields[0])
		epoch, epochErr := strconv.ParseInt(fields[1], 10, 64)
		number, numberErr := strconv.ParseInt(fields[2], 10, 64)
		size, sizeErr := strconv.Atoi(fields[3])
		if cmp.Or(idErr, epochErr, numberErr, sizeErr) == nil && size >= 0 && size <= len(rest) {
			return frame{id, epoch, number, rest[:size]}, rest[size:], nil
		}
	}
	return f, nil, run.Errorf(run.CodeInvalid, "%.80q is not a line of RUN EPOCH NUMBER LENGTH that is followed by so many bytes", header)
}
