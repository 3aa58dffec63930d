package param

import (
	"regexp"
	"strings"
)

// A listing is masked by pattern, not from what was parsed, since passwords
// also stand in comments, macros and misspelled lines. Each pattern's first
// group is kept, and its second, if it has one.
const (
	quotedSecret = `'(?:[^'\n]|'')*'\S*|"(?:[^"\n]|"")*"\S*`
	secretValue  = `(?:` + quotedSecret + `|['"][^\n]*|\S*[^\s,;])`
)

var secretPatterns = []*regexp.Regexp{
	// scheme://user:password@host
	regexp.MustCompile(`(://[^\s:/]*:)[^\n]*(@)`),
	// USERID user/password@service, and the same as a data source name
	regexp.MustCompile(`(?i)(\bUSERID[ \t]+['"]?[^\s/@]+/)[^\n]*(@)`),
	regexp.MustCompile(`(?i)(\bUSERID[ \t]+['"]?[^\s/@]+/)\S+`),
	regexp.MustCompile(`(?i)(\b(?:TARGETDB|SOURCEDB)[ \t]+['"]?(?:oracle:/*)?[^\s/@:]+/)[^\n]*(@)`),
	// password=value, in a URL, a connection string or SETENV
	regexp.MustCompile(`(?i)((?:PASS|PWD|SECRET|TOKEN|_KEY)\w*['"]?[ \t]*=[ \t]*)` + `(?:` + quotedSecret + `|[^\s@][^\n]*)`),
	// PASSWORD value, however it is misspelled, and SQL's IDENTIFIED BY
	regexp.MustCompile(`(?i)(\b(?:PAS+W\w*|PAS+O?R?D|PSS?WO?R?D|PWD|IDENTIFIED[ \t]+BY)[ \t]+(?:&[^\n]*\n\s*)?)` +
		`(?:` + quotedSecret + `|[^\s=]` + `(?:\S*[^\s,;])?)`),
	regexp.MustCompile(`(?i)(\bPASSWORD[ \t]*\n\s*)` + secretValue),
}

func maskSecrets(text string) string {
	for _, pattern := range secretPatterns {
		text = pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
	}
	return text
}

// secret marks text as a secret for the listing too.
func (p *parser) secret(text string) Secret {
	if p.src.macro != "" && text != "" && len(p.macroSecrets) < maxProblems {
		p.macroSecrets = append(p.macroSecrets, text, mask)
	}
	return Secret(text)
}

func (p *parser) maskedText() string {
	var out strings.Builder
	fromMacros := strings.NewReplacer(p.macroSecrets...)
	for i, l := range p.listings {
		if i > 0 {
			out.WriteString("\n-- Included: " + l.name + "\n")
		}
		out.WriteString(maskSecrets(fromMacros.Replace(l.text)))
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}
