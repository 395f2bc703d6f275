package runtime

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/value"
	"github.com/sprocketdb/sprocket/internal/wire"
)

// ErrorText wraps a sentence in the JSON that applications and scripts parse.
func ErrorText(sentence string) []byte {
	return append(value.AppendString([]byte(`{"Errors":[`), sentence), `]}`...)
}

func scriptError(status int, sentence string) *fault.Error {
	return &fault.Error{Status: status, Message: string(ErrorText(sentence)), Detailed: true}
}

// thrown returns the client's error for an exception, or nil.
func thrown(o *wire.Outcome) error {
	if !o.Failed {
		return nil
	}
	during, substatus := "executing function", o.Number
	if o.Compiling {
		during, substatus = "compiling Javascript", fault.SubScriptCompile
	}
	failure := scriptError(http.StatusBadRequest, fmt.Sprintf("Encountered exception while %s. Exception = %s\r\nStack trace: %s%s",
		during, o.Exception, o.Exception, o.Stack)).Sub(substatus)
	failure.Cause = &Exception{o.Exception, strings.TrimPrefix(o.Stack, "\n"), o.Number}
	return failure
}

// Exception is the cause of the error for a script that has thrown, or does not compile.
type Exception struct {
	Text, Stack string
	Number      int
}

func (e *Exception) Error() string { return e.Text }

var framePosition = regexp.MustCompile(`(?m):(\d+):(\d+)\)?$`)

// Position returns where in the script it happened, or zeros.
func (e *Exception) Position() (line, column int) {
	if found := framePosition.FindStringSubmatch(e.Stack); found != nil {
		_, _ = fmt.Sscan(found[1]+" "+found[2], &line, &column) // they are digits
	}
	return line, column
}

// refusedMemory matches the ways in which Go dies when the operating system refuses
// it memory. Not every allocation inside its runtime is checked, hence the fault.
var refusedMemory = regexp.MustCompile(`^SIGSEGV|out of memory|cannot allocate|pthread_create failed`)

// crashDoubt is how soon a crash must come to be put down to a presumption. It leaves room for a busy machine.
const crashDoubt = 20 * wire.PresumeFor

// exitWait is how long a worker that has closed its pipe gets to finish exiting.
const exitWait = time.Second

// autopsy ends the session's worker, which broke off a task, and works out why.
// It gives the script a strike if that is to blame.
func (s *Session) autopsy(script *catalog.Script, cause error) error {
	if s.failure == nil {
		s.worker.spent = true
		if !errors.Is(cause, wire.ErrMalformed) && time.Now().Before(s.deadline) {
			select {
			case <-s.worker.exited:
			case <-time.After(exitWait):
			}
		}
		s.worker.stop()
		s.blame, s.failure = s.verdict(cause)
	}
	if s.blame != "" {
		s.pool.conduct.strike(script, s.blame)
	}
	return s.failure
}

func (s *Session) verdict(cause error) (blame string, failure error) {
	config := s.pool.config
	code, stderr := s.worker.cmd.ProcessState.ExitCode(), s.worker.stderr.String()
	crashed := code == wire.ExitCrash && !strings.HasPrefix(stderr, "SIGQUIT") // SIGQUIT from outside ends Go with 2 too
	switch {
	case s.ctx.Err() != nil:
		return "", s.ctx.Err()
	case code == wire.ExitPresumed || crashed && s.forecast.presuming && config.Timeout-time.Until(s.deadline) < crashDoubt:
		return "", ErrPresumed
	case code == wire.ExitMemory || crashed && refusedMemory.MatchString(stderr):
		s.pool.Counts.OutOfMemory.Add(1)
		return "memory limit", scriptError(http.StatusBadRequest,
			fmt.Sprintf("The script was stopped because it exceeded its memory limit of %d MiB.", config.Memory>>20))
	case crashed && strings.Contains(stderr, "stack overflow"):
		s.pool.Counts.Crashed.Add(1)
		return "stack overflow", scriptError(http.StatusBadRequest,
			"The script was stopped because it ran out of stack space, on data or source text that nests too deeply.")
	case crashed:
		firstLine, _, _ := strings.Cut(stderr, "\n")
		return "crash: " + firstLine, scriptError(http.StatusBadRequest, "The script crashed its worker: "+firstLine)
	case code == wire.ExitTime || !time.Now().Before(s.deadline):
		if s.pool.Counts.OutOfTime.Add(1); s.inStorage <= config.Timeout/2 {
			blame = "time limit"
		}
		return blame, scriptError(http.StatusRequestTimeout,
			fmt.Sprintf("The requested operation exceeded maximum alloted time. The limit for a script is %s.", config.Timeout)) // misspelt as on the service
	}
	return "", &fault.Error{
		Status: http.StatusServiceUnavailable, Message: "The script's worker was ended from outside. Nothing was written.", Cause: cause,
	}
}
