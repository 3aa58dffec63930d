package param

// Reasons and remedies that several rows give.
const (
	selfSizing      = "cairn sizes its own buffers, and its memory is bounded"
	selfDescribing  = "the trail describes its own tables"
	inOrder         = "cairn always commits in source order"
	ownSQL          = "cairn chooses its own SQL and driver settings"
	noTrace         = "cairn has no such trace; see the report file and `cairn info`"
	everyColumn     = "cairn maps every column that the target can store"
	unchanged       = "values arrive unchanged, or are an error"
	onlyUTF8        = "trails and sessions are always UTF-8"
	noUserExits     = "cairn loads no user exits"
	definitionsOnly = "the trail has table definitions, not DDL statements"
	replicaIdentity = "a table's replica identity decides which columns are logged"
	noInstantiation = "cairn does not read Data Pump's instantiation SCNs"
	noSequences     = "sequences move only at `cairn cutover`"
	noPump          = "there is no pump, since an Extract is a network client of its source"

	useMapping  = "use COLMAP, FILTER and SQLEXEC"
	useTranData = "run `cairn add trandata` to log whole rows"
	useTags     = "use DBOPTIONS SETTAG in the Replicat and TRANLOGOPTIONS EXCLUDETAG in the Extract"
	runBeside   = "run the Extract on the Replicat's host, with SOURCEDB naming the source and EXTTRAIL a local trail"
)

// notedParameters cannot affect data.
var notedParameters = []parameter{
	note(anyGroup, "ASSUMETARGETDEFS SOURCEDEFS", selfDescribing, (*parser).refuseOverride),
	note(anyGroup, "TARGETDEFS", selfDescribing, oneValue),
	note(anyGroup, "DYNAMICRESOLUTION NODYNAMICRESOLUTION", "a table is resolved when it is first seen", noArguments),
	note(anyGroup, "WILDCARDRESOLVE", "a table is resolved when it is first seen", oneValue),
	note(anyGroup, "CACHEMGR NUMFILES ALLOCFILES MAXSQLSTATEMENTS FUNCTIONSTACKSIZE LOBMEMORY TRANSMEMORY MAXFETCHSTATEMENTS "+
		"CHUNK_SIZE LOOK_AHEAD_TRANSACTIONS BR BRINTERVAL", selfSizing, arguments),
	note(anyGroup, "CHECKPOINTSECS", "the checkpoint commits with the data", oneValue),
	note(anyGroup, "EOFDELAY EOFDELAYCSECS FLUSHSECS FLUSHCSECS", "new records are passed on at once", oneValue),
	note(anyGroup, "STATOPTIONS WARNRATE WARNLONGTRANS", "`cairn stats` and the metrics count everything", arguments),
	note(anyGroup, "TRACE TRACE2 TLTRACE SHOWSYNTAX CMDTRACE GETENV", noTrace, arguments),
	note(anyGroup, "NOTRACETABLE NODUPMSGSUPPRESSION", noTrace, noArguments),
	note(anyKind, "LIST NOLIST", "the report lists every file", noArguments),
	note(anyKind, "SYSLOG", "logs go to standard error, and so to the journal", arguments),
	note(anyGroup, "USEANSISQLQUOTES NOUSEANSISQLQUOTES", "double quotes make a literal where no column has that name", noArguments),
	note(anyGroup, "NAMEMATCHIGNORECASE NAMEMATCHNOWARNING", "a bare name already matches in any case", noArguments),
	note(anyGroup, "EXCLUDEWILDCARDOBJECTSONLY", "exclusions always bear on wildcards only", noArguments),
	note(anyGroup, "USETHREADS NOUSETHREADS DYNSQL NODYNSQL BINARYCHARS USEDATEPREFIX USETIMEPREFIX USETIMESTAMPPREFIX "+
		"USEDEDICATEDCOORDINATIONTHREAD", ownSQL, noArguments),
	note(anyGroup, "SESSIONCHARSET", onlyUTF8, oneValue),
	note(anyKind, "CHARSET SOURCECHARSET TRAILCHARSET", onlyUTF8+", and any other character set is refused", (*parser).utf8Only),
	note(anyKind, "ALLOWNESTED NOALLOWNESTED", "OBEY and INCLUDE may always nest", noArguments),
	note(anyGroup, "HEARTBEATTABLE ENABLE_HEARTBEAT_TABLE DISABLE_HEARTBEAT_TABLE", "heartbeats travel in the trail", arguments),
	note(anyGroup, "ENABLEMONITORING", "metrics are always kept", arguments),
	note(anyGroup, "GGSCHEMA", "CHECKPOINTTABLE names the schema of cairn's own tables", oneValue),
	note(anyGroup, "LAGINFOSECONDS LAGINFOMINUTES LAGINFOHOURS LAGCRITICALSECONDS LAGCRITICALMINUTES LAGCRITICALHOURS "+
		"LAGREPORTMINUTES LAGREPORTHOURS", "the manager watches lag, so put it in mgr.prm", oneValue),

	note(KindReplicat, "MAP_PARALLELISM MIN_APPLY_PARALLELISM", "APPLY_PARALLELISM is the one setting of parallelism", oneValue),
	note(KindReplicat, "SPLIT_TRANS_RECS", "a large transaction is sent in pieces and committed whole", oneValue),
	note(KindReplicat, "COMMIT_SERIALIZATION COORDSTATINTERVAL COORDTIMER", inOrder, arguments),
	note(KindReplicat, "INSERTAPPEND NOINSERTAPPEND BULKLOAD", ownSQL, arguments),
	note(KindReplicat, "SQLDUPERR", "cairn knows each target's duplicate-key error", oneValue),
	note(KindReplicat, "MAPINVISIBLECOLUMNS MAPALLCOLUMNS", everyColumn, noArguments),
	note(anyGroup, "NOSPACESTONULL", "spaces never become NULL", noArguments),
	note(KindReplicat, "RESTARTCOLLISIONS NORESTARTCOLLISIONS", "a restart never applies a change twice", noArguments),
	note(KindReplicat, "NOFILTERDUPS", "it is for NonStop", noArguments),
	note(KindReplicat, "INSERTUPSERTS NOINSERTUPSERTS", "no record is an upsert; OVERRIDEDUPS makes inserts overwrite", noArguments),
	note(KindReplicat, "CHECKSEQUENCEVALUE NOCHECKSEQUENCEVALUE", noSequences, noArguments),
	note(KindReplicat, "HANDLETPKUPDATE", "updates through a deferrable key are always applied in order", noArguments),
	note(KindReplicat, "TRANSACTIONTIMEOUT", "only whole transactions are ever committed", arguments),
	note(KindReplicat, "NOCOMPRESSUPDATES NOCOMPRESSDELETES COMPRESSUPDATES COMPRESSDELETES LOGALLSUPCOLS UPDATERECORDFORMAT",
		"the capture decides which columns a record has", arguments),
	note(KindReplicat, "GETAPPLOPS GETREPLICATES", "a Replicat takes all that its trail has", noArguments),

	note(KindExtract, "GETINSERTS GETUPDATES GETDELETES GETTRUNCATES GETUPDATEAFTERS GETAPPLOPS GETREPLICATES NOPASSTHRU",
		"an Extract captures every change", noArguments),
	note(KindExtract, "COMPRESSUPDATES COMPRESSDELETES UPDATERECORDFORMAT", replicaIdentity, arguments),
	note(KindExtract, "DISCARDFILE NODISCARDFILE DISCARDROLLOVER", "an Extract discards nothing", arguments),
	note(KindExtract, "DDL", "the trail always has the tables' definitions, and the Replicat's DDL decides what follows them",
		func(p *parser) { p.ddl() }),
	note(KindExtract, "TRIMSPACES NOTRIMSPACES NOTRIMVARSPACES", "an Extract writes text as the source has it", noArguments),
	note(KindExtract, "THREADOPTIONS", selfSizing, arguments),
	note(KindExtract, "NOENCRYPTTRAIL", "cairn does not encrypt trails", noArguments),

	note(KindManager, "PORT DYNAMICPORTLIST DYNAMICPORTREASSIGNDELAY ACCESSRULE USEIPV4 USEIPV6",
		"groups are controlled over a Unix socket that only their owner can use; METRICSADDR sets the metrics' address", arguments),
	note(KindManager, "USERID USERIDALIAS SOURCEDB TARGETDB", "the manager logs in to no database of its own",
		func(p *parser) { p.sensitive = true; p.skipStatement() }),
	note(KindManager, "DOWNREPORTMINUTES DOWNREPORTHOURS UPREPORTMINUTES UPREPORTHOURS DOWNCRITICAL",
		"the manager logs each change of state, and the metrics show them all", arguments),
	note(KindManager, "STARTUPVALIDATIONDELAY STARTUPVALIDATIONDELAYCSECS", "a group says itself when it has started", oneValue),
	note(KindManager, "PURGEDDLHISTORY PURGEDDLHISTORYALT PURGEMARKERHISTORY PURGEOLDTASKS PURGEOLDHISTORY",
		"cairn keeps no such history", arguments),
}

// refusedParameters would change data, or promise something that cairn does not do.
var refusedParameters = []parameter{
	refuse(anyGroup, "RMTHOST RMTHOSTOPTIONS RMTTRAIL RMTFILE PASSTHRU PASSTHRUMESSAGES", noPump, runBeside),
	refuse(anyGroup, "RMTTASK SOURCEISTABLE", "an initial load goes through the trail", "use INITIALLOAD in the Extract"),
	refuse(anyGroup, "CUSEREXIT", noUserExits, useMapping),
	refuse(anyGroup, "ENCRYPTTRAIL DECRYPTTRAIL", "cairn neither reads nor writes encrypted trails",
		"keep the trail unencrypted, on an encrypted file system"),
	refuse(anyGroup, "SPACESTONULL", unchanged, "use @IF and @COLSTAT (NULL) in a COLMAP"),
	refuse(anyGroup, "REPLACEBADNUM ALLOWINVALIDTIMESTAMP", unchanged, "use a REPERROR rule, or @IF in a COLMAP"),
	refuse(anyGroup, "TRAILCHARSETASCII TRAILCHARSETEBCDIC CHARMAP CHARSETCONVERSION "+
		"NOCHARSETCONVERSION ASCIITOEBCDIC EBCDICTOASCII VARWIDTHNCHAR NOVARWIDTHNCHAR NOBINARYCHARS", onlyUTF8,
		"save the file as UTF-8, and have the capture write UTF-8"),
	refuse(anyGroup, "SOURCETIMEZONE PRESERVETARGETTIMEZONE", "times arrive unchanged", "convert them in a COLMAP or on the target"),
	refuse(anyGroup, "NAMEMATCHEXACT", "a bare name matches in any case", "put double quotes around names whose case counts"),
	refuse(anyGroup, "CATALOGEXCLUDE", "whole containers cannot be excluded", "name the container in each MAP"),
	refuse(anyGroup, "DDLSUBST", definitionsOnly, "create the table on the target yourself"),
	refuse(anyGroup, "IGNOREAPPLOPS IGNOREREPLICATES TRACETABLE EXCLUDETAG", "changes are told apart only by their tag", useTags),
	refuse(anyGroup, "FORMATASCII FORMATSQL FORMATXML OUTPUTFORMAT NOHEADERS GENLOADFILES", "cairn writes only its own trail",
		"use `cairn trail dump --json`"),
	refuse(anyGroup, "SEQUENCE", "sequences are not captured", "run `cairn cutover`, which advances the target's sequences"),
	refuse(anyGroup, "PROCEDURE", "Oracle's supplied packages are not replicated", "name each procedure in a MAP PROCEDURE"),
	refuse(anyGroup, "PARTITION PARTITIONEXCLUDE MAPPARTITION MAPPARTITIONEXCLUDE", "a partition's rows belong to its parent",
		"use WHERE on the partition key"),

	refuse(KindReplicat, "TABLE", "in a Replicat it serves only EVENTACTIONS, which cairn lacks", "use MAP").ends(atSemicolon),
	refuse(KindReplicat, "NOMAPINVISIBLECOLUMNS NOMAPALLCOLUMNS", everyColumn, "list the columns to write in a COLMAP"),
	refuse(KindReplicat, "FILTERDUPS AUDITREPS NOAUDITREPS REVERSE", "it is for NonStop", "remove it"),
	refuse(KindReplicat, "REPFETCHEDCOLOPTIONS", "a column is a value, NULL or absent, and never fetched", "remove it"),

	refuse(KindExtract, "IGNOREINSERTS IGNOREUPDATES IGNOREDELETES IGNORETRUNCATES IGNOREUPDATEAFTERS",
		"an Extract captures every change", "put it in the Replicat's file"),
	refuse(KindExtract, "LOGALLSUPCOLS NOLOGALLSUPCOLS NOCOMPRESSUPDATES NOCOMPRESSDELETES GETUPDATEBEFORES "+
		"IGNOREUPDATEBEFORES FETCHOPTIONS FETCHUSERID FETCHUSERIDALIAS", replicaIdentity, useTranData),
	refuse(KindExtract, "EXTFILE", "an Extract writes a trail", "use EXTTRAIL"),
	refuse(KindExtract, "ROLLOVER", "trail files roll over by size", "use EXTTRAIL's MEGABYTES"),
	refuse(KindExtract, "VAM DSOPTIONS RECOVERYOPTIONS", "an Extract reads PostgreSQL or Kafka", "use SOURCEDB or SOURCEKAFKA"),
}
