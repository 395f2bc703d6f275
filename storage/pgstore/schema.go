package pgstore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// tables holds the account in keys. A row of versions says which commit last wrote a conflict key,
// or deleted it, and is also what commits lock. It is needed only while an older snapshot may
// commit, so it is forgotten after a while. %[1]s is the schema, and %[2]s the order of a primary key.
var tables = []string{
	`CREATE TABLE IF NOT EXISTS %[1]s.keys (key bytea, value bytea NOT NULL, PRIMARY KEY (key%[2]s))`,
	`CREATE TABLE IF NOT EXISTS %[1]s.versions (key bytea, version bigint NOT NULL, written timestamptz NOT NULL, PRIMARY KEY (key%[2]s))`,
	`CREATE TABLE IF NOT EXISTS %[1]s.claims (key bytea, since bigint NOT NULL, expires timestamptz NOT NULL, PRIMARY KEY (key%[2]s))`,
	`CREATE TABLE IF NOT EXISTS %[1]s.lease (name text, holder text NOT NULL, expires timestamptz NOT NULL, PRIMARY KEY (name%[2]s))`,
}

// statements are prepared on every connection, so that none takes a round trip of its own later.
var statements []string

func statement(text string) string {
	statements = append(statements, text)
	return text
}

// A page ends after the row that passes $4 bytes.
const pageFormat = `SELECT key, value FROM (
	SELECT key, value, sum(octet_length(value)) OVER (ORDER BY key %[2]s ROWS UNBOUNDED PRECEDING) - octet_length(value) AS earlier
	FROM (SELECT key, %[1]s AS value FROM keys WHERE key >= $1 AND key < $2 ORDER BY key %[2]s LIMIT $3) AS page
) AS measured WHERE earlier < $4 ORDER BY key %[2]s`

var (
	sqlSnapshot = statement(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	sqlBegin    = statement(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	sqlCommit   = statement(`COMMIT`)
	sqlRollback = statement(`ROLLBACK`)
	sqlProbe    = statement(`SELECT key FROM keys ORDER BY key LIMIT 1`)

	sqlGet      = statement(`SELECT key, CASE WHEN octet_length(value) <= $2 THEN value END FROM keys WHERE key = ANY($1)`)
	sqlVersions = statement(`SELECT key, version FROM versions WHERE key = ANY($1)`)
	// sqlPage is by whether the scan is in reverse, and whether it wants keys only.
	sqlPage = map[[2]bool]string{
		{false, false}: statement(fmt.Sprintf(pageFormat, "value", "ASC")), {false, true}: statement(fmt.Sprintf(pageFormat, "''::bytea", "ASC")),
		{true, false}: statement(fmt.Sprintf(pageFormat, "value", "DESC")), {true, true}: statement(fmt.Sprintf(pageFormat, "''::bytea", "DESC")),
	}

	// A server that stalls in a commit must lose its locks. The database sees to that between two round
	// trips. Within one it does not, so the holder of the lease looks for such sessions, by their name.
	sqlBoundIdle  = statement(`SELECT set_config('idle_in_transaction_session_timeout', $1, true), set_config('application_name', 'sprocket commit ' || $1, true)`)
	sqlEndStalled = statement(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user AND datname = current_database()
		AND wait_event = 'ClientRead' AND query_start < now() - substring(application_name FROM '^sprocket commit ([0-9]{1,9})$')::int * interval '1 ms'`)

	sqlAddLocks = statement(`INSERT INTO versions SELECT key, 0, now() FROM unnest($1::bytea[]) AS wanted (key) ON CONFLICT DO NOTHING`)
	sqlLock     = statement(`SELECT key, version FROM versions WHERE key = ANY($1) ORDER BY key DESC FOR UPDATE`)
	sqlShare    = statement(`SELECT key, version FROM versions WHERE key = ANY($1) ORDER BY key DESC FOR SHARE`)
	sqlStamp    = statement(`UPDATE versions SET version = $2, written = now() WHERE key = ANY($1)`)
	sqlDrop     = statement(`DELETE FROM keys WHERE key >= $1 AND key < $2`)
	sqlDelete   = statement(`DELETE FROM keys WHERE key = ANY($1)`)
	sqlPut      = statement(`INSERT INTO keys SELECT * FROM unnest($1::bytea[], $2::bytea[]) ON CONFLICT (key) DO UPDATE SET value = excluded.value`)

	sqlClaim = statement(`INSERT INTO claims SELECT key, $2, now() + $3::interval FROM unnest($1::bytea[]) AS wanted (key) ON CONFLICT (key)
		DO UPDATE SET since = excluded.since, expires = excluded.expires WHERE claims.since >= excluded.since OR claims.expires < now()`)
	sqlClaims       = statement(`SELECT key, since FROM claims WHERE key = ANY($1) AND expires > now()`)
	sqlUnclaim      = statement(`DELETE FROM claims WHERE key = ANY($1) AND since = $2`)
	sqlForgetClaims = statement(`DELETE FROM claims WHERE expires < now()`)

	sqlLease = statement(`INSERT INTO lease VALUES ('background', $1, now() + $2::interval) ON CONFLICT (name)
		DO UPDATE SET holder = excluded.holder, expires = excluded.expires WHERE lease.holder = excluded.holder OR lease.expires < now()`)
	sqlResign = statement(`DELETE FROM lease WHERE holder = $1`)
	sqlForget = statement(`DELETE FROM versions WHERE key = ANY(ARRAY(SELECT key FROM versions WHERE written < now() - $1::interval LIMIT $2 FOR UPDATE SKIP LOCKED))`)
)

// settings keep every plan on the primary key, however small a table was when the plan was made,
// and commits durable, whatever the database's default.
const settings = `SET search_path = %s; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

func prepare(ctx context.Context, conn *pgx.Conn, schema string) error {
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	_, err := conn.Exec(ctx, fmt.Sprintf(settings, pgx.Identifier{schema}.Sanitize()))
	for i := 0; i < len(statements) && err == nil; i++ {
		_, err = conn.Prepare(ctx, statements[i], statements[i])
	}
	return err
}

// The codes with which one of two programs fails that make the same thing at once.
var madeMeanwhile = []string{"23505", "42P06", "42P07", "42710", "40001", "40P01"}

// makeSchema makes only what is missing, so a role needs no right to create once all is there.
func makeSchema(ctx context.Context, config *pgx.ConnConfig, schema string) error {
	const attempts = 20
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for attempt := 1; ; attempt++ {
		if err = makeMissing(ctx, conn, schema); attempt == attempts || !slices.Contains(madeMeanwhile, codeOf(err)) {
			return err
		}
		time.Sleep(time.Duration(attempt) * 10 * time.Millisecond)
	}
}

func makeMissing(ctx context.Context, conn *pgx.Conn, schema string) error {
	quoted, order := pgx.Identifier{schema}.Sanitize(), ""
	var product string
	var hasSchema, hasTables bool
	err := conn.QueryRow(ctx, `SELECT version(), to_regnamespace($1) IS NOT NULL, to_regclass($2) IS NOT NULL`, quoted, quoted+".lease").
		Scan(&product, &hasSchema, &hasTables)
	if err != nil || hasTables {
		return err
	}
	if strings.Contains(product, "-YB-") { // YugabyteDB would shard by hash, and scans need ranges
		order = " ASC"
	}
	if !hasSchema {
		_, err = conn.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+quoted)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		_, err = conn.Exec(ctx, fmt.Sprintf(tables[i], quoted, order))
	}
	return err
}
