// Package pgtest runs a real PostgreSQL on loopback, for tests and the benchmark.
package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// Password is the one in every URL, and the server insists on it.
const Password = "open-sesame"

const nobody = 65534

// ErrMissing means that PostgreSQL is not installed.
var ErrMissing = errors.New("PostgreSQL's initdb is neither on the PATH nor where Debian puts it")

// Cluster is a server in a folder of its own.
type Cluster struct {
	Addr             string
	programs, folder string
	schemas          atomic.Int64
	reservation      []net.Conn
}

// New makes a cluster and starts it.
func New() (_ *Cluster, err error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if path, err := exec.LookPath("initdb"); err == nil && len(found) == 0 {
		found = []string{path}
	}
	if len(found) == 0 {
		return nil, ErrMissing
	}
	c := &Cluster{programs: filepath.Dir(found[len(found)-1])}
	if c.folder, err = os.MkdirTemp("", "sprocket-postgres"); os.Geteuid() == 0 && err == nil {
		err = os.Chown(c.folder, nobody, nobody)
	}
	if err == nil {
		err = c.reservePort()
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(c.folder, "password"), []byte(Password), 0o644)
	}
	if err == nil {
		_, err = c.Run("", "initdb", "--username=owner", "--auth=password", "--pwfile=password", "--no-locale", "--encoding=UTF8", "--no-sync")
	}
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// reservePort picks a free port, and keeps a connection to it open. The system then gives it to
// nobody who asks for any port, even while the server is down, and the server can still listen on it.
func (c *Cluster) reservePort() error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer free.Close()
	c.Addr = free.Addr().String()
	for _, open := range []func() (net.Conn, error){func() (net.Conn, error) { return net.Dial("tcp", c.Addr) }, free.Accept} {
		end, err := open()
		if err != nil {
			return err
		}
		c.reservation = append(c.reservation, end)
	}
	return nil
}

// ForTest returns a cluster that ends with the test. Without PostgreSQL the test is skipped, or under CI fails.
func ForTest(t testing.TB) *Cluster {
	t.Helper()
	c, err := New()
	if errors.Is(err, ErrMissing) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Run runs one of PostgreSQL's programs, which refuse to run as root.
func (c *Cluster) Run(input, program string, args ...string) (string, error) {
	line := append([]string{filepath.Join(c.programs, program)}, args...)
	if os.Geteuid() == 0 {
		line = append([]string{"setpriv", "--reuid=" + strconv.Itoa(nobody), "--regid=" + strconv.Itoa(nobody), "--clear-groups"}, line...)
	}
	host, port, _ := net.SplitHostPort(c.Addr) // it came from a listener
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Stdin = c.folder, strings.NewReader(input)
	cmd.Env = []string{"PGHOST=" + host, "PGPORT=" + port, "PGUSER=owner", "PGPASSWORD=" + Password, "PGDATABASE=postgres", "PGDATA=" + filepath.Join(c.folder, "data")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %.500s", program, err, out)
	}
	return string(out), err
}

// SQL runs statements, and returns their rows as text.
func (c *Cluster) SQL(text string) (string, error) {
	out, err := c.Run(text, "psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set", "ON_ERROR_STOP=1")
	return strings.TrimSpace(out), err
}

// Start starts the server, and waits until it is ready.
func (c *Cluster) Start() error {
	_, err := c.Run("", "pg_ctl", "start", "--wait", "--log=log",
		"--options=-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=256MB -c max_connections=300")
	return err
}

// Crash stops the server at once, so that its next start recovers from the log.
func (c *Cluster) Crash() error {
	_, err := c.Run("", "pg_ctl", "stop", "--mode=immediate")
	return err
}

// Close stops the server and deletes its data.
func (c *Cluster) Close() {
	_ = c.Crash() // it may not be running
	_ = os.RemoveAll(c.folder)
	for _, end := range c.reservation {
		_ = end.Close()
	}
}

// NewStore returns the URL of a store that does not exist yet.
func (c *Cluster) NewStore() string {
	return fmt.Sprintf("postgres://owner:%s@%s/postgres?sslmode=disable&schema=store%d", Password, c.Addr, c.schemas.Add(1))
}
