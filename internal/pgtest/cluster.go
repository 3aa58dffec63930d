// Package pgtest starts private PostgreSQL clusters for tests and benchmarks.
//
// A cluster listens on loopback only, has wal_level=logical, and works whether
// or not the caller is root. The superuser "postgres" needs no password; every
// other role needs its own. A cluster is stopped and removed when the process
// that made it ends, however it ends, so no TestMain is needed.
//
// Most tests call NewDatabase. One that stops the server or needs settings
// calls NewCluster. Both fail the test when PostgreSQL is missing. Programs
// call Launch.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// Settings are lines of postgresql.conf, by name.
type Settings map[string]string

// Cluster is one PostgreSQL server with its data.
type Cluster struct {
	bin     string
	dir     string
	port    int
	account *syscall.Credential

	// The janitor removes the cluster when its input ends: on Close, or with this process.
	janitor      *exec.Cmd
	janitorInput io.Closer
}

const (
	janitorScript = `read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; cd / && rm -rf "$2"`
	accessRules   = "host all postgres 127.0.0.1/32 trust\n" +
		"host replication postgres 127.0.0.1/32 trust\n" +
		"host all all 127.0.0.1/32 scram-sha-256\n"
	baseSettings = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nwal_level = logical\n"
)

// Launch makes and starts a cluster with PostgreSQL's default settings, but for the given ones.
func Launch(settings Settings) (*Cluster, error) {
	bin, err := Bin()
	if err != nil {
		return nil, err
	}
	return LaunchFrom(bin, settings)
}

// LaunchFrom is Launch with the programs in a folder.
func LaunchFrom(bin string, settings Settings) (_ *Cluster, err error) {
	c := &Cluster{bin: bin}
	if c.account, err = serverAccount(); err != nil {
		return nil, err
	}
	if err := c.makeFolder(); err != nil {
		return nil, fmt.Errorf("make the cluster's folder: %w", err)
	}
	if err := c.initialize(settings); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	// Another process can take a free port before the server binds it.
	for range 5 {
		c.port = FreePort()
		if err = c.Start(); err == nil {
			return c, nil
		}
	}
	return nil, errors.Join(err, c.Close())
}

func (c *Cluster) makeFolder() (err error) {
	parent := ""
	if c.account != nil {
		parent = "/tmp" // root's TMPDIR may be closed to the server's account
	}
	if c.dir, err = os.MkdirTemp(parent, "cairn-pg-"); err != nil {
		return err
	}
	if c.account != nil {
		if err := os.Chown(c.dir, int(c.account.Uid), int(c.account.Gid)); err != nil {
			return err
		}
	}
	c.janitor = c.asServer("/bin/sh", "-c", janitorScript, "janitor", c.bin, c.dir)
	c.janitor.SysProcAttr.Setsid = true // out of reach of a Ctrl-C
	if c.janitorInput, err = c.janitor.StdinPipe(); err != nil {
		return err
	}
	return c.janitor.Start()
}

func (c *Cluster) initialize(settings Settings) error {
	if err := c.run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"); err != nil {
		return err
	}
	conf := baseSettings
	for name, value := range settings {
		conf += fmt.Sprintf("%s = '%s'\n", name, strings.ReplaceAll(value, "'", "''"))
	}
	// Both files exist, so they keep their owner.
	return errors.Join(
		os.WriteFile(filepath.Join(c.DataDir(), "postgresql.auto.conf"), []byte(conf), 0o600),
		os.WriteFile(filepath.Join(c.DataDir(), "pg_hba.conf"), []byte(accessRules), 0o600))
}

// FreePort picks a port below those that the kernel gives to clients, so that
// it is still free when a stopped cluster starts again.
func FreePort() (port int) {
	for range 100 {
		port = 12000 + rand.IntN(20000)
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil && l.Close() == nil {
			break
		}
	}
	return port
}

func (c *Cluster) asServer(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = c.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.account}
	return cmd
}

// run runs one of the server's programs on the cluster's data.
func (c *Cluster) run(program string, args ...string) error {
	out, err := c.asServer(c.Program(program), append([]string{"-D", c.DataDir()}, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s%s", program, err, out, c.Log())
	}
	return nil
}

// Start starts a stopped or crashed cluster on its old port, and waits until it takes connections.
func (c *Cluster) Start() error {
	return c.run("pg_ctl", "-w", "-t", "300", "-l", "log", "-o", "-p "+strconv.Itoa(c.port), "start")
}

// Stop ends all sessions and shuts the server down cleanly.
func (c *Cluster) Stop() error { return c.run("pg_ctl", "-w", "-t", "300", "-m", "fast", "stop") }

// Crash ends the server without a checkpoint, so that Start has to recover.
func (c *Cluster) Crash() error { return c.run("pg_ctl", "-w", "-t", "300", "-m", "immediate", "stop") }

// Restart is Stop and then Start.
func (c *Cluster) Restart() error {
	if err := c.Stop(); err != nil {
		return err
	}
	return c.Start()
}

// Close ends the server and removes its data.
func (c *Cluster) Close() error { return errors.Join(c.janitorInput.Close(), c.janitor.Wait()) }

// Port returns the port on 127.0.0.1.
func (c *Cluster) Port() int { return c.port }

// DataDir returns the folder with the cluster's data and configuration files.
func (c *Cluster) DataDir() string { return filepath.Join(c.dir, "data") }

// Program returns the path of psql, pgbench or another of the cluster's programs.
func (c *Cluster) Program(name string) string { return filepath.Join(c.bin, name) }

// Log returns what the server has logged.
func (c *Cluster) Log() string {
	text, _ := os.ReadFile(filepath.Join(c.dir, "log")) // there is none before the first start
	return string(text)
}

// URL returns the superuser's connection string for a database.
func (c *Cluster) URL(database string) string {
	u := url.URL{
		Scheme: "postgres", User: url.User("postgres"), Host: "127.0.0.1:" + strconv.Itoa(c.port),
		Path: "/" + database, RawQuery: "sslmode=disable",
	}
	return u.String()
}

// CreateDatabase makes an empty database and returns its URL.
func (c *Cluster) CreateDatabase(ctx context.Context, name string) (string, error) {
	_, err := Query(ctx, c.URL("postgres"), "CREATE DATABASE "+pgx.Identifier{name}.Sanitize())
	return c.URL(name), err
}
