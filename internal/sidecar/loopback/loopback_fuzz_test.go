package loopback

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/proto"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

// refused checks that an error is one that tells the caller not to repeat the request.
func refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil {
		refusal, ok := errors.AsType[*run.Error](err)
		NewWithT(t).Expect(ok).To(BeTrue(), "%v", err)
		NewWithT(t).Expect(refusal.Code).To(BeElementOf(run.CodeInvalid, run.CodeNotFound, run.CodeTooLarge))
	}
	return err != nil
}

func FuzzParseCall(f *testing.F) {
	for verb := range strings.FieldsSeq("start submit checkpoint succeed fail intent receipt park signal cancel retry") {
		f.Add("r", verb, "epoch=1&seq=2&handler=h&key=k&name=n&id=i&deadline=1m&recovery=idempotent&outcome=done")
		f.Add("r", verb, "epoch=1&seq=2&handler=h&key=k&name=n&id=%ff&recovery=%ff&outcome=%ff")
		f.Add("\x00", verb, "epoch=-1&seq=%zz")
	}
	f.Fuzz(func(t *testing.T, id, verb, query string) {
		if call, err := ParseCall(id, verb, ParseQuery(query)); !refused(t, err) {
			// A call that gRPC cannot send would end the session of every run in the pod.
			NewWithT(t).Expect(proto.Marshal(call)).Error().NotTo(HaveOccurred())
			NewWithT(t).Expect(call.GetRun()).To(Equal(id))
		}
	})
}

func FuzzParsePart(f *testing.F) {
	f.Add("state", "")
	f.Add("receipt", "key=a%0Ab")
	f.Add("signal", "name=a&id=b")
	f.Fuzz(func(t *testing.T, part, query string) {
		if name, err := ParsePart(part, ParseQuery(query)); !refused(t, err) {
			fields := strings.Split(name, "\n")
			NewWithT(t).Expect(fields[0]).To(Equal(part))
			NewWithT(t).Expect(fields).To(HaveLen(1+map[string]int{"receipt": 1, "signal": 2}[part]), "one part could be named as another")
		}
	})
}

func FuzzParseEvents(f *testing.F) {
	f.Add([]byte("r 1 1 2\nabq%20 1 7 0\nr 1 2 1\n\n"))
	f.Add([]byte("r 1 9223372036854775807 0\nr 1 -9223372036854775808 0\n"))
	f.Add([]byte("%ff 1 1 -1\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		calls, err := ParseEvents(body)
		if refused(t, err) {
			return
		}
		var again []byte
		for _, call := range calls {
			NewWithT(t).Expect(proto.Marshal(call)).Error().NotTo(HaveOccurred())
			for i, event := range call.GetEmit().GetEvents() {
				number := call.GetEmit().GetFirst() + int64(i)
				again = fmt.Appendf(again, "%s %d %d %d\n%s", url.PathEscape(call.GetRun()), call.GetEpoch(), number, len(event), event)
			}
		}
		reread, err := ParseEvents(again)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(proto.Equal(&ledgerpb.Up{Calls: reread}, &ledgerpb.Up{Calls: calls})).To(BeTrue())
	})
}

func FuzzCallFrame(f *testing.F) {
	f.Add("1 /v1/runs/a%2Fb/checkpoint?epoch=1&seq=1 2\nab2 /v1/runs/%zz/cancel 0\n")
	f.Add("1 / 9223372036854775807\n")
	f.Add(strings.Repeat("1", 3*MaxFrame))
	f.Fuzz(func(t *testing.T, stream string) {
		frames := NewCallReader(strings.NewReader(stream))
		for frame, err := frames.Next(); err == nil; frame, err = frames.Next() {
			NewWithT(t).Expect(len(frame.Target) + len(frame.Body)).To(BeNumerically("<=", MaxFrame))
			_, _, query, err := frame.Route()
			NewWithT(t).Expect(query == nil).To(Equal(err != nil))
		}
	})
}
