package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
)

// Event is number N of a run's stream.
type Event struct {
	N    int64
	Data []byte
	// A Reset has no data. It voids the events after number To.
	Reset bool
	To    int64
}

// Append stores consecutive events as one row. Each is a varint and its data: the varint is the
// data's length, or for a reset -1-To.
func (b *Batch) Append(key Key, events []Event) {
	var row []byte
	for _, event := range events {
		if event.Reset {
			row = binary.AppendVarint(row, -1-event.To)
		} else {
			row = append(binary.AppendVarint(row, int64(len(event.Data))), event.Data...)
		}
	}
	const insert = `INSERT INTO events (workload, run, last, data) VALUES ($1, $2, $3, $4)`
	b.addSized(Statement{SQL: insert, Args: key.with(events[len(events)-1].N, row), Bytes: len(row)})
}

// Events returns the next events after a number: a page of about pageBytes, or less.
func (s Store) Events(ctx context.Context, key Key, after int64, pageBytes int) (page []Event, err error) {
	errFull := errors.New("the page is full")
	err = s.each(ctx, `SELECT last, data FROM events WHERE workload = $1 AND run = $2 AND last > $3 ORDER BY last LIMIT 256`,
		key.with(after), func(rows *sql.Rows) error {
			var (
				last int64
				row  []byte
			)
			if err := rows.Scan(&last, &row); err != nil {
				return err
			}
			events, err := decodeEvents(row, last)
			if err != nil {
				return err
			}
			page = append(page, events[max(0, after+1-events[0].N):]...)
			pageBytes -= len(row)
			if pageBytes <= 0 {
				return errFull
			}
			return nil
		})
	if errors.Is(err, errFull) {
		err = nil
	}
	return page, err
}

func decodeEvents(row []byte, last int64) (events []Event, err error) {
	for len(row) > 0 || len(events) == 0 {
		size, n := binary.Varint(row)
		if n <= 0 || size > int64(len(row)-n) {
			return nil, errors.New("a stored row of events is damaged")
		}
		row = row[n:]
		if size < 0 {
			events = append(events, Event{Reset: true, To: -1 - size})
		} else {
			events, row = append(events, Event{Data: row[:size]}), row[size:]
		}
	}
	for i := range events {
		events[i].N = last - int64(len(events)-1-i)
	}
	return events, nil
}
