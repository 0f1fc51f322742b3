package loopback

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// CallsUpgrade is the Upgrade header that turns a connection into a call stream.
	CallsUpgrade = "agentdrain-calls"
	// MaxFrame bounds the target and the body of a frame together.
	MaxFrame = ledgerpb.InlineLimit
)

// CallFrame is one request of a call stream.
type CallFrame struct {
	Tag    uint64
	Target string
	Body   []byte
}

// CallReader reads frames of "TAG TARGET LENGTH\n" and that many bytes.
type CallReader struct{ from *bufio.Reader }

// NewCallReader returns a CallReader that reads ahead.
func NewCallReader(from io.Reader) CallReader {
	return CallReader{bufio.NewReaderSize(from, 2*MaxFrame)}
}

// Next returns a *run.Error for a malformed frame. No frame can be read after any error.
func (r CallReader) Next() (f CallFrame, _ error) {
	line, err := r.from.ReadSlice('\n')
	if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return f, err
	}
	fields := strings.Fields(string(line))
	if err == nil && len(fields) == 3 {
		tag, tagErr := strconv.ParseUint(fields[0], 10, 64)
		size, sizeErr := strconv.Atoi(fields[2])
		if tagErr == nil && sizeErr == nil && size >= 0 && size <= MaxFrame-len(fields[1]) {
			f = CallFrame{tag, fields[1], make([]byte, size)}
			_, err = io.ReadFull(r.from, f.Body)
			return f, err
		}
	}
	return f, run.Errorf(run.CodeInvalid, "%.80q is not a line of TAG TARGET LENGTH, with at most %d bytes in target and body", line, MaxFrame)
}

// Route splits the frame's target as the path /v1/runs/{id}/{verb} and its query.
func (f CallFrame) Route() (id, verb string, query *Query, err error) {
	path, rawQuery, _ := strings.Cut(f.Target, "?")
	rest, ofRun := strings.CutPrefix(path, "/v1/runs/")
	id, verb, _ = strings.Cut(rest, "/")
	if id, err = url.PathUnescape(id); err != nil || !ofRun {
		return "", "", nil, run.Errorf(run.CodeNotFound, "a call stream takes /v1/runs/{id}/{verb}, and not %.80q", path)
	}
	return id, verb, ParseQuery(rawQuery), nil
}

// ReplyFrame is "TAG STATUS KEY LENGTH\n" and the body that a request of its own would have got.
func ReplyFrame(tag uint64, reply *ledgerpb.Reply, err error) []byte {
	status, body := replyStatus(reply), replyBody(reply)
	if err = cmp.Or(err, reply.GetRefusal().Err()); err != nil {
		var refusal *run.Error
		status, refusal = refusalOf(err)
		body, _ = json.Marshal(refusal) //nolint:errchkjson // Two strings.
	}
	const line = 80
	frame := strconv.AppendUint(make([]byte, 0, line+len(body)), tag, 10)
	frame = strconv.AppendInt(append(frame, ' '), int64(status), 10)
	frame = append(append(frame, ' '), cmp.Or(reply.GetIdempotencyKey(), "-")...)
	frame = strconv.AppendInt(append(frame, ' '), int64(len(body)), 10)
	return append(append(frame, '\n'), body...)
}
