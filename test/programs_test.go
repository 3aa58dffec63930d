package test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

func (s *script) exec(args []string) error {
	if last := args[len(args)-1]; last != "" && last[0] == '&' && last[len(last)-1] == '&' {
		s.Fatalf("only a plain exec runs in the background")
	}
	err := s.Exec(args[0], args[1:]...)
	s.stdout, s.printed = s.ReadFile("stdout"), false
	return err
}

func (s *script) ggsci(words []string) error {
	return s.exec([]string{"sh", "-c", `printf '%s\n' "$1" | cairn shell`, "ggsci", strings.Join(words, " ")})
}

func (s *script) number(text string) int {
	n, err := strconv.Atoi(text)
	s.Check(err)
	return n
}

func (s *script) exits(args []string) error {
	status := 0
	err := s.exec(args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		s.Check(err)
	}
	return expectStatus(status, s.number(args[0]))
}

func expectStatus(got, want int) error {
	if got != want {
		return fmt.Errorf("exit status %d, want %d", got, want)
	}
	return nil
}

func (s *script) pid(args []string) error {
	running := s.BackgroundCmds()
	if len(running) == 0 {
		s.Fatalf("nothing runs in the background")
	}
	latest := running[len(running)-1]
	s.processes[latest.Process.Pid] = latest
	s.Setenv(args[0], strconv.Itoa(latest.Process.Pid))
	return nil
}

func (s *script) exited(args []string) error {
	cmd := s.processes[s.number(args[1])]
	if cmd == nil || cmd.ProcessState == nil {
		s.Fatalf("exited needs pid and wait before it")
	}
	return expectStatus(cmd.ProcessState.ExitCode(), s.number(args[0]))
}

var signals = map[string]syscall.Signal{
	"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "KILL": syscall.SIGKILL,
	"HUP": syscall.SIGHUP, "STOP": syscall.SIGSTOP, "CONT": syscall.SIGCONT,
}

func (s *script) signal(args []string) error {
	signal, ok := signals[args[0]]
	if !ok {
		s.Fatalf("unknown signal %s", args[0])
	}
	pid, err := strconv.Atoi(args[1])
	if err != nil {
		s.Check(s.exec([]string{"cairn", "info", args[1], "--json"}))
		text, err := jsonField(s.stdout, "pid")
		s.Check(err)
		pid = s.number(text)
	}
	if pid <= 1 {
		return fmt.Errorf("%s has no process", args[1])
	}
	return syscall.Kill(pid, signal)
}

func (s *script) port(args []string) error {
	s.Setenv(args[0], "127.0.0.1:"+strconv.Itoa(pgtest.FreePort()))
	return nil
}

func (s *script) get(args []string) error {
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(args[0])
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	s.print(string(body))
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return err
}
