package sprocket

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	goruntime "runtime"
	"strings"
	"time"

	"github.com/sprocketdb/sprocket/storage"
)

// EmulatorKey is the key that Microsoft publishes for its Cosmos DB emulator.
// Everyone knows it.
const EmulatorKey = "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw=="

const (
	minScriptMemory = 16 << 20
	maxScriptMemory = 1 << 40
	maxScriptTime   = 24 * time.Hour
	maxWorkers      = 1024
)

// Config says how a server runs. A field left at its zero value takes the one that
// Defaults returns.
type Config struct {
	// Addr is the host and port to listen on. Port 0 picks a free one.
	Addr string
	// DataDir is the folder for the data. It is made if need be.
	DataDir string
	// InMemory keeps the data in memory until the server stops, and ignores DataDir.
	InMemory bool
	// Store, if set, holds the data instead of either. The server closes it.
	Store storage.Store

	// Key is the account's master key, in base64. With EmulatorKey the server
	// listens on loopback only and answers only requests for a local host name.
	Key string
	// AllowDefaultKey lifts those two restrictions.
	AllowDefaultKey bool

	// ScriptTimeout limits one execution of a script.
	ScriptTimeout time.Duration
	// ScriptMemory limits the live memory of one execution, in bytes.
	ScriptMemory int64
	// ScriptWorkers is the most scripts that run at once, each in a process.
	ScriptWorkers int
	// ScriptMaxOperations is how many operations one execution is allowed before
	// further ones return false.
	ScriptMaxOperations int
	// StrictScripts refuses a body that does not parse, an unhandled rejection and
	// an unknown option, which Cosmos DB lets pass.
	StrictScripts bool

	// Now is the clock for _ts and expiry. Signatures and time limits use the real one.
	Now func() time.Time
	// Logger gets warnings and errors.
	Logger *slog.Logger
}

// Defaults returns the settings of a server that is given none.
func Defaults() Config {
	return Config{
		Addr:                "127.0.0.1:8081",
		DataDir:             "./sprocket-data",
		Key:                 EmulatorKey,
		ScriptTimeout:       5 * time.Second,
		ScriptMemory:        128 << 20,
		ScriptWorkers:       min(2*goruntime.GOMAXPROCS(0)+2, maxWorkers),
		ScriptMaxOperations: 10000,
		Now:                 time.Now,
		Logger:              slog.Default(),
	}
}

// complete fills in the defaults and checks the limits.
func (c Config) complete() (Config, error) {
	d := Defaults()
	c.Addr = cmp.Or(c.Addr, d.Addr)
	c.DataDir = cmp.Or(c.DataDir, d.DataDir)
	c.Key = strings.Join(strings.Fields(cmp.Or(c.Key, d.Key)), "") // base64 tools wrap their lines
	c.ScriptTimeout = cmp.Or(c.ScriptTimeout, d.ScriptTimeout)
	c.ScriptMemory = cmp.Or(c.ScriptMemory, d.ScriptMemory)
	c.ScriptWorkers = cmp.Or(c.ScriptWorkers, d.ScriptWorkers)
	c.ScriptMaxOperations = cmp.Or(c.ScriptMaxOperations, d.ScriptMaxOperations)
	c.Logger = cmp.Or(c.Logger, d.Logger)
	if c.Now == nil {
		c.Now = d.Now
	}
	switch {
	case c.ScriptTimeout < time.Millisecond || c.ScriptTimeout > maxScriptTime:
		return c, errors.New("the script timeout must be from 1ms to 24h")
	case c.ScriptMemory < minScriptMemory || c.ScriptMemory > maxScriptMemory:
		return c, errors.New("the script memory must be from 16MiB to 1TiB")
	case c.ScriptWorkers < 1 || c.ScriptWorkers > maxWorkers:
		return c, fmt.Errorf("the number of script workers must be from 1 to %d", maxWorkers)
	case c.ScriptMaxOperations < 1:
		return c, errors.New("the most operations for a script must be at least 1")
	}
	return c, nil
}

// localOnly reports whether the server must be kept from other machines.
func (c Config) localOnly() bool { return c.Key == EmulatorKey && !c.AllowDefaultKey }

// retryFor is how long a transaction is retried: long enough for several attempts of the slowest script.
func (c Config) retryFor() time.Duration { return max(30*time.Second, 6*c.ScriptTimeout) }
