package vm

import (
	"net/http"

	"github.com/dop251/goja"

	"github.com/sprocketdb/sprocket/internal/wire"
)

// MaxArguments is the most arguments that a stored procedure can be given.
const MaxArguments = 65535

var functionGlobals = []string{"Error", "ErrorCodes", "console", "getContext"}

// callFunction runs a UDF on rows until the results fill a frame. Each row has a
// VM of its own, so that no result depends on how rows are batched.
func callFunction(p *program, rows [][]byte) *wire.Done {
	done := &wire.Done{Rows: make([]wire.Outcome, 0, len(rows))}
	for size := 0; len(done.Rows) < len(rows) && size < wire.MaxBatchBytes; {
		outcome := callOnce(p, rows[len(done.Rows)])
		done.Rows = append(done.Rows, outcome)
		size += len(outcome.Body) + len(outcome.Exception) + len(outcome.Stack)
	}
	return done
}

func callOnce(p *program, row []byte) wire.Outcome {
	var r *realm
	r = newRealm(p, functionGlobals, func(name string) goja.Value {
		if name == "console" {
			return r.console(nil)
		}
		return r.named(name, func(goja.FunctionCall) goja.Value {
			panic(r.misuse("A user defined function has no context: it can only compute."))
		})
	})
	var result []byte
	outcome := r.attempt(func() {
		args := r.decodeArguments(row)
		if result = r.encode(call(r.entry(p), args...)); len(result) > wire.MaxResponseSize {
			panic(r.newError(http.StatusRequestEntityTooLarge, "The function's result is larger than %d bytes.", wire.MaxResponseSize))
		}
	})
	if !outcome.Failed {
		outcome.Body = result
	}
	return outcome
}

// decodeArguments reads a list of arguments as Function.prototype.apply does.
func (r *realm) decodeArguments(text []byte) (args []goja.Value) {
	if len(text) > 0 && len(text) <= maxSharedText && text[0] == '[' { // the usual case needs no array
		d := decoder{realm: r, text: string(text), at: 1, shared: true}
		for d.peek() != ']' {
			args = append(args, d.value())
		}
		return args
	}
	object, ok := r.decode(text).(*goja.Object)
	if !ok {
		return nil
	}
	count := max(lengthOf(object), 0)
	if count > MaxArguments {
		panic(r.misuse("A script takes at most %d arguments. Pass a long list as one array.", MaxArguments))
	}
	args = make([]goja.Value, count)
	for i := range args {
		args[i] = itemOf(object, int64(i))
	}
	return args
}
