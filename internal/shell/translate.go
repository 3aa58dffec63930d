package shell

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/internal/param"
)

// translation is what a GGSCI line comes to: a cairn command, or only a reply.
type translation struct {
	args  []string
	reply string
}

// translate turns a line into a cairn command. A word that it does not
// understand is an error, never dropped. It reports false for a line that is
// not in GGSCI's words at all.
func translate(w words) (translation, bool, error) {
	for _, c := range ggsci {
		if slices.ContainsFunc(c.phrases, w.accept) {
			t, err := c.translate(&w)
			if err != nil {
				err = fmt.Errorf("%w; the form is %s", err, c.usage)
			}
			return t, true, err
		}
	}
	return translation{}, false, nil
}

// command is one of GGSCI's.
type command struct {
	// phrases are the ways in which it can begin.
	phrases   []string
	usage     string
	translate translator
}

type translator func(*words) (translation, error)

// option translates what follows one keyword into flags.
type option func(*words) ([]string, error)

type options map[string]option

func flag(flags ...string) option {
	return func(*words) ([]string, error) { return flags, nil }
}

// noEffect accepts a keyword that names a way of working which cairn chooses by itself.
var noEffect = flag()

func refused(why string) option {
	return func(*words) ([]string, error) { return nil, errors.New(why) }
}

// valued passes the next word as a flag's value.
func valued(name string, spell func(string) string) option {
	return func(w *words) ([]string, error) {
		if len(*w) == 0 {
			return nil, errors.New("a value is missing")
		}
		return []string{name + "=" + spell(w.take())}, nil
	}
}

// tableName keeps double quotes, which make a name exact.
func tableName(word string) string {
	if strings.HasPrefix(word, "'") {
		return unquote(word)
	}
	return word
}

func skipValue(w *words) ([]string, error) {
	_, err := valued("", unquote)(w)
	return nil, err
}

var thousands = regexp.MustCompile(`^\d{3}$`)

// number takes a count as reports print it, as in 457,712,054, where the commas have cut it into words.
func number(name string) option {
	return func(w *words) ([]string, error) {
		flags, err := valued(name, unquote)(w)
		for err == nil && thousands.MatchString(w.peek()) {
			flags[0] += w.take()
		}
		return flags, err
	}
}

var timeOfDay = regexp.MustCompile(`^\d{1,2}:\d`)

// begin takes NOW, or a date with or without a time of day.
func begin(w *words) ([]string, error) {
	if w.accept("NOW") {
		return []string{"--begin=now"}, nil
	}
	flags, err := valued("--begin", unquote)(w)
	if err == nil && timeOfDay.MatchString(w.peek()) {
		flags[0] += " " + w.take()
	}
	return flags, err
}

// apply translates the rest of a line. From a word that starts with a dash on, the line is in cairn's own flags.
func (o options) apply(w *words, args ...string) (translation, error) {
	for len(*w) > 0 && !strings.HasPrefix(w.peek(), "-") {
		keyword := strings.ToUpper(w.take())
		translate, known := o[keyword]
		if !known {
			hint := param.Suggest(keyword, slices.Sorted(maps.Keys(o)))
			return translation{}, fmt.Errorf("%.40q is not understood here%s", keyword, aside(hint))
		}
		flags, err := translate(w)
		if err != nil {
			return translation{}, fmt.Errorf("%s: %w", keyword, err)
		}
		args = append(args, flags...)
	}
	return translation{args: append(args, w.plain()...)}, nil
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// takeGroup takes [EXTRACT|REPLICAT|ER] GROUP.
func takeGroup(w *words) (kind []string, name string, err error) {
	if word := w.peek(); word == "EXTRACT" || word == "REPLICAT" || word == "ER" {
		kind = []string{strings.ToLower(w.take())}
	}
	if name = unquote(w.take()); name == "" || strings.HasPrefix(name, "-") {
		return nil, "", errors.New("a group's name is missing")
	}
	return kind, name, nil
}

// onGroup is a command that names groups and then takes options.
func onGroup(verb string, o options) translator {
	return func(w *words) (translation, error) {
		kind, name, err := takeGroup(w)
		if err != nil {
			return translation{}, err
		}
		return o.apply(w, slices.Concat([]string{verb}, kind, []string{name})...)
	}
}

// orAll lets a command do without a group.
func orAll(verb string, o options) translator {
	return func(w *words) (translation, error) {
		if w.accept("ALL") || len(*w) == 0 || strings.HasPrefix(w.peek(), "-") {
			return o.apply(w, "info", "all")
		}
		return onGroup(verb, o)(w)
	}
}

func fixed(o options, args ...string) translator {
	return func(w *words) (translation, error) { return o.apply(w, slices.Clone(args)...) }
}

// named is a command whose first word is a name.
func named(o options, args ...string) translator {
	return func(w *words) (translation, error) {
		if len(*w) == 0 {
			return translation{}, errors.New("a name is missing")
		}
		return o.apply(w, append(slices.Clone(args), unquote(w.take()))...)
	}
}

// needless is a command for which cairn has no use.
func needless(reply string) translator {
	return func(*words) (translation, error) { return translation{reply: reply}, nil }
}

func send(w *words) (translation, error) {
	kind, name, err := takeGroup(w)
	if err != nil {
		return translation{}, err
	}
	target := slices.Concat(kind, []string{name})
	if w.accept("REPORT HANDLECOLLISIONS") {
		if !strings.HasPrefix(w.peek(), "-") {
			w.take() // the status shows the overrides of every table
		}
		return options{}.apply(w, append([]string{"info"}, target...)...)
	}
	request := strings.ToLower(w.take())
	args := slices.Concat([]string{"send"}, target, []string{request})
	switch request {
	case "stats":
		if len(*w) > 0 {
			return statsOptions.apply(w, append([]string{"stats"}, target...)...)
		}
	case "handlecollisions", "nohandlecollisions":
		if len(*w) > 0 && !strings.HasPrefix(w.peek(), "-") {
			args = append(args, tableName(w.take()))
		}
	case "getparaminfo":
		args = []string{"params", name}
	case "resume":
		return translation{reply: "A suspended group resumes by itself; INFO " + name + " says what it waits for."}, nil
	case "trace":
		return translation{}, errors.New("cairn has no trace to switch on: see VIEW REPORT, and cairn_trace in the target")
	case "status", "report", "getlag", "refresh", "stop", "forcestop":
	default:
		return translation{}, fmt.Errorf("%.40q is no request", strings.ToUpper(request))
	}
	return options{}.apply(w, args...)
}

// addTrail gives an Extract its trail.
func addTrail(w *words) (translation, error) {
	prefix := unquote(w.take())
	if !w.accept("EXTRACT") || len(*w) == 0 {
		return translation{}, errors.New("the Extract is not named")
	}
	size := options{"MEGABYTES": refused("give it in the parameter file, as EXTTRAIL prefix, MEGABYTES n")}
	return size.apply(w, "alter", "extract", unquote(w.take()), "--trail="+prefix)
}
