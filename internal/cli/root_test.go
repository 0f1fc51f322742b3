package cli

import (
	"bytes"
	"strings"
	"testing"
	"unicode"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"pgregory.net/rapid"
)

func TestASenselessCommandLineIsRefusedBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		"nonsense":                              "unknown command",
		"rollout nonsense":                      "unknown command",
		"status":                                "accepts 1 arg",
		"status ../other":                       "not the name",
		"runs w -o xml":                         "json or yaml",
		"runs w --limit -1":                     "negative",
		"stop w":                                "--all or --pod",
		"stop w --all --pod p":                  "--all or --pod",
		"purge w":                               "one run, or pass --all",
		"retry w r --all":                       "one run, or pass --all",
		"retry w r --cause Stopped":             "needs --all",
		"retry w --all --cause Nonsense":        "must be one of",
		"answer w r --data yes":                 "key",
		"resolve w r":                           "outcome",
		"read w r nonsense":                     "must be one of",
		"submit w r --handler h --data a -f in": "none of the others",
	} {
		var out bytes.Buffer
		args := append(strings.Fields(line), "--kubeconfig", t.TempDir()+"/absent")
		code := Run(t.Context(), Env{IOStreams: genericiooptions.IOStreams{Out: &out, ErrOut: &out}}, args)
		if code != ExitUsage || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit code %d and %q, want %d and %q", line, code, out.String(), ExitUsage, want)
		}
	}
}

func TestSafeTextCannotSteerATerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		if got := safe(text); strings.ContainsFunc(got, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }) {
			t.Fatalf("safe(%q) = %q", text, got)
		}
	})
}
