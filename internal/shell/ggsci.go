package shell

import (
	"maps"
	"strings"
)

// ggsci is the commands that are translated. The first whose phrase begins a line takes it.
var ggsci = []command{
	{onManager("INFO", "STATUS"), "INFO MANAGER", fixed(options{"DETAIL": noEffect}, "manager", "status")},
	{onManager("START"), "START MANAGER", fixed(nil, "manager", "start")},
	{onManager("STOP"), "STOP MANAGER [!]", fixed(options{"!": noEffect}, "manager", "stop")},
	{onManager("REFRESH"), "REFRESH MANAGER", fixed(nil, "manager", "refresh")},

	{[]string{"DBLOGIN"}, "DBLOGIN ...", needless("No login is needed: a command logs in as its group's parameter file says.")},
	{
		[]string{"ADD CHECKPOINTTABLE", "INFO CHECKPOINTTABLE", "DELETE CHECKPOINTTABLE"}, "ADD|INFO|DELETE CHECKPOINTTABLE ...",
		needless("Nothing to do: a Replicat makes and keeps cairn_checkpoint in its target. " +
			"CHECKPOINTTABLE in its parameter file chooses the schema."),
	},
	{[]string{"REGISTER EXTRACT"}, "REGISTER EXTRACT ...", needless("Nothing to do: an Extract makes its slot when it first runs.")},
	{[]string{"CREATE SUBDIRS"}, "CREATE SUBDIRS", needless("Nothing to do: cairn makes its folders as it needs them.")},

	{[]string{"INFO"}, "INFO ALL | INFO group [, DETAIL]", orAll("info", infoOptions)},
	{[]string{"STATUS"}, "STATUS group", orAll("status", nil)},
	{[]string{"LAG"}, "LAG group", onGroup("lag", nil)},
	{
		[]string{"STATS"}, "STATS group [, TOTAL|DAILY|HOURLY|LATEST|RESET] [, TABLE t] [, TOTALSONLY t] [, REPORTRATE HR|MIN|SEC]",
		onGroup("stats", statsOptions),
	},
	{
		[]string{"START"}, "START group [, SKIPTRANSACTION|ATCSN n|AFTERCSN n] [, NOFILTERDUPTRANSACTIONS]",
		onGroup("start", startOptions),
	},
	{[]string{"STOP"}, "STOP group [!]", onGroup("stop", forceOptions)},
	{[]string{"KILL"}, "KILL group", onGroup("kill", nil)},
	{[]string{"REFRESH"}, "REFRESH group", onGroup("refresh", nil)},
	{[]string{"SEND"}, "SEND group, STATUS|STATS|REPORT|GETLAG|STOP|FORCESTOP|[NO]HANDLECOLLISIONS [table]", send},
	{[]string{"ALTER"}, "ALTER group, EXTSEQNO n, EXTRBA n | BEGIN NOW|time | EXTTRAIL prefix", onGroup("alter", placeOptions)},
	{
		[]string{"ADD REPLICAT"}, "ADD REPLICAT group [, EXTTRAIL prefix] [, BEGIN NOW|time | EXTSEQNO n, EXTRBA n] [, DESC 'text']",
		named(addReplicatOptions, "add", "replicat"),
	},
	{[]string{"ADD EXTRACT"}, "ADD EXTRACT group [, TRANLOG, BEGIN NOW]", named(addExtractOptions, "add", "extract")},
	{[]string{"ADD EXTTRAIL"}, "ADD EXTTRAIL prefix, EXTRACT group", addTrail},
	{[]string{"ADD SCHEMATRANDATA"}, "ADD SCHEMATRANDATA schema [, ALLCOLS]", trandata(".*")},
	{[]string{"ADD TRANDATA"}, "ADD TRANDATA table [, ALLCOLS]", trandata("")},
	{[]string{"DELETE"}, "DELETE group [!]", onGroup("delete", forceOptions)},
	{[]string{"VIEW REPORT MGR", "VIEW REPORT MANAGER", "VIEW GGSEVT"}, "VIEW GGSEVT", fixed(nil, "manager", "report")},
	{[]string{"VIEW REPORT"}, "VIEW REPORT group", onGroup("report", nil)},
	{[]string{"VIEW PARAMS", "VIEW PARAM"}, "VIEW PARAMS group", named(nil, "params")},
	{[]string{"EDIT PARAMS", "EDIT PARAM"}, "EDIT PARAMS group", named(nil, "params", "--edit")},
	{[]string{"VERSIONS", "VERSION"}, "VERSIONS", fixed(nil, "--version")},
}

func onManager(verbs ...string) (phrases []string) {
	for _, verb := range verbs {
		phrases = append(phrases, verb+" MANAGER", verb+" MGR")
	}
	return phrases
}

var (
	infoOptions  = options{"DETAIL": flag("--detail"), "SHOWCH": flag("--detail"), "ALLPROCESSES": noEffect}
	forceOptions = options{"!": flag("--force")}

	statsOptions = options{
		"TOTAL": flag("--total"), "DAILY": flag("--daily"), "HOURLY": flag("--hourly"), "LATEST": flag("--latest"),
		"RESET":      flag("--reset"),
		"TABLE":      valued("--table", tableName),
		"REPORTRATE": valued("--rate", strings.ToLower),
		"TOTALSONLY": func(w *words) ([]string, error) {
			flags, err := valued("--table", tableName)(w)
			return append(flags, "--totals-only"), err
		},
		// Collisions and conflicts are always shown.
		"REPORTCDR": noEffect, "REPORTDETAIL": noEffect, "NOREPORTDETAIL": noEffect,
	}

	startOptions = options{
		"SKIPTRANSACTION":         flag("--skip-transaction"),
		"ATCSN":                   valued("--at-csn", unquote),
		"AFTERCSN":                valued("--after-csn", unquote),
		"NOFILTERDUPTRANSACTIONS": flag("--no-filter-dup-transactions"),
		"FILTERDUPTRANSACTIONS":   noEffect,
		"THREADS":                 refused("a group starts as a whole"),
	}

	placeOptions = options{
		"EXTSEQNO": number("--seqno"), "EXTRBA": number("--rba"), "BEGIN": begin, "EXTTRAIL": valued("--trail", unquote),
	}

	addOptions = options{
		"DESC":       valued("--description", unquote),
		"INTEGRATED": noEffect,
		"PARAMS":     refused("a group's parameters are in dirprm/GROUP.prm, which can OBEY another file"),
		"REPORT":     refused("a group's report is dirrpt/GROUP.rpt"),
	}

	addReplicatOptions = merge(addOptions, placeOptions, options{
		"COORDINATED": noEffect, "PARALLEL": noEffect, "MAXTHREADS": skipValue,
		// The checkpoint is always in the target, in a table of cairn's own.
		"CHECKPOINTTABLE": skipValue, "NODBCHECKPOINT": noEffect,
		"EXTFILE":    refused("give it in the parameter file"),
		"SPECIALRUN": refused("give it in the parameter file"),
	})

	addExtractOptions = merge(addOptions, options{
		"TRANLOG":  noEffect,
		"EXTTRAIL": valued("--trail", unquote),
		"BEGIN": func(w *words) ([]string, error) {
			if w.accept("NOW") {
				return nil, nil
			}
			return refused("an Extract captures from its first run on")(w)
		},
		"EXTTRAILSOURCE": refused("there is no pump: run the Extract on the Replicat's host"),
	})
)

func merge(sets ...options) options {
	all := options{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// trandata sets full row logging, for the tables whose names are the next word and a suffix.
func trandata(suffix string) translator {
	return func(w *words) (translation, error) {
		if len(*w) == 0 {
			return named(nil)(w)
		}
		return options{"ALLCOLS": noEffect}.apply(w, "add", "trandata", tableName(w.take())+suffix)
	}
}
