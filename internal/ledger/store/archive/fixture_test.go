package archive

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pressly/goose/v3"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/testbed"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the present schema, if it has none")

// What every fixture holds, besides records with each field set.
var (
	longState  = bytes.Repeat([]byte("a conversation "), 10_000)
	compressed = bytes.Repeat([]byte("input "), 100)
	events     = []store.Event{{N: 1, Data: []byte("a\x00")}, {N: 2, Reset: true, To: 1}, {N: 3, Data: []byte{}}}
	receipt    = run.PartReceipt("it's \U0001F600")
)

// threadsSince is the schema that added the table threads.
const threadsSince = 2

func fixturePath(version int) string { return fmt.Sprintf("testdata/schema-%d.jsonl", version) }

func fixture(t testing.TB, version int) []byte {
	data, err := os.ReadFile(fixturePath(version))
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "each schema needs a fixture: go test ./internal/ledger/store/archive -write-fixture")
	return data
}

// full returns a record in which no field is zero.
func full[T any]() *T {
	var set func(reflect.Value, string)
	set = func(v reflect.Value, name string) {
		switch kind := v.Kind(); {
		case !v.CanSet():
		case v.Type() == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(time.Date(2027, time.January, len(name), 0, 0, 0, 0, time.UTC)))
		case kind == reflect.Struct:
			for i := range v.NumField() {
				set(v.Field(i), v.Type().Field(i).Name)
			}
		case kind == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			set(v.Elem(), name)
		case kind == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			set(v.Index(0), name)
		case kind == reflect.String:
			v.SetString(name)
		case kind == reflect.Bool:
			v.SetBool(true)
		default:
			v.SetInt(int64(len(name)))
		}
	}
	record := new(T)
	set(reflect.ValueOf(record).Elem(), "")
	return record
}

func TestEachMigrationHasAFixture(t *testing.T) {
	g := NewWithT(t)
	if _, err := os.Stat(fixturePath(schema)); err != nil && *writeFixture {
		database, key := newSQLite(t), store.Key{Workload: 1, Run: "ID"}
		term := begin(t, database)
		live, ended := full[state.Run](), &state.Run{ID: "ended", State: run.Succeeded, Created: time.Unix(1e9, 0).UTC(), Since: time.Unix(2e9, 0).UTC()}
		live.State = run.Running
		delta := store.StateDelta(chunk.Cut(bytes.NewReader(longState)), nil)
		chunks, err := delta.Next(len(longState))
		g.Expect(err).NotTo(HaveOccurred())
		var b store.Batch
		b.Save(1, full[state.Meta](), state.Changes{
			Meta: true, Runs: []state.Change{{Run: live}, {Run: ended}},
			Turns: []state.EndedTurn{{Key: "thread", Bookmark: "it's here"}},
			Pods:  []*state.Pod{full[state.Pod]()}, Records: []run.DrainRecord{*full[run.DrainRecord]()},
		})
		b.ExpireTurn(1, &state.Run{Key: "thread", State: run.Succeeded})
		b.PutChunks(key, chunks)
		b.Put(key, run.PartState, delta.List())
		b.Put(key, run.PartInput, store.Pack(compressed))
		b.Put(key, receipt, store.Pack([]byte("\x00\xff")))
		b.Append(key, events)
		g.Expect(term.Commit(t.Context(), &b)).To(Succeed())
		g.Expect(os.WriteFile(fixturePath(schema), backup(t, database), 0o600)).To(Succeed())
	}
	for _, pattern := range []string{"../sqlite/migrations/*", "../postgres/migrations/*", "testdata/schema-*"} {
		g.Expect(filepath.Glob(pattern)).To(HaveLen(schema), "a migration needs its twin, a fixture, and this package's schema and tables")
	}
}

func TestDataOfEachSchemaIsMigrated(t *testing.T) {
	onBothStores(t, func(t *testing.T, create func(*testing.T) Database) {
		for version := 1; version <= schema; version++ {
			g, database := NewWithT(t), create(t)
			records := plant(t, database, version)
			term := begin(t, database)
			expectParts(t, term, 1)
			images, err := term.Load(t.Context())
			g.Expect(err).NotTo(HaveOccurred())
			image := images[1]
			g.Expect(image.Ended).To(Equal(map[run.State]int{run.Succeeded: 1}))
			for table, loaded := range map[string]any{"workloads": image.Meta, "pods": image.Pods[0], "drains": image.Records[0], "runs": image.Live[0]} {
				var got any
				text, _ := json.Marshal(loaded)
				g.Expect(json.Unmarshal(text, &got)).To(Succeed())
				expectKept(g, table, records[table], got)
			}
			restored := create(t)
			g.Expect(Restore(t.Context(), bytes.NewReader(fixture(t, version)), restored)).Error().NotTo(HaveOccurred())
			restoredTerm := begin(t, restored)
			expectParts(t, restoredTerm, 1)
			for _, term := range []*store.Term{term, restoredTerm} {
				want := store.Thread{}
				if version >= threadsSince {
					want = store.Thread{Bookmark: "it's here", Expired: true}
				}
				g.Expect(term.Thread(t.Context(), 1, "thread")).To(Equal(want))
			}
		}
	})
}

// expectKept allows a record to gain fields, but not to lose or change one.
func expectKept(g *WithT, path string, stored, loaded any) {
	switch stored := stored.(type) {
	case map[string]any:
		for name, value := range stored {
			expectKept(g, path+"."+name, value, loaded.(map[string]any)[name])
		}
	case []any:
		expectKept(g, path, stored[0], loaded.([]any)[0])
	default:
		g.Expect(loaded).To(Equal(stored), path)
	}
}

func expectParts(t *testing.T, term *store.Term, id store.WorkloadID) {
	g, key := NewWithT(t), store.Key{Workload: id, Run: "ID"}
	for part, want := range map[string][]byte{run.PartState: longState, run.PartInput: compressed, receipt: {0, 0xff}} {
		body, err := term.Read(t.Context(), key, part, func(int64) error { return nil })
		g.Expect(bytes.Join(body, nil), err).To(Equal(want), part)
	}
	g.Expect(term.Events(t.Context(), key, 0, 1<<10)).To(Equal(events))
}

// plant makes a database as an old release left it, with none of today's code. It returns each table's first record.
func plant(t *testing.T, database Database, version int) map[string]any {
	g, db, dialect, dir := NewWithT(t), database.Reader(), goose.DialectPostgres, "../postgres/migrations"
	if file, ok := database.(sqliteFile); ok {
		var err error
		db, err = sql.Open("sqlite", file.path)
		testbed.Must(t, err)
		defer db.Close()
		dialect, dir = goose.DialectSQLite3, "../sqlite/migrations"
	}
	provider, err := goose.NewProvider(dialect, db, os.DirFS(dir))
	testbed.Must(t, err)
	g.Expect(provider.UpTo(t.Context(), int64(version))).To(HaveLen(version))

	records, lines := map[string]any{}, bytes.Split(bytes.TrimSpace(fixture(t, version)), []byte("\n"))
	for _, line := range lines[1 : len(lines)-1] {
		var fields map[string]any
		testbed.Must(t, json.Unmarshal(line, &fields))
		table := fields["table"].(string)
		delete(fields, "table")
		if records[table] == nil {
			records[table] = fields["record"]
		}
		if table == "runs" && fields["epoch"] == nil {
			fields["epoch"] = 0.0
		}
		var columns, marks []string
		var args []any
		for name, value := range fields {
			args = append(args, columnValue(name, value))
			if key := table + "." + name; key == "workloads.workload" || key == "runs.run" || key == "chunks.chunk" {
				name = "id"
			}
			columns, marks = append(columns, name), append(marks, fmt.Sprint("$", len(args)))
		}
		insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, strings.Join(columns, ","), strings.Join(marks, ","))
		g.Expect(db.ExecContext(t.Context(), insert, args...)).Error().NotTo(HaveOccurred())
	}
	for _, table := range tables {
		if table.name != "threads" || version >= threadsSince {
			g.Expect(records).To(HaveKey(table.name))
		}
	}
	return records
}

func columnValue(name string, value any) any {
	switch name {
	case "data", "chunk":
		data, _ := base64.StdEncoding.DecodeString(value.(string))
		return data
	case "record":
		text, _ := json.Marshal(value)
		return string(text)
	}
	if number, ok := value.(float64); ok {
		return int64(number)
	}
	return value
}
