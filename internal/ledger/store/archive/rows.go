package archive

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// row is a row of any table. Its JSON is a line of a backup.
type row struct {
	Table    string   `json:"table"`
	Workload int64    `json:"workload"`
	Run      string   `json:"run,omitzero"`
	UID      string   `json:"uid,omitzero"`
	Seq      int64    `json:"seq,omitzero"`
	Epoch    int64    `json:"epoch,omitzero"`
	State    string   `json:"state,omitzero"`
	Created  int64    `json:"created,omitzero"`
	Ended    *int64   `json:"ended,omitzero"`
	Thread   *string  `json:"thread,omitzero"`
	Part     string   `json:"part,omitzero"`
	Chunk    []byte   `json:"chunk,omitzero"`
	Last     int64    `json:"last,omitzero"`
	Hash     string   `json:"hash,omitzero"`
	Bookmark string   `json:"bookmark,omitzero"`
	Expired  int64    `json:"expired,omitzero"`
	Data     []byte   `json:"data,omitzero"`
	Record   document `json:"record,omitzero"`
}

// document is JSON that a column holds as text.
type document struct{ json.RawMessage }

func (d *document) Scan(column any) error {
	d.RawMessage = fmt.Appendf(nil, "%s", column)
	return nil
}

func (d document) Value() (driver.Value, error) { return string(d.RawMessage), nil }

type table struct {
	name, columns string
	fields        func(*row) []any
}

var tables = []table{
	{"workloads", "id, record", func(r *row) []any { return []any{&r.Workload, &r.Record} }},
	{"pods", "workload, uid, record", func(r *row) []any { return []any{&r.Workload, &r.UID, &r.Record} }},
	{"drains", "workload, seq, record", func(r *row) []any { return []any{&r.Workload, &r.Seq, &r.Record} }},
	{"runs", "workload, id, epoch, state, created, ended, thread, record", func(r *row) []any {
		return []any{&r.Workload, &r.Run, &r.Epoch, &r.State, &r.Created, &r.Ended, &r.Thread, &r.Record}
	}},
	{"payloads", "workload, run, part, data", func(r *row) []any { return []any{&r.Workload, &r.Run, &r.Part, &r.Data} }},
	{"chunks", "workload, run, id, data", func(r *row) []any { return []any{&r.Workload, &r.Run, &r.Chunk, &r.Data} }},
	{"events", "workload, run, last, data", func(r *row) []any { return []any{&r.Workload, &r.Run, &r.Last, &r.Data} }},
	{"threads", "workload, hash, bookmark, expired", func(r *row) []any { return []any{&r.Workload, &r.Hash, &r.Bookmark, &r.Expired} }},
}

// scan passes on every row of the store, one at a time, and counts the runs.
func scan(ctx context.Context, tx *sql.Tx, use func(*row) error) (runs int, err error) {
	for _, t := range tables {
		count, err := t.scan(ctx, tx, use)
		if err != nil {
			return 0, fmt.Errorf("copying the table %s: %w", t.name, err)
		}
		if t.name == "runs" {
			runs = count
		}
	}
	return runs, nil
}

func (t table) scan(ctx context.Context, tx *sql.Tx, use func(*row) error) (count int, err error) {
	rows, err := tx.QueryContext(ctx, "SELECT "+t.columns+" FROM "+t.name) //nolint:gosec // Our own names.
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for ; rows.Next(); count++ {
		r := &row{Table: t.name}
		if err := rows.Scan(t.fields(r)...); err != nil {
			return 0, err
		}
		if err := use(r); err != nil {
			return 0, err
		}
	}
	return count, rows.Err()
}

// loader inserts several rows with each statement, since a round trip costs more than a row.
type loader struct {
	tx *sql.Tx
	// shift is added to each workload's number. A ledger may still be serving with the old numbers in memory, and
	// must not find another workload's runs under them.
	shift int64

	table  table
	tuples []string
	args   []any
	bytes  int
}

const (
	maxArgs  = 256
	maxBytes = 1 << 20
)

func (l *loader) add(ctx context.Context, r *row) error {
	if r.Table != l.table.name || len(l.args) >= maxArgs || l.bytes >= maxBytes {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	for _, l.table = range tables {
		if l.table.name != r.Table {
			continue
		}
		r.Workload += l.shift
		var marks []string
		for _, field := range l.table.fields(r) {
			l.args = append(l.args, reflect.ValueOf(field).Elem().Interface())
			marks = append(marks, fmt.Sprint("$", len(l.args)))
		}
		l.tuples = append(l.tuples, "("+strings.Join(marks, ",")+")")
		l.bytes += len(r.Data) + len(r.Record.RawMessage)
		return nil
	}
	return fmt.Errorf("%w: there is no table %.40q", ErrDamaged, r.Table)
}

func (l *loader) flush(ctx context.Context) (err error) {
	if len(l.tuples) > 0 {
		//nolint:gosec // Our own names.
		insert := "INSERT INTO " + l.table.name + " (" + l.table.columns + ") VALUES " + strings.Join(l.tuples, ",")
		_, err = l.tx.ExecContext(ctx, insert, l.args...)
	}
	l.tuples, l.args, l.bytes = nil, nil, 0
	return err
}
