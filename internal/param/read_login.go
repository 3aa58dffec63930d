package param

import (
	"regexp"
	"strings"
	"time"
	"unicode"
)

// nextOption is where a bare URL or password ends without a blank.
var nextOption = regexp.MustCompile(
	`(?i),(&$|(USERID|USERIDALIAS|PASSWORD|ENCRYPTKEY|AES128|AES192|AES256|BLOWFISH|SYSDBA|SESSIONCHARSET)(,|$))`)

// bareSecret returns the URL or password that a text starts with. It runs to
// the next blank, so that it may hold --, &, #, commas and semicolons.
func bareSecret(rest string) string {
	text := prefix(rest, func(r rune) bool { return !unicode.IsSpace(r) })
	if at := nextOption.FindStringIndex(text); at != nil {
		return text[:at[0]]
	}
	if strings.HasSuffix(text, ",") {
		return text[:len(text)-1]
	}
	return strings.TrimSuffix(text, ";")
}

// database reads TARGETDB or SOURCEDB.
func (p *parser) database() {
	p.sensitive = true
	if p.word() == "LIBFILE" {
		p.fail("LIBFILE is not supported: cairn loads no Java or C adapters",
			"give TARGETDB a postgres://, oracle:// or sqlite: URL")
	}
	if word := p.word(); word != "USERID" && word != "USERIDALIAS" {
		setOnce(p, &p.file.Login.Database, p.secret(p.text("a URL or a data source's name", bareSecret)))
	}
	p.loginOptions()
}

// login reads a statement that starts with USERID, USERIDALIAS or PASSWORD.
func (p *parser) login() {
	p.sensitive = true
	p.loginOption(&p.file.Login)
	p.loginOptions()
}

func (p *parser) loginOptions() {
	for p.more() {
		p.keywordAt = p.here()
		p.keyword = p.choose("USERID", "PASSWORD", "USERIDALIAS", "DOMAIN", "ENCRYPTKEY",
			"AES128", "AES192", "AES256", "BLOWFISH", "SESSIONCHARSET", "SYSDBA")
		p.loginOption(&p.file.Login)
	}
}

func (p *parser) loginOption(l *Login) {
	switch p.keyword {
	case "USERID":
		p.userID(l)
	case "PASSWORD":
		setOnce(p, &l.Password, p.secret(p.text("a password", bareSecret)))
	case "USERIDALIAS":
		setOnce(p, &l.Alias, p.value("an alias"))
	case "DOMAIN":
		l.Domain = p.value("a domain")
	case "ENCRYPTKEY":
		p.value("a key's name")
		l.Encrypted = p.keywordAt
		p.note(p.keywordAt, encryptedPassword+", so the group will not start; "+useAlias)
	case "SESSIONCHARSET":
		p.value("a character set")
		p.note(p.keywordAt, "SESSIONCHARSET has no effect: sessions always use UTF-8")
	case "SYSDBA":
		p.report(p.keywordAt, "SYSDBA is not supported: cairn needs no such privilege", "log in as the user that owns the tables")
	}
}

// userID reads user[/password][@service]. A lone slash leaves the login to the operating system.
func (p *parser) userID(l *Login) {
	user := p.text("a user's name", bareSecret)
	if strings.HasPrefix(p.src.rest, "@") {
		user += p.text("a service", bareSecret)
	}
	if at := strings.LastIndex(user, "@"); at >= 0 {
		user, l.Service = user[:at], user[at+1:]
	}
	user, password, _ := strings.Cut(user, "/")
	if password != "" {
		setOnce(p, &l.Password, p.secret(password))
	}
	setOnce(p, &l.User, user)
}

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)

// setEnv reads (NAME = value) or ("NAME=value").
func (p *parser) setEnv() {
	p.sensitive = true
	p.optionalParens(func() {
		at := p.here()
		name := p.text("a variable's name", func(rest string) string { return prefix(rest, isWordRune) })
		name, value, joined := strings.Cut(name, "=")
		if name = strings.TrimSpace(name); !envName.MatchString(name) {
			p.failAt(at, "this is not the name of an environment variable", "write SETENV (NAME = 'value')")
		}
		if joined {
			value = strings.TrimSpace(value)
		} else {
			value = p.envValue()
		}
		if name == "TZ" {
			p.setZone(at, value)
		}
		p.file.Env = append(p.file.Env, EnvVar{name, p.secret(value), p.keywordAt})
	})
}

func (p *parser) setZone(at Pos, name string) {
	zone, err := time.LoadLocation(strings.TrimPrefix(name, ":"))
	if err != nil {
		p.failAt(at, "TZ names no time zone that this host knows", "use a name such as 'Asia/Shanghai' or 'UTC'")
	}
	if p.replicat.Begin.Given() || p.replicat.End.Given() {
		p.failAt(at, "SETENV of TZ comes after BEGIN or END, whose time it bears on", "move it above them")
	}
	p.file.zone = zone
}

func (p *parser) envValue() string {
	if !p.char('=') {
		p.fail(`expected "=" after the variable's name`, "write SETENV (NAME = 'value')")
	}
	if p.atQuote() {
		return p.quoted()
	}
	at := p.here()
	line := prefix(p.ahead(), func(r rune) bool { return r != ')' && r != '\n' })
	line, _, _ = strings.Cut(line, " --")
	return p.validText(at, p.take(len(strings.TrimSpace(line))))
}
