// Package param turns GoldenGate-style parameter files into typed settings,
// each with its file and line.
//
// Its promise is that a parameter which could change data is obeyed or refused,
// never ignored; that one run reports every problem; and that no problem, note
// or listing shows a password. One table of parameters drives the parser, the
// suggestions and docs/parameters.md.
package param

import (
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
)

// Kind says which process a file is for.
type Kind uint8

// The kinds of file.
const (
	KindReplicat Kind = 1 << iota
	KindExtract
	KindManager
)

// String returns REPLICAT, EXTRACT or MANAGER.
func (k Kind) String() string {
	switch k {
	case KindExtract:
		return "EXTRACT"
	case KindManager:
		return "MANAGER"
	default:
		return "REPLICAT"
	}
}

// Setting is a value and the place that gave it. If no line did, Value is the
// default that its field names, or else zero.
type Setting[T any] struct {
	Value T
	Pos   Pos
}

// Given says whether the file has the setting.
func (s Setting[T]) Given() bool { return s.Pos.Line != 0 }

// File is a whole parameter file. Paths in it are as written: home.Path resolves them.
type File struct {
	Kind Kind
	// Path is where the file was read from.
	Path string
	// Group is in lower case: the name on the REPLICAT or EXTRACT line, else the file's own.
	Group string
	// Exactly one of these three is set, as Kind says.
	Replicat *Replicat
	Extract  *Extract
	Manager  *Manager

	Login Login
	// Trail is EXTTRAIL's prefix: what a Replicat reads, or an Extract writes.
	Trail Setting[string]
	// Env is the SETENV lines, for the process to set before it logs in.
	Env    []EnvVar
	Report Reporting
	// CheckOnly is CHECKPARAMS: the group checks its parameters and exits.
	CheckOnly bool

	// Notes are remarks that do not stop the file from being used.
	Notes []Problem
	// Text is the file, followed by those that it includes, with secrets masked.
	Text string
	// zone is SETENV's TZ, or nil.
	zone *time.Location
}

// Secret is text that is, or may hold, a password. It prints and encodes as a
// mask; string(s) gives the text.
type Secret string

const mask = "********"

func (Secret) String() string { return mask }

// GoString masks the secret under %#v too.
func (Secret) GoString() string { return mask }

// MarshalText masks the secret in JSON.
func (Secret) MarshalText() ([]byte, error) { return []byte(mask), nil }

// Login says which database to use, and as whom. Any part may be missing.
type Login struct {
	// Database is TARGETDB or SOURCEDB: a URL, sqlite:FILE, or a bare data source name.
	Database Setting[Secret]
	// User is USERID up to its @, and Service what follows it (a TNS name or host:port/service).
	User     Setting[string]
	Service  string
	Password Setting[Secret]
	// Encrypted is the place of an ENCRYPTKEY: the password is then one that cairn cannot read.
	Encrypted Pos
	// Alias is USERIDALIAS, and Domain its DOMAIN.
	Alias  Setting[string]
	Domain string
}

// EnvVar is one SETENV.
type EnvVar struct {
	Name  string
	Value Secret
	Pos   Pos
}

// Reporting is what goes to the report file, and when.
type Reporting struct {
	// At is the REPORT lines: times at which to write the statistics.
	At Calendar
	// Rollover is the REPORTROLLOVER lines.
	Rollover Calendar
	Count    Setting[ReportCount]
}

// ReportCount is REPORTCOUNT. One of Records and Every is set.
type ReportCount struct {
	Records int64
	Every   time.Duration
	Rate    bool
}

// Replicat is the settings of a Replicat. A zero number leaves the choice to the engine.
type Replicat struct {
	// Maps is the MAP statements in file order, without the EXCEPTIONSONLY
	// ones, each of which is the Exceptions of the MAP that it serves.
	Maps []*Map
	// Procedures is the MAP PROCEDURE statements.
	Procedures []*Map
	// Excludes is MAPEXCLUDE. It takes tables out of every wildcard MAP, above or below.
	Excludes []Pattern
	// Policy is the root rules in force at the end of the file.
	Policy errpolicy.Policy

	// NoBatch is NOBATCHSQL.
	NoBatch       Setting[bool]
	Batch         Batch
	GroupTransOps Setting[int]
	MaxTransOps   Setting[int]
	// Parallelism is APPLY_PARALLELISM, or else MAX_APPLY_PARALLELISM.
	Parallelism Setting[int]

	// FireTriggers is DBOPTIONS NOSUPPRESSTRIGGERS.
	FireTriggers Setting[bool]
	// DeferConstraints is DBOPTIONS DEFERREFCONST.
	DeferConstraints Setting[bool]
	// Tag is DBOPTIONS SETTAG, in lower-case hex; empty for NULL.
	Tag Setting[string]
	// CheckpointSchema is the schema of CHECKPOINTTABLE, which holds cairn's own tables.
	CheckpointSchema Setting[Ident]

	Discard Discarding
	// BadChar is REPLACEBADCHAR.
	BadChar Setting[BadChar]
	// SQL is the root SQLEXEC statements, in file order.
	SQL []RootSQL
	DDL DDL

	// Defer is DEFERAPPLYINTERVAL.
	Defer Setting[time.Duration]
	// Begin is BEGIN: where a SPECIALRUN, or a group with no checkpoint yet, starts.
	Begin Setting[time.Time]
	// End is END with a time; EndRuntime is END RUNTIME.
	End        Setting[time.Time]
	EndRuntime Setting[bool]
	// SpecialRun is SPECIALRUN: apply what is there, then exit.
	SpecialRun Setting[bool]
	// ExtFile is EXTFILE, given in place of File.Trail: a trail's prefix, or one of its files.
	ExtFile Setting[string]
	// NoFilterDuplicates is NOFILTERDUPTRANSACTIONS.
	NoFilterDuplicates Setting[bool]
}

// Batch is BATCHSQL's options.
type Batch struct {
	// TransOps is BATCHTRANSOPS: operations in a target transaction. It beats GROUPTRANSOPS.
	TransOps Setting[int]
	// OpsPerBatch is OPSPERBATCH: rows in one statement.
	OpsPerBatch Setting[int]
	// BytesPerQueue is BYTESPERQUEUE: bytes in a target transaction.
	BytesPerQueue Setting[int]
}

// Discarding is where the readable copy of the discards goes.
type Discarding struct {
	// Path is DISCARDFILE's; if it is not given, home.Discards is.
	Path Setting[string]
	// Off is NODISCARDFILE.
	Off bool
	// Purge asks for an empty file at each start.
	Purge bool
	// MaxBytes is MEGABYTES or MAXBYTES: the size at which the file rolls over.
	MaxBytes int64
	Rollover Calendar
	// MaxRecords is MAXDISCARDRECS; 0 is no limit.
	MaxRecords Setting[int64]
}

// BadChar says what becomes of a character that the target cannot store.
type BadChar struct {
	// Replace is false for ABORT, the default.
	Replace bool
	// With takes the character's place; it is empty for SKIP and NULL.
	With string
	// Escape writes the character's code instead, as \xNN.
	Escape bool
}

// RootSQL is a SQLEXEC outside any MAP. It runs after the login; or, with
// Every, then and at that interval; or, with OnExit, only at a clean stop.
type RootSQL struct {
	Text   string
	Every  time.Duration
	OnExit bool
	Pos    Pos
}

// Extract is the settings of an Extract.
type Extract struct {
	// Tables is TABLE, and Excludes TABLEEXCLUDE. Captures combines them.
	Tables, Excludes []Pattern
	// FileBytes is EXTTRAIL's MEGABYTES: the size at which a trail file rolls over.
	FileBytes   Setting[int64]
	InitialLoad Setting[bool]
	// ExcludeTags is TRANLOGOPTIONS EXCLUDETAG, in lower-case hex. AnyTag stands for every tag.
	ExcludeTags []string
	// TruncateDropped is TRANLOGOPTIONS TRUNCATEDROPPEDPARTITIONS.
	TruncateDropped bool
	// Heartbeat is HEARTBEATINTERVAL.
	Heartbeat Setting[time.Duration]
	// Kafka is nil unless the source is SOURCEKAFKA.
	Kafka *Kafka
}

// AnyTag is EXCLUDETAG's way to name every tag.
const AnyTag = "+"

// Kafka is SOURCEKAFKA.
type Kafka struct {
	Pos     Pos
	Brokers []string
	Topics  []string
	// Partitions is empty for all of them.
	Partitions []int32
	// Format is a format of `cairn trail import`, in lower case.
	Format Setting[string]
	// Options is FORMATOPTIONS, for the format to judge.
	Options []FormatOption
	// TLS and SASL are nil if not asked for.
	TLS  *TLS
	SASL *SASL
}

// FormatOption is one name = value of FORMATOPTIONS.
type FormatOption struct {
	Name, Value string
	Pos         Pos
}

// TLS names PEM files. With no CAFile the system's roots serve.
type TLS struct {
	CAFile, CertFile, KeyFile string
}

// SASL is a Kafka login: a user and password, or an alias in the credentials file.
type SASL struct {
	// Mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
	Mechanism string
	Login     Login
}

// Manager is the settings of mgr.prm.
type Manager struct {
	AutoStart []Groups
	// AutoRestart is in file order; the last that matches a group decides.
	AutoRestart []AutoRestart
	Schedules   []Schedule
	// JobQueueProcesses caps the scheduled runs at one time. If given as 0, none runs.
	JobQueueProcesses Setting[int]
	Purges            []Purge
	// LagInfo and LagCritical are thresholds; LagReport is how often lag is looked at.
	LagInfo, LagCritical, LagReport Setting[time.Duration]
	// CheckEvery is CHECKMINUTES: how often old trail files are looked for.
	CheckEvery Setting[time.Duration]
	// BootDelay is BOOTDELAYMINUTES: the wait before AUTOSTART.
	BootDelay Setting[time.Duration]
	// MetricsAddr is METRICSADDR, as HOST:PORT.
	MetricsAddr Setting[string]
}

// Groups selects groups by kind and name, as in ER * or REPLICAT r*.
type Groups struct {
	// Kinds is KindExtract, KindReplicat or both.
	Kinds Kind
	Name  Ident
}

// Match says whether a group is among those selected.
func (g Groups) Match(kind Kind, group string) bool { return g.Kinds&kind != 0 && g.Name.Match(group) }

// AutoRestart is one AUTORESTART, with its defaults filled in.
type AutoRestart struct {
	Groups
	// Retries is the failure in a row at which a group is BROKEN; 16 by default.
	Retries int
	// Wait is the first delay, which then doubles; a minute by default.
	Wait time.Duration
	// Reset is how long a group must run for its failures to be forgotten; 0 if not given.
	Reset time.Duration
}

// Schedule is one SCHEDULE.
type Schedule struct {
	// Group is in lower case.
	Group string
	Every time.Duration
	Pos   Pos
}

// Purge is one PURGEOLDEXTRACTS. Readers' checkpoints always count.
type Purge struct {
	// Trail is a prefix, or a pattern of prefixes in filepath.Match's syntax, as written.
	Trail string
	// MinKeep is MINKEEPHOURS or MINKEEPDAYS.
	MinKeep      time.Duration
	MinKeepFiles int
	// Every is FREQUENCYMINUTES or FREQUENCYHOURS; 0 leaves it to CheckEvery.
	Every time.Duration
	Pos   Pos
}
