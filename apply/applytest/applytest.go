// Package applytest is the suite that every apply.Target passes.
//
// It drives apply.Run with real trails and parameter files. Small cases pin
// what each rule does and what other appliers got wrong. A property test holds
// serial and batched apply, on random histories, to a model that shares no
// code with the engine.
//
// CAIRN_SEEDS chooses the property test's histories: "200" is the first 200,
// and "17-17" is only that one. Setting it also runs the cases in more ways.
package applytest

import (
	"os"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
)

// Subject is a kind of target under test.
type Subject struct {
	// New returns an empty database that lasts as long as the test.
	New func(t testing.TB) Database
	// Text, Bytes and BigInt spell the types for text and bytes of any length
	// and for 64-bit integers. All else is INTEGER and VARCHAR(n).
	Text, Bytes, BigInt string
	// Generated follows an integer column's type to compute it as a*2, and
	// Identity to make it GENERATED ALWAYS. Cases that need an empty one are skipped.
	Generated, Identity string
	// DeferrableUniques and DeferrableKeys say that unique and foreign keys can be DEFERRABLE.
	DeferrableUniques, DeferrableKeys bool
	// KeysAtOnce says that the database enforces foreign keys on each statement, and cascades.
	KeysAtOnce bool
	// RefusesCascades says that cairn can neither suppress a cascade nor has leave to let it fire.
	RefusesCascades bool
	// EmptyIsNull says that an empty value is stored as NULL, and HoldsNUL that text can have the byte 0.
	EmptyIsNull, HoldsNUL bool
	// IgnoresLengths says that VARCHAR(n) takes text of any length, and INTEGER any text.
	IgnoresLengths bool
}

// Database is one empty database.
type Database struct {
	// Target returns the database as a group of that name sees it.
	Target func(group string) apply.Target
	// Schema is the user's default one.
	Schema string
	// Exec runs and commits one statement, as another program would.
	Exec func(sql string) error
}

func thorough() bool { return os.Getenv("CAIRN_SEEDS") != "" }

// Run runs the whole suite.
func Run(t *testing.T, s Subject) {
	RunConstraints(t, s)
	t.Run("faults", func(t *testing.T) { s.check(t, s.faults()) })
	t.Run("corners", func(t *testing.T) { s.check(t, s.corners()) })
	t.Run("rules", func(t *testing.T) { s.check(t, ruleExamples()) })
	t.Run("sessions", s.sessions)
}

// RunConstraints runs the part of the suite that depends most on who enforces
// constraints, for a further setting of a target that Run has tested.
func RunConstraints(t *testing.T, s Subject) {
	t.Run("constraints", func(t *testing.T) { s.check(t, append(s.constraintFaults(), s.commitErrors()...)) })
	t.Run("property", s.property)
}
