package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

func match(pattern, text string) error {
	found, err := regexp.MatchString("(?m)"+pattern, text)
	if err == nil && !found {
		return fmt.Errorf("no match for %#q in %q", pattern, text)
	}
	return err
}

func (s *script) grep(args []string) error {
	text, err := os.ReadFile(s.MkAbs(args[1]))
	if err != nil {
		return err
	}
	return match(args[0], string(text))
}

func (s *script) exists(files []string) error {
	for _, file := range files {
		if _, err := os.Stat(s.MkAbs(file)); err != nil {
			return err
		}
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func (s *script) expand(files []string) error {
	for _, file := range files {
		text := variable.ReplaceAllStringFunc(s.ReadFile(file), func(ref string) string {
			value := s.Getenv(strings.Trim(ref, "${}"))
			if value == "" {
				s.Fatalf("%s: %s is not set", file, ref)
			}
			return value
		})
		s.Check(os.WriteFile(s.MkAbs(file), []byte(text), 0o600))
	}
	return nil
}

var jsonCheck = regexp.MustCompile(`(?s)^([\w.]+)(!=|[=~<>:])(.*)$`)

func (s *script) json(checks []string) error {
	for _, check := range checks {
		parts := jsonCheck.FindStringSubmatch(check)
		if parts == nil {
			s.Fatalf("cannot read the check %q", check)
		}
		path, operator, want := parts[1], parts[2], parts[3]
		got, err := jsonField(s.stdout, path)
		if err != nil {
			return err
		}
		if operator == ":" {
			s.Setenv(want, got)
		} else if !holds(got, operator, want) {
			return fmt.Errorf("%s is %q, want %s", path, got, check)
		}
	}
	return nil
}

func holds(got, operator, want string) bool {
	switch operator {
	case "=":
		return got == want
	case "!=":
		return got != want
	case "~":
		return match(want, got) == nil
	}
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	return errors.Join(errA, errB) == nil && (operator == "<" && a < b || operator == ">" && a > b)
}

// jsonField returns the text of the string at a path, or the JSON of any other value.
func jsonField(document, path string) (string, error) {
	value := json.RawMessage(document)
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		index, err := strconv.Atoi(key)
		switch {
		case json.Unmarshal(value, &object) == nil && object[key] != nil:
			value = object[key]
		case json.Unmarshal(value, &array) == nil && array != nil && key == "len":
			value = []byte(strconv.Itoa(len(array)))
		case err == nil && index < len(array):
			value = array[index]
		default:
			return "", fmt.Errorf("%s: no %q in %s", path, key, value)
		}
	}
	text := string(value)
	if text[0] == '"' {
		err := json.Unmarshal(value, &text)
		return text, err
	}
	return text, nil
}
