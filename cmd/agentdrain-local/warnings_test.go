//go:build linux

package main

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

func TestAStopSaysWhichRunsItCutOff(t *testing.T) {
	t.Parallel()
	for resume, fate := range map[string]string{"Automatic": "that step is repeated", "Manual": "Each is Held", "Never": "Each has Failed"} {
		t.Run(resume, func(t *testing.T) {
			m := newMachine(t)
			session := m.start(append([]string{"--grace", "4s", "--resume", resume}, withPuppet("slow=stuck", "quick=prompt")...)...)
			m.Eventually(session.Out.Contents).Should(And(ContainSubstring("stuck"), ContainSubstring("prompt")))
			m.Eventually(session.Terminate()).Should(gexec.Exit())
			m.Expect(session.Err).To(gbytes.Say(`The stop cut runs off.*` + fate + `.*2\.8s of --grace 4s.* runs=slow\n`))

			next := m.start("--", "true")
			m.Eventually(next).Should(gexec.Exit(0))
			m.Expect(next.Err).NotTo(gbytes.Say("cut runs off"))
		})
	}
}

func TestTheStartAfterASIGKILLSaysWhatWasCutOffAndWhatIsHeld(t *testing.T) {
	m := newMachine(t)
	first := m.start(withPuppet("slow=stuck", "mailer=effect")...)
	m.Eventually(first).Should(gbytes.Say("stuck\nstuck\n"))
	m.Eventually(first.Kill()).Should(gexec.Exit())

	next := m.start("--", "true")
	m.Eventually(next).Should(gexec.Exit(0))
	m.Expect(next.Err).To(gbytes.Say(`ended with no drain.*that step is repeated.* runs=slow\n`))
	m.Expect(next.Err).To(gbytes.Say(`ended with no drain.*Each is Held.* runs=mailer\n`))
	m.Expect(next.Err).To(gbytes.Say(`Runs are Held.*resolve\?run=ID.*--admin.* cause=UnknownEffect runs=mailer\n`))
}

func TestARunIsReportedOnceEachTimeThatItIsHeld(t *testing.T) {
	m := newMachine(t)
	session := m.start(append([]string{"--admin", "127.0.0.1:0", "--step-timeout", "200ms", "--max-crashes", "1"}, withPuppet("r=stuck")...)...)
	const warning = `Runs are Held.*--step-timeout.*retry\?run=ID.* cause=StepTimeout runs=r\n`
	m.Eventually(session.Err).Should(gbytes.Say(warning))
	m.Expect(m.status("POST", m.capture(session.Err, `is at (.+)\n`)+"retry?run=r", nil)).To(Equal(200))
	m.Eventually(session.Err).Should(gbytes.Say(warning))
	// It looks once more as it exits.
	m.Eventually(session.Terminate()).Should(gexec.Exit(0))
	m.Expect(strings.Count(string(session.Err.Contents()), "Runs are Held")).To(Equal(2))
}

func TestEachMistypedHandlerIsReportedOnce(t *testing.T) {
	m := newMachine(t)
	session := m.start(append([]string{"--admin", "127.0.0.1:0"}, withPuppet("a=stuk", "b=stuk", "c=stuk", "d=stuk")...)...)
	m.Eventually(session.Err).Should(gbytes.Say(`does not have.* handler=stuk has="effect, prompt, stuck, tool" runs="?a`))
	m.Expect(m.status("POST", m.capture(session.Err, `is at (.+)\n`)+"submit?run=e&handler=tol", nil)).To(Equal(201))
	m.Eventually(session.Err).Should(gbytes.Say(`does not have.* handler=tol .* runs=e\n`))
	m.Eventually(session.Terminate()).Should(gexec.Exit(0))
	m.Expect(strings.Count(string(session.Err.Contents()), "does not have")).To(Equal(2))
}
