package param

var mapOptions = []parameter{
	obey(KindReplicat, "TARGET", "target", "The target table. Each `*` stands for the source's whole name.", (*parser).target),
	obey(KindReplicat, "KEYCOLS", "(column, ...)", "The target columns that find a row.", (*parser).keyCols),
	obey(KindReplicat, "COLMAP", "([USEDEFAULTS,] column = expression, ...)", "Computes target columns.", (*parser).colMap),
	obey(KindReplicat, "WHERE", "(condition)", "Keeps the records that meet the condition.", (*parser).where),
	obey(KindReplicat, "FILTER", "([ON | IGNORE  INSERT | UPDATE | DELETE,]... expression [, RAISEERROR n])",
		"Keeps the records for which the expression is not zero. RAISEERROR sends the others to REPERROR. It may repeat.",
		(*parser).filter),
	obey(KindReplicat, "SQLEXEC",
		"(ID name, QUERY 'sql' | SPNAME procedure [, PARAMS (name = expression, ...) | NOPARAMS] "+
			"[, ERROR IGNORE | REPORT | RAISE | FINAL | FATAL] [, EXEC MAP | ONCE | TRANSACTION | SOURCEROW] "+
			"[, BEFOREFILTER] [, ALLPARAMS REQUIRED] [, DBOP])",
		"Runs a query or a procedure on the target for each record. Its results are `name.column`. It may repeat.",
		(*parser).mapSQL),
	obey(KindReplicat, "REPERROR", "(error, action)", "A rule for this MAP, which beats a root rule for the same error.",
		(*parser).repError),
	obey(KindReplicat, "EXCEPTIONSONLY", "", "Makes this the exceptions map of the nearest MAP above with the same source.",
		func(p *parser) { p.exceptionsOnly = true }),
	obey(KindReplicat, "MAPEXCEPTION", "(TARGET target [, option]...)", "This MAP's exceptions map.", (*parser).mapException),
	obey(KindReplicat, "COMPARECOLS",
		"(ON UPDATE | DELETE  ALL | KEY | KEYANDMOD | KEYINCLUDING (columns) | ALLEXCLUDING (columns), ...)",
		"The before values that must match the target's row.", (*parser).compareCols),
	obey(KindReplicat, "RESOLVECONFLICT", "(conflict, (DEFAULT | name, resolution [, COLS (columns)]), ...)",
		"Settles INSERTROWEXISTS, UPDATEROWEXISTS, UPDATEROWMISSING, DELETEROWEXISTS or DELETEROWMISSING by OVERWRITE, "+
			"IGNORE, DISCARD, USEMAX[EQ] (column), USEMIN[EQ] (column) or USEDELTA.", (*parser).resolveConflict),

	note(KindReplicat, "THREAD THREADRANGE", "cairn shares out the work itself, and commits in source order", oneValue),
	note(KindReplicat, "COORDINATED", inOrder, noArguments),
	note(KindReplicat, "INSERTAPPEND NOINSERTAPPEND", ownSQL, noArguments),
	note(KindReplicat, "DEF TARGETDEF", selfDescribing, oneValue),
	note(KindReplicat, "MAPINVISIBLECOLUMNS MAPALLCOLUMNS", everyColumn, noArguments),

	refuse(KindReplicat, "NOMAPINVISIBLECOLUMNS NOMAPALLCOLUMNS", everyColumn, "list the columns to write in a COLMAP"),
	refuse(KindReplicat, "EVENTACTIONS", "records trigger no process actions",
		"use FILTER with RAISEERROR and a REPERROR rule, or END with a time"),
	refuse(KindReplicat, "EXITPARAM", noUserExits, useMapping),
	refuse(KindReplicat, "COLS COLSEXCEPT", "it is an option of GoldenGate's Extract", "list the columns to write in a COLMAP"),
	refuse(KindReplicat, "CHARSET COLCHARSET", onlyUTF8, "have the capture write UTF-8"),
	refuse(KindReplicat, "PARTITIONOBJID", "records do not say which partition they came from", "use WHERE on the partition key"),
}

var batchOptions = []parameter{
	obey(KindReplicat, "BATCHTRANSOPS", "n", "Operations in a target transaction. It beats GROUPTRANSOPS.",
		func(p *parser) { set(p, &p.replicat.Batch.TransOps, p.count(1)) }),
	obey(KindReplicat, "OPSPERBATCH", "n", "Rows in one statement.",
		func(p *parser) { set(p, &p.replicat.Batch.OpsPerBatch, p.count(1)) }),
	obey(KindReplicat, "BYTESPERQUEUE", "n [KB | MB | GB]", "Bytes in a target transaction.",
		func(p *parser) { set(p, &p.replicat.Batch.BytesPerQueue, int(p.size())) }),
	note(KindReplicat, "BATCHESPERQUEUE OPSPERQUEUE", "BATCHTRANSOPS and BYTESPERQUEUE bound a batch",
		func(p *parser) { p.count(1) }),
	note(KindReplicat, "BATCHERRORMODE NOBATCHERRORMODE", "collisions are always resolved inside the batch", noArguments),
	note(KindReplicat, "TRACE", noTrace, noArguments),
	note(KindReplicat, "THREADS", inOrder, oneValue),
}

var dbOptions = []parameter{
	obey(KindReplicat, "SUPPRESSTRIGGERS NOSUPPRESSTRIGGERS", "",
		"Whether the target's triggers and cascades are kept from firing, which is the default.",
		func(p *parser) { set(p, &p.replicat.FireTriggers, p.keyword == "NOSUPPRESSTRIGGERS") }),
	obey(KindReplicat, "DEFERREFCONST", "", "Deferrable constraints are judged at the commit, as they always are.",
		func(p *parser) { set(p, &p.replicat.DeferConstraints, true) }),
	obey(KindReplicat, "SETTAG", "hex | NULL", "Marks what the Replicat writes, for an Extract's EXCLUDETAG to leave out.",
		func(p *parser) { set(p, &p.replicat.Tag, p.tag()) }),
	note(anyGroup, "INTEGRATEDPARAMS", "cairn applies through SQL, and APPLY_PARALLELISM sets its connections", oneValue),
	note(anyGroup, "LOBWRITESIZE LOBBUFSIZE XMLBUFSIZE FETCHBATCHSIZE SESSIONPOOLMAX SESSIONPOOLMIN SESSIONPOOLINCR",
		selfSizing, oneValue),
	note(anyGroup, "DISABLELOBCACHING ENABLELOBCACHING REPARSELOBSQL NOREPARSELOBSQL USEODBC SPTHREAD NOSPTHREAD "+
		"SHOWINFOMESSAGES SHOWWARNINGS DISABLECOMMITNOWAIT NOCATALOGCONNECT CATALOGCONNECT SKIPTEMPLOB NOSKIPTEMPLOB",
		ownSQL, noArguments),
	note(anyGroup, "NOALLOWLOBDATATRUNCATE", unchanged, noArguments),
	note(anyGroup, "DISABLE_INSTANTIATION_FILTERING", noInstantiation, noArguments),
	note(anyGroup, "_NOAUTOMATICSEQUENCEFLUSH", noSequences, noArguments),
	note(anyGroup, "LIMITROWS", "a record always changes one row", noArguments),
	note(anyGroup, "ALLOWUNUSEDCOLUMN", selfDescribing, noArguments),
	refuse(anyGroup, "NOLIMITROWS", "a record always changes one row", "remove it"),
	refuse(anyGroup, "ENABLE_INSTANTIATION_FILTERING", noInstantiation,
		"export all tables at one SCN, and start with --after-csn"),
	refuse(anyGroup, "ALLOWLOBDATATRUNCATE EMPTYLOBSTRING", unchanged, "change the value in a COLMAP"),
	refuse(anyGroup, "HOST CONNECTIONPORT TRUSTEDCONNECTION", "the URL says how to connect", "put it in TARGETDB or SOURCEDB"),
	refuse(anyGroup, "USEREPLICATIONUSER", "it is for SQL Server", "remove it: triggers are suppressed by default"),
}

var ddlOptions = []parameter{
	note(anyGroup, "REPORT NOREPORT", "the report always shows changes of definition", noArguments),
	note(anyGroup, "ADDTRANDATA GETAPPLOPS IGNOREREPLICATES GETREPLICATES UPDATEMETADATA NOTAG CAPTUREGLOBALTEMPTABLE "+
		"NOCROSSRENAME USEPASSWORDVERIFIERLEVEL REPLICATEPASSWORD NOREPLICATEPASSWORD", definitionsOnly, noArguments),
	note(anyGroup, "REMOVECOMMENTS RETRYOP MAXRETRIES RETRYDELAY", definitionsOnly, func(p *parser) {
		if p.keyword != "RETRYOP" {
			p.skipValue()
		}
	}),
	refuse(anyGroup, "MAPSCHEMAS MAPSESSIONSCHEMA MAPDERIVED NOMAPDERIVED IGNOREAPPLOPS DEFAULTUSERPASSWORD "+
		"DEFAULTUSERPASSWORDALIAS USEOWNERFORSESSION", definitionsOnly, "remove it: MAP names the target of each table"),
}

var tableOptions = []parameter{
	refuse(KindExtract, "COLS COLSEXCEPT COLMAP WHERE FILTER SQLPREDICATE SQLEXEC TARGET KEYCOLS",
		"an Extract captures whole rows of whole tables", "filter and map in the Replicat's MAP"),
	refuse(KindExtract, "FETCHCOLS FETCHCOLSEXCEPT FETCHMODCOLS FETCHMODCOLSEXCEPT FETCHBEFOREFILTER GETBEFORECOLS",
		replicaIdentity, useTranData),
	refuse(KindExtract, "TOKENS", "an Extract adds no tokens", "use @GETENV in the Replicat's COLMAP"),
	refuse(KindExtract, "EVENTACTIONS EXITPARAM", "records trigger no process actions", "remove it"),
}

var logOptions = []parameter{
	obey(KindExtract, "EXCLUDETAG", "hex | +", "Leaves out what a Replicat wrote with that SETTAG, or with any. It may repeat.",
		(*parser).excludeTag),
	obey(KindExtract, "TRUNCATEDROPPEDPARTITIONS", "", "Empties a partition on the target when the source drops it, and goes on.",
		func(p *parser) { p.extract.TruncateDropped = true }),
	note(KindExtract, "INTEGRATEDPARAMS BUFSIZE DBLOGREADERBUFSIZE ASMBUFSIZE", selfSizing, oneValue),
	note(KindExtract, "DBLOGREADER", "cairn reads through logical replication", noArguments),
	refuse(KindExtract, "EXCLUDEUSER EXCLUDEUSERID EXCLUDETRANS FILTERTABLE EXCLUDEFILTERTABLE INCLUDETAG",
		"logical replication tells changes apart only by their tag", useTags),
	refuse(KindExtract, "ASMUSER ALTARCHIVELOGDEST ARCHIVEDLOGONLY MININGUSER MININGUSERALIAS ALTLOGDEST",
		"an Extract reads PostgreSQL or Kafka, not log files", "bring other sources in with `cairn trail import`"),
}

var kafkaOptions = []parameter{
	obey(KindExtract, "BROKERS BROKER", "('host:port', ...)", "The brokers to start from. The keyword may be left out.",
		(*parser).brokers),
	obey(KindExtract, "TOPICS TOPIC", "(topic, ...)", "The topics to read.", (*parser).topics),
	obey(KindExtract, "PARTITIONS PARTITION", "(n | n-m, ...)", "Reads only these partitions.", (*parser).partitions),
	obey(KindExtract, "FORMAT", "format", "A format of `cairn trail import`.", (*parser).kafkaFormat),
	obey(KindExtract, "FORMATOPTIONS", "(name = value, ...)", "The format's settings.", (*parser).formatOptions),
	obey(KindExtract, "TLS", "", "Connects over TLS, trusting the system's roots.", (*parser).kafkaTLS),
	obey(KindExtract, "CAFILE CERTFILE KEYFILE", "file", "TLS with other roots, or with a client's certificate, from PEM files.",
		(*parser).kafkaTLS),
	obey(KindExtract, "SASL", "PLAIN | SCRAM-SHA-256 | SCRAM-SHA-512", "The way to log in.", (*parser).kafkaSASL),
	obey(KindExtract, "USERID PASSWORD USERIDALIAS DOMAIN", "value", "The SASL login.", (*parser).kafkaSASL),
}
