package agentdrain

import (
	"bufio"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func FuzzReadEvent(f *testing.F) {
	f.Add("data c-1 3\na\nbend c-1 0\n")
	f.Add("data c-1 99999999999\n")
	f.Add("reset c-2 -1\n")
	f.Fuzz(func(t *testing.T, stream string) {
		read := func(text string) (Event, error) { return readEvent(bufio.NewReader(strings.NewReader(text))) }
		event, err := read(stream)
		if err != nil {
			return
		}
		frame := fmt.Sprintf("%s %s %d\n%s", event.Kind, event.Cursor, len(event.Data), event.Data)
		if again, err := read(frame); err != nil || !reflect.DeepEqual(again, event) {
			t.Errorf("%q was read as %v, %v", frame, again, err)
		}
		if _, err := read(frame[:len(frame)-1]); err == nil {
			t.Errorf("%q was read without its last byte", frame)
		}
	})
}
