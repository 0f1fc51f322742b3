package run

// The parts of a run are its payloads. These names are stored.
const (
	PartInput  = "input"
	PartState  = "state"
	PartResult = "result"
	// PartPrevious is not stored: it is the result of the turn before, in the run's thread.
	PartPrevious = "previous"
	// PartSuccess is not stored either: it is the result of a run that has succeeded.
	PartSuccess = "success"
)

// PartReceipt names an effect's receipt. No name holds a line break.
func PartReceipt(key string) string { return "receipt\n" + key }

// Part names the signal's payload.
func (s Signal) Part() string { return "signal\n" + s.Name + "\n" + s.ID }
