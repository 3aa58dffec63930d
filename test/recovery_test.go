package test

import (
	"errors"
	"os"
	"regexp"
	"testing"
)

func TestRecoveryScriptHasEveryCommandOfThePage(t *testing.T) {
	page, errPage := os.ReadFile("../docs/recovery.md")
	script, errScript := os.ReadFile("testdata/errors/recovery.each.txtar")
	if err := errors.Join(errPage, errScript); err != nil {
		t.Fatal(err)
	}
	commands := regexp.MustCompile(`(?m)^    (cairn .*)$`).FindAllStringSubmatch(string(page), -1)
	if len(commands) == 0 {
		t.Fatal("the page has no commands")
	}
	for _, command := range commands {
		if !regexp.MustCompile(`(?m)` + regexp.QuoteMeta(command[1]) + `($| \|\|)`).Match(script) {
			t.Errorf("the script never runs %q", command[1])
		}
	}
}
