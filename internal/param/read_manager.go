package param

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const defaultRetries = 16

var groupKinds = map[string]Kind{
	"ER": KindExtract | KindReplicat, "EXTRACT": KindExtract, "EXT": KindExtract, "REPLICAT": KindReplicat, "REP": KindReplicat,
}

// groups reads [ER|EXTRACT|REPLICAT] name.
func (p *parser) groups() Groups {
	g := Groups{Kinds: groupKinds["ER"]}
	after := strings.TrimLeftFunc(strings.TrimLeftFunc(p.ahead(), isWordRune), isBlank)
	first := strings.ToUpper(wildName(p.ahead()))
	if kinds, ok := groupKinds[first]; ok && wildName(after) != "" && p.secondWord() != "EVERY" {
		p.takeWord()
		g.Kinds = kinds
	} else if first == "ER" || first == "EXTRACT" || first == "REPLICAT" {
		p.fail(first+" needs a group's name or * after it", "")
	}
	g.Name = p.namePart("a group's name, or *", wildName)
	g.Name.Quoted = false // group names ignore case
	return g
}

func (p *parser) autoStart() {
	p.commaList(func() { p.manager.AutoStart = append(p.manager.AutoStart, p.groups()) })
}

func (p *parser) autoRestart() {
	r := AutoRestart{Groups: p.groups(), Retries: defaultRetries, Wait: time.Minute}
	for p.more() {
		switch word := p.choose("RETRIES", "WAITMINUTES", "WAITSECONDS", "RESETMINUTES", "RESETSECONDS"); {
		case word == "RETRIES":
			r.Retries = p.count(0)
		case strings.HasPrefix(word, "WAIT"):
			r.Wait = p.times(unitOf(word))
		default:
			r.Reset = p.times(unitOf(word))
		}
	}
	p.manager.AutoRestart = append(p.manager.AutoRestart, r)
}

func (p *parser) schedule() {
	name := p.groups().Name
	if !isGroupName(name.Name) {
		p.failAt(name.Pos, "SCHEDULE takes one group's name, with no wildcards", "write a SCHEDULE for each group")
	}
	p.choose("EVERY")
	s := Schedule{Group: strings.ToLower(name.Name), Every: p.duration(1), Pos: p.keywordAt}
	if i := slices.IndexFunc(p.manager.Schedules, func(other Schedule) bool { return other.Group == s.Group }); i >= 0 {
		p.failAt(s.Pos, fmt.Sprintf("%s is already scheduled at %s", s.Group, p.manager.Schedules[i].Pos.Origin()), "keep one")
	}
	p.manager.Schedules = append(p.manager.Schedules, s)
}

func (p *parser) purge() {
	at := p.here()
	purge := Purge{Pos: p.keywordAt, Trail: p.value("a trail's prefix, such as dirdat/*")}
	if _, err := filepath.Match(purge.Trail, ""); err != nil {
		p.failAt(at, "the trail's pattern is malformed", "use * and ? as wildcards")
	}
	for p.more() {
		p.commas()
		at := p.here()
		switch word := p.choose("USECHECKPOINTS", "NOUSECHECKPOINTS", "MINKEEPFILES", "MINKEEPMINUTES", "MINKEEPHOURS",
			"MINKEEPDAYS", "FREQUENCYSECONDS", "FREQUENCYMINUTES", "FREQUENCYHOURS"); {
		case word == "NOUSECHECKPOINTS":
			p.report(at, "NOUSECHECKPOINTS is not supported: cairn never removes a file that a reader still needs",
				"remove it, and delete the group that holds the trail back")
		case word == "MINKEEPFILES":
			purge.MinKeepFiles = p.count(0)
		case strings.HasPrefix(word, "MINKEEP"):
			purge.MinKeep = p.times(unitOf(word))
		case strings.HasPrefix(word, "FREQUENCY"):
			purge.Every = p.times(unitOf(word))
		}
	}
	p.manager.Purges = append(p.manager.Purges, purge)
}

// interval reads the number after a keyword that ends with its unit, or else a number and a unit.
func (p *parser) interval(s *Setting[time.Duration]) {
	if unit := unitOf(p.keyword); unit != 0 {
		set(p, s, p.times(unit))
	} else {
		set(p, s, p.duration(0))
	}
}

func (p *parser) metricsAddr() {
	at, addr := p.here(), p.value("HOST:PORT")
	if !strings.Contains(addr, ":") {
		addr = net.JoinHostPort("127.0.0.1", addr)
	}
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		p.failAt(at, "METRICSADDR is not HOST:PORT", "write it as in 127.0.0.1:9473")
	}
	set(p, &p.manager.MetricsAddr, addr)
}
