package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const postgresRow = "PostgreSQL procedure"

// transferInSQL is the transfer of workloads.go. It runs under PostgreSQL's default isolation,
// and takes its locks in the order of the ids, so that it never deadlocks.
const transferInSQL = `
CREATE INDEX ON accounts USING gin (doc);
CREATE PROCEDURE transfer(source int, target int, amount int) LANGUAGE plpgsql AS $$
DECLARE low jsonb; high jsonb; gain int := CASE WHEN source < target THEN -amount ELSE amount END;
BEGIN
  SELECT doc INTO STRICT low FROM accounts WHERE id = least(source, target) FOR UPDATE;
  SELECT doc INTO STRICT high FROM accounts WHERE id = greatest(source, target) FOR UPDATE;
  UPDATE accounts SET doc = jsonb_set(low, '{balance}', to_jsonb((low->>'balance')::int + gain)) WHERE id = least(source, target);
  UPDATE accounts SET doc = jsonb_set(high, '{balance}', to_jsonb((high->>'balance')::int - gain)) WHERE id = greatest(source, target);
END $$;
VACUUM ANALYZE accounts;
`

// cluster is a PostgreSQL server in a folder of its own.
type cluster struct {
	programs, folder, port string
	err                    error
}

const nobody = 65534

// run runs one of PostgreSQL's programs, which refuse to run as root. It does nothing after a failure.
func (c *cluster) run(input, program string, args ...string) string {
	if c.err != nil {
		return ""
	}
	line := append([]string{filepath.Join(c.programs, program)}, args...)
	if os.Geteuid() == 0 {
		line = append([]string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}, line...)
	}
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Stdin = c.folder, strings.NewReader(input)
	cmd.Env = []string{"PGHOST=127.0.0.1", "PGPORT=" + c.port, "PGUSER=bench", "PGDATABASE=postgres", "PGDATA=" + filepath.Join(c.folder, "data")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.err = fmt.Errorf("%s: %w: %.500s", program, err, out)
	}
	return string(out)
}

func (c *cluster) sql(text string) string {
	return strings.TrimSpace(c.run(text, "psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set", "ON_ERROR_STOP=1"))
}

// postgres measures the same transfer on Debian's PostgreSQL, if that is installed.
func (r *run) postgres() error {
	if !r.chosen.MatchString(postgresRow) {
		return nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pgbench") // the pattern is valid
	if len(found) == 0 {
		single(postgresRow, "not installed")
		return nil
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c := &cluster{programs: filepath.Dir(found[len(found)-1]), port: strconv.Itoa(free.Addr().(*net.TCPAddr).Port), err: free.Close()}
	if c.folder, err = os.MkdirTemp("", "sprocket-bench-postgres"); err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, func() {
		c.err = nil
		c.run("", "pg_ctl", "stop", "--mode=immediate")
		_ = os.RemoveAll(c.folder) // it lies among the temporary files
	})
	if os.Geteuid() == 0 {
		c.err = cmp.Or(c.err, os.Chown(c.folder, nobody, nobody))
	}
	c.run("", "initdb", "--username=bench", "--auth=trust", "--no-locale", "--encoding=UTF8")
	c.run("", "pg_ctl", "start", "--wait", "--log=log", "--options=-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=256MB")
	var setup strings.Builder
	setup.WriteString("CREATE TABLE accounts (id int PRIMARY KEY, doc jsonb NOT NULL);\nCOPY accounts FROM STDIN;\n")
	for n := range documents {
		fmt.Fprintf(&setup, "%d\t%s\n", n, document(n, 0))
	}
	c.sql(setup.String() + "\\.\n" + transferInSQL)
	r.row(postgresRow, c.transfers, "")
	return c.err
}

func (c *cluster) transfers(length time.Duration) (result, error) {
	script := fmt.Sprintf("\\set a random(0, %d)\n\\set b :a - :a %% %[2]d + (:a + random(1, %[2]d - 1)) %% %[2]d\nCALL transfer(:a, :b, 1);\n", documents-1, perPartition)
	report := c.run(script, "pgbench", "--no-vacuum", "--protocol=prepared", "--file=-",
		fmt.Sprint("--client=", connections), fmt.Sprint("--time=", max(int(length.Seconds()), 1)))
	got := c.sql(fmt.Sprintf("SELECT sum((doc->>'balance')::int), max((doc->>'balance')::int) > %d FROM accounts", opening))
	found := regexp.MustCompile(`tps = ([\d.]+)`).FindStringSubmatch(report)
	if c.err != nil || found == nil || got != fmt.Sprint(opening*documents, "|t") {
		return result{}, cmp.Or(c.err, fmt.Errorf("after the transfers PostgreSQL holds %s, and pgbench said: %s", got, report))
	}
	rate, err := strconv.ParseFloat(found[1], 64)
	return result{rate: rate}, err
}
