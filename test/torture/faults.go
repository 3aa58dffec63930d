package main

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// fault is one kind. When inject returns, cairn must catch up without further help.
type fault struct {
	name string
	// weight is its share of a campaign. Those that wait out one of cairn's time-outs have 1.
	weight int
	inject func(*world) error
	// mounts says that it needs a file system of its own.
	mounts bool
}

var faults = []fault{
	{name: "kill Extract", weight: 16, inject: func(w *world) error { return w.killAndStart(extract) }},
	{name: "kill Replicat", weight: 24, inject: func(w *world) error { return w.killAndStart(replicat) }},
	{name: "kill manager", weight: 5, inject: (*world).killManager},
	{name: "crash source", weight: 6, inject: func(w *world) error { return w.crash(&w.source) }},
	{name: "crash target", weight: 6, inject: func(w *world) error { return w.crash(&w.target) }},
	{name: "cut source link", weight: 16, inject: func(w *world) error { return w.cutAnywhere(&w.source) }},
	{name: "cut target link", weight: 24, inject: func(w *world) error { return w.cutAnywhere(&w.target) }},
	{name: "cut before COMMIT's reply", weight: 16, inject: (*world).loseCommitReply},
	{name: "cut with COMMIT in flight", weight: 12, inject: (*world).delayCommit},
	{name: "one silent source link", weight: 1, inject: func(w *world) error { return w.silenceOne(&w.source) }},
	{name: "one silent target link", weight: 1, inject: func(w *world) error { return w.silenceOne(&w.target) }},
	{name: "silent network", weight: 1, inject: (*world).silenceAll},
	{name: "paused owner", weight: 1, inject: (*world).pauseOwner},
	{name: "deadlock", weight: 10, inject: (*world).deadlock},
	{name: "full disk under trail", weight: 8, mounts: true, inject: func(w *world) error { return w.fill(trailDisk, extract) }},
	{name: "full disk under discards", weight: 8, mounts: true,
		inject: func(w *world) error { return w.fill(discardDisk, replicat) }},
	{name: "full disk under target", weight: 8, mounts: true, inject: func(w *world) error { return w.fill(targetDisk, replicat) }},
	{name: "restored target", weight: 4, inject: (*world).restoreTarget},
	{name: "cut trail", weight: 10, inject: func(w *world) error { return w.damageTrail(cutFile) }},
	{name: "flipped bit in trail", weight: 10, inject: func(w *world) error { return w.damageTrail(flipBit) }},
}

func (w *world) kill(group string) error {
	if _, err := w.signal(group, syscall.SIGKILL); err != nil {
		return err
	}
	_, err := w.awaitStatus(group, "show as ABORTED", func(s status) bool { return s.Status == "ABORTED" })
	return err
}

// killAndStart sometimes kills again, while the group recovers and works off its backlog.
func (w *world) killAndStart(group string) error {
	for range 1 + w.random.IntN(2) {
		if err := w.kill(group); err != nil {
			return err
		}
		w.linger(200 * time.Millisecond)
		if err := w.do("start", group); err != nil {
			return err
		}
	}
	return nil
}

// killManager kills a manager before, while or after it restarts a killed group. The next one must finish the job.
func (w *world) killManager() error {
	group := []string{extract, replicat}[w.random.IntN(2)]
	w.note("restarting %s", group)
	if err := w.kill(group); err != nil {
		return err
	}
	end, err := w.spawn("manager")
	if err != nil {
		return err
	}
	w.linger(1500 * time.Millisecond)
	end(syscall.SIGKILL)
	if end, err = w.spawn("manager"); err != nil {
		return err
	}
	defer end(syscall.SIGKILL)
	_, err = w.awaitStatus(group, "be restarted", func(s status) bool { return s.Status == "RUNNING" })
	return err
}

func (w *world) crash(s *side) error {
	if err := s.Crash(); err != nil {
		return err
	}
	return s.Start()
}

// pauseOwner wakes the Replicat after its standby has applied more, and then hands the group back to it.
func (w *world) pauseOwner() error {
	endStandby, err := w.spawn("run", replicat)
	if err != nil {
		return err
	}
	defer endStandby(syscall.SIGTERM)
	w.linger(time.Second)
	owner, err := w.signal(replicat, syscall.SIGSTOP)
	if err != nil {
		return err
	}
	err = w.catchUp(func() error { return nil })
	if err = errors.Join(err, syscall.Kill(owner, syscall.SIGCONT)); err == nil {
		time.Sleep(time.Second)
		err = w.check()
	}
	if err != nil {
		return errors.Join(err, syscall.Kill(owner, syscall.SIGKILL))
	}
	endStandby(syscall.SIGTERM)
	_, err = w.awaitStatus(replicat, "go back to its first owner", func(s status) bool { return s.PID == owner })
	return err
}

// deadlock locks the target's tables in some order, until the server picks cairn as a deadlock's victim.
func (w *world) deadlock() error {
	victims := func() int { return strings.Count(w.target.Log(), "cairn "+replicat+": ERROR:  deadlock detected") }
	before := victims()
	return w.await("a deadlock", func() (bool, error) {
		tables := []string{"accounts", "history", "orders", "twins", "slots"}
		first := w.random.IntN(2)
		err := w.exec(w.target.url(), fmt.Sprintf(
			"SET deadlock_timeout = '500ms'; LOCK %s IN SHARE MODE; SELECT pg_sleep(0.1); LOCK %s IN SHARE MODE",
			tables[first], strings.Join(slices.Concat(tables[:first], tables[first+1:]), ", ")))
		if err != nil && !strings.Contains(err.Error(), "40P01") {
			return false, err
		}
		return victims() > before, nil
	})
}

// restoreTarget takes a backup, lets the Replicat get further, and puts the backup in the database's place.
func (w *world) restoreTarget() error {
	backup, server := w.path("backup"), w.target.URL("postgres")
	if err := errors.Join(
		program(w.target.Program("pg_dump"), "-Fc", "-Z0", "--no-sync", "-f", backup, w.target.url()),
		w.exec(server, "CREATE DATABASE restored TABLESPACE small"),
		program(w.target.Program("pg_restore"), "-1", "-d", w.target.URL("restored"), backup),
		w.check(),
	); err != nil {
		return err
	}
	w.target.proxy.befall((*link).cut)
	defer w.target.proxy.befall(nil)
	return w.exec(server, "DROP DATABASE "+databaseName+" WITH (FORCE)", "ALTER DATABASE restored RENAME TO "+databaseName)
}

func program(name string, args ...string) error {
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, strings.Join(strings.Fields(string(out)), " "))
	}
	return nil
}
