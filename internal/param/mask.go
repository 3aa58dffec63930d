package param

import (
	"regexp"
	"strings"
)

// secretPatterns find what a listing must not show. It is masked by pattern,
// not from what was parsed, since passwords also stand in comments, macros and
// misspelled lines. Each pattern's groups are kept, and the mask goes after the first.
var secretPatterns = []*regexp.Regexp{
	// scheme://user:password@host
	regexp.MustCompile(`(://[^\s:/]*:).*(@)`),
	// user/password@service, and user/password
	regexp.MustCompile(`(?i)(\b(?:USERID|TARGETDB|SOURCEDB)[ \t]+['"]?(?:oracle:/*)?[^\s/@:]+/).*(@)`),
	regexp.MustCompile(`(?im)(\bUSERID[ \t]+['"]?[^\s/@]+/)[^@\n]+$`),
	// password=value, in a URL or a connection string
	regexp.MustCompile(`(?i)((?:PASSWORD|PASSWD|PWD)[ \t]*=[ \t]*).+`),
	regexp.MustCompile(`(?i)(\bSETENV\b[^=\n]*(?:PASS|PWD|SECRET|TOKEN|KEY|CREDENTIAL)[^=\n]*=\s*).+`),
	// PASSWORD value, though misspelled or continued, and SQL's IDENTIFIED BY
	regexp.MustCompile(`(?i)(\b(?:PA?S+W[A-Z]{0,4}|PAS+O?R?D|PWD|IDENTIFIED[ \t]+BY)[ \t'"]+(?:&[ \t]*(?:--.*)?\n\s*)?)[^\s=].*`),
	regexp.MustCompile(`(?im)(^[^-\n]*\bPASSWORD[ \t]*\n\s*)\S+`),
}

// secret marks text as a secret. If it came out of a macro, then no pattern
// would find it, or the arguments that it was made of.
func (p *parser) secret(text string) Secret {
	if p.src.macro == "" || len(p.macroSecrets) > maxProblems {
		return Secret(text)
	}
	for _, part := range append([]string{text}, p.src.args...) {
		if part = strings.Trim(part, `'"`); part != "" && strings.Contains(text, part) {
			p.macroSecrets = append(p.macroSecrets, part, mask)
		}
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
		text := l.text
		for _, pattern := range secretPatterns {
			text = pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
		}
		out.WriteString(fromMacros.Replace(text))
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}
