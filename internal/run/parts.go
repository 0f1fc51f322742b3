package run

// A part is one of a run's stored payloads. These names are in the database, so they must not change.
const (
	PartInput  = "input"
	PartState  = "state"
	PartResult = "result"
	// PartPrevious is not stored: it is the result of the turn before, in the run's thread.
	PartPrevious = "previous"
	// PartBookmark is stored with the run's thread, and not with the run.
	PartBookmark = "bookmark"
	// PartSuccess is not stored: it is the result of a run that has succeeded.
	PartSuccess = "success"
)

// PartReceipt names an effect's receipt. No name holds a line break.
func PartReceipt(key string) string { return "receipt\n" + key }

// Part names the signal's payload.
func (s Signal) Part() string { return "signal\n" + s.Name + "\n" + s.ID }

// PartFingerprint names the fingerprint of an effect that has a receipt.
func PartFingerprint(key string) string { return "fingerprint\n" + key }

// PartQuestion names the text of a question.
func PartQuestion(key string) string { return "question\n" + key }

// PartAnswer names the answer to a question.
func PartAnswer(key string) string { return "answer\n" + key }
