package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// A backup is lines of JSON: a header, the rows, and the SHA-256 of all that.
const (
	format = 1
	// schema is the version that tables describes.
	schema = 2
	// A line holds one payload, in base64.
	maxLine = 2 * run.MaxPayload

	endPrefix = `{"sha256":`
)

// ErrDamaged says that a backup cannot be trusted.
var ErrDamaged = errors.New("the backup is damaged or cut short")

type header struct {
	Format int       `json:"agentdrainBackup"`
	Schema int       `json:"schema"`
	Taken  time.Time `json:"taken"`
}

func endLine(sum hash.Hash) string { return fmt.Sprintf(`%s"%x"}`, endPrefix, sum.Sum(nil)) }

// encode writes the rows that fill gives it. The last line is missing unless all went well.
func encode(to io.Writer, fill func(put func(*row) error) error) error {
	out, sum := bufio.NewWriterSize(to, 64<<10), sha256.New()
	lines := json.NewEncoder(io.MultiWriter(out, sum))
	if err := lines.Encode(header{format, schema, time.Now().UTC()}); err != nil {
		return err
	}
	if err := fill(func(r *row) error { return lines.Encode(r) }); err != nil {
		return err
	}
	_, _ = out.WriteString(endLine(sum) + "\n")
	return out.Flush()
}

type decoder struct {
	lines *bufio.Scanner
	sum   hash.Hash
}

// newDecoder reads and checks the header.
func newDecoder(from io.Reader) (*decoder, error) {
	d := &decoder{bufio.NewScanner(from), sha256.New()}
	d.lines.Buffer(nil, maxLine)
	d.lines.Scan()
	var h header
	switch err := d.parse(bytes.TrimPrefix(d.lines.Bytes(), []byte("\uFEFF")), &h); {
	case err != nil || h.Format < 1:
		return nil, cmp.Or(d.lines.Err(), errors.New("the input is not an uncompressed agentdrain backup"))
	case h.Format > format || h.Schema > schema:
		return nil, fmt.Errorf("%w: the backup has format %d and schema %d, and this release knows up to %d and %d",
			store.ErrNewerSchema, h.Format, h.Schema, format, schema)
	}
	return d, nil
}

func (d *decoder) parse(line []byte, into any) error {
	d.sum.Write(line)
	d.sum.Write([]byte{'\n'})
	return json.Unmarshal(line, into)
}

// each passes on the rows, none of which can be trusted unless it returns nil.
func (d *decoder) each(use func(*row) error) error {
	for n := 2; d.lines.Scan(); n++ {
		if bytes.HasPrefix(d.lines.Bytes(), []byte(endPrefix)) {
			return d.end()
		}
		var r row
		// The parser's own message may quote run data.
		if d.parse(d.lines.Bytes(), &r) != nil {
			return fmt.Errorf("%w: line %d is not a row", ErrDamaged, n)
		}
		if err := use(&r); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: %w", ErrDamaged, cmp.Or(d.lines.Err(), errors.New("its last line is missing")))
}

func (d *decoder) end() error {
	if d.lines.Text() != endLine(d.sum) {
		return fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	for d.lines.Scan() {
		if len(d.lines.Bytes()) > 0 {
			return fmt.Errorf("%w: more follows its checksum", ErrDamaged)
		}
	}
	return d.lines.Err()
}
