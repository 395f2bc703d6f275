package sprocket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sprocketdb/sprocket/internal/backup"
	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/storage"
)

// Restore fills the place that config names for the data from a backup. That place must be
// empty, and no server may be running on it. It reads the backup twice, and writes nothing
// unless it is sound.
func Restore(ctx context.Context, config Config, file io.ReadSeeker) (err error) {
	if config, err = config.complete(); err != nil {
		return err
	}
	if config.inFolder() && holdsOtherFiles(config) {
		return fmt.Errorf("cannot restore into %s: it is not empty", config.place())
	}
	if err := backup.Verify(ctx, file); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("a backup is read twice, so it must be a file: %w", err)
	}
	store, err := openStore(ctx, config)
	if err != nil {
		return err
	}
	if err = backup.Restore(ctx, store, file); err != nil {
		err = fmt.Errorf("cannot restore into %s: %w", config.place(), err)
	}
	return errors.Join(err, store.Close())
}

// holdsOtherFiles reports whether the data folder has files and no store. Whether a store is empty shows once it is open.
func holdsOtherFiles(config Config) bool {
	if _, err := os.Stat(filepath.Join(config.storeDir(), "LOCK")); err == nil {
		return false
	}
	entries, _ := os.ReadDir(config.DataDir) // opening reports a fault
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" })
}

// Findings is what Check has learnt about one container.
type Findings struct {
	Database, Container string
	Documents           int64
	// Problems words the first hundred of ProblemCount.
	Problems     []string
	ProblemCount int
}

const maxProblems = 100

// Check compares each container's documents with its indexes, unique keys, expiry lists,
// change feed, usage, attachments and their media, and calls report for it. It repairs nothing.
// Its error says that it could not finish, and not that it found a problem.
func Check(ctx context.Context, config Config, report func(Findings)) (err error) {
	if config, err = config.complete(); err != nil {
		return err
	}
	if files, err := os.ReadDir(config.storeDir()); config.inFolder() && len(files) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return fmt.Errorf("%s holds no data", config.place())
	}
	store, err := openWhole(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(check(ctx, store, config, report), store.Close())
}

func check(ctx context.Context, store storage.Store, config Config, report func(Findings)) error {
	definitions := catalog.New(store, config.Now)
	return engine.New(store, definitions, config.Now).EachContainer(ctx, func(c *engine.Collection) (err error) {
		found := Findings{Database: c.Database, Container: c.ID}
		found.Documents, err = c.Check(func(problem string) {
			if found.ProblemCount++; len(found.Problems) < maxProblems {
				found.Problems = append(found.Problems, problem)
			}
		})
		if err != nil {
			return fmt.Errorf("cannot read %s/%s: %w", c.Database, c.ID, err)
		}
		report(found)
		return nil
	})
}
