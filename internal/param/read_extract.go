package param

import (
	"slices"
	"strings"
)

// formats are those of `cairn trail import`.
var formats = []string{"cairn", "debezium", "ogg-json", "wal2json", "openlogreplicator"}

func (p *parser) table() {
	at := p.keywordAt
	if p.likely != KindReplicat || len(p.replicat.Maps) == 0 {
		p.likely = KindExtract
	}
	p.extract.Tables = append(p.extract.Tables, p.sourcePattern())
	p.optionsToSemicolon(p.grammar.tableOptions, at)
}

func (p *parser) excludeTag() {
	tag := AnyTag
	if at := p.here(); !p.char('+') {
		if tag = p.tag(); tag == "" {
			p.failAt(at, "EXCLUDETAG NULL is not supported: it would leave out every change that no Replicat made",
				"give the tag of the Replicat's DBOPTIONS SETTAG, or + for any tag")
		}
	}
	p.extract.ExcludeTags = append(p.extract.ExcludeTags, tag)
}

// sourceKafka reads SOURCEKAFKA. Several such lines add up.
func (p *parser) sourceKafka() {
	if p.extract.Kafka == nil {
		p.extract.Kafka = &Kafka{Pos: p.keywordAt}
	}
	if p.grammar.kafkaOptions.find(p.word(), 0) == nil || strings.ContainsAny(prefix(p.ahead(), isGraphic), ":") {
		p.brokers()
	}
	for p.more() {
		p.option(p.grammar.kafkaOptions)
	}
}

// names reads values in parentheses, or one value, and splits each at its commas.
func (p *parser) names(what string) []string {
	var names []string
	read := func() {
		names = append(names, strings.FieldsFunc(p.value(what), func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	if p.peek() == '(' {
		p.list(read)
		return names
	}
	for read(); p.peek() == ','; read() {
		if !p.more() || p.grammar.kafkaOptions.find(strings.ToUpper(prefix(p.ahead(), isNameOfTopic)), 0) != nil {
			break
		}
	}
	return names
}

func isNameOfTopic(r rune) bool { return isWordRune(r) || r == '.' || r == '-' || r == ':' }

func (p *parser) brokers() {
	k := p.extract.Kafka
	k.Brokers = append(k.Brokers, p.names("a broker's HOST:PORT")...)
}

func (p *parser) topics() {
	k := p.extract.Kafka
	k.Topics = append(k.Topics, p.names("a topic")...)
}

func (p *parser) partitions() {
	const maxPartition = 1 << 16
	k := p.extract.Kafka
	p.optionalParens(func() {
		for first := true; first || p.more() && isDigit(p.peek()); first = false {
			from := p.number(0, maxPartition)
			to := from
			if p.char('-') {
				to = p.number(from, maxPartition)
			}
			for n := from; n <= to; n++ {
				k.Partitions = append(k.Partitions, int32(n))
			}
			p.spend(p.keywordAt, int(to-from))
		}
	})
	slices.Sort(k.Partitions)
	k.Partitions = slices.Compact(k.Partitions)
}

func (p *parser) kafkaFormat() {
	at := p.here()
	format := strings.ToLower(p.value("a format"))
	if !slices.Contains(formats, format) {
		p.report(at, "the format is not "+alternatives(formats), Suggest(format, formats))
	}
	setOnce(p, &p.extract.Kafka.Format, format)
}

func (p *parser) formatOptions() {
	k := p.extract.Kafka
	p.list(func() {
		o := FormatOption{Pos: p.here()}
		o.Name = p.text("a setting's name", func(rest string) string { return prefix(rest, isNameOfTopic) })
		if p.char('=') {
			o.Value = p.value("a value")
		}
		k.Options = append(k.Options, o)
	})
}

// kafkaTLS reads TLS, or one of its files, which implies it.
func (p *parser) kafkaTLS() {
	k := p.extract.Kafka
	if k.TLS == nil {
		k.TLS = &TLS{}
	}
	files := map[string]*string{"CAFILE": &k.TLS.CAFile, "CERTFILE": &k.TLS.CertFile, "KEYFILE": &k.TLS.KeyFile}
	if file, ok := files[p.keyword]; ok {
		*file = p.value("a file's name")
	}
}

// kafkaSASL reads SASL, or a part of its login.
func (p *parser) kafkaSASL() {
	k := p.extract.Kafka
	if k.SASL == nil {
		k.SASL = &SASL{}
	}
	switch p.keyword {
	case "SASL":
		mechanisms := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}
		at := p.here()
		if k.SASL.Mechanism = strings.ToUpper(p.value("a mechanism")); !slices.Contains(mechanisms, k.SASL.Mechanism) {
			p.report(at, "the SASL mechanism is not "+alternatives(mechanisms), Suggest(k.SASL.Mechanism, mechanisms))
		}
	case "USERID": // a Kafka user's name may hold an @ or a slash
		p.sensitive = true
		setOnce(p, &k.SASL.Login.User, p.text("a user's name", bareSecret))
	default:
		p.sensitive = true
		p.loginOption(&k.SASL.Login)
	}
}

func (p *parser) finishExtract() {
	k := p.extract.Kafka
	if k == nil || p.problems != nil {
		return
	}
	if l := p.file.Login; k.SASL != nil && !k.SASL.Login.User.Given() && !k.SASL.Login.Alias.Given() {
		k.SASL.Login = l // given on a line of its own
	}
	check := func(bad bool, message, suggestion string) {
		if bad {
			p.report(k.Pos, message, suggestion)
		}
	}
	check(len(k.Brokers) == 0, "SOURCEKAFKA names no broker", "add BROKERS ('host:9092')")
	check(len(k.Topics) == 0, "SOURCEKAFKA names no topic", "add TOPICS (name)")
	check(!k.Format.Given(), "SOURCEKAFKA names no format", "add FORMAT and one of "+alternatives(formats))
	check(p.file.Login.Database.Given(), "SOURCEKAFKA does not go with SOURCEDB: an Extract has one source", "make two Extracts")
	check(p.extract.InitialLoad.Value, "INITIALLOAD does not go with SOURCEKAFKA", "have the producer send its snapshot")
	check(p.extract.ExcludeTags != nil, "EXCLUDETAG does not go with SOURCEKAFKA", "have the producer leave those changes out")
	check(k.TLS != nil && (k.TLS.CertFile == "") != (k.TLS.KeyFile == ""), "CERTFILE and KEYFILE go together", "give both")
	if s := k.SASL; s != nil {
		check(s.Mechanism == "", "the Kafka login has no mechanism", "add SASL PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
		check(!s.Login.User.Given() && !s.Login.Alias.Given(), "SASL has no login", "add USERIDALIAS, or USERID and PASSWORD")
	}
}
