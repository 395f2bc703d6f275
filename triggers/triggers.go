// Package triggers selects the triggers that a write names, and runs them around
// it in its transaction: the pre-trigger with all its callbacks, the write, and
// then the post-trigger. Both share one worker.
//
// The package's signatures use Sprocket's internal types, so only Sprocket can call it.
package triggers

import (
	"strings"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/scripthost"
	"github.com/sprocketdb/sprocket/internal/value"
)

// Names are the triggers that a request asks for. Either may be empty.
type Names struct{ Pre, Post string }

// Bind returns the hooks for one write, after reserving a worker for them.
func Bind(host *scripthost.Host, names Names, operation engine.Operation) (_ engine.Hooks, err error) {
	h := hooks{host: host}
	if h.pre, err = choose(host.Collection.Container, names.Pre, "Pre", operation); err != nil {
		return nil, err
	}
	if h.post, err = choose(host.Collection.Container, names.Post, "Post", operation); err != nil {
		return nil, err
	}
	for _, script := range []*catalog.Script{h.pre, h.post} {
		if script != nil && err == nil {
			err = host.Session.Reserve(script)
		}
	}
	return h, err
}

func choose(container *catalog.Container, name, triggerType string, operation engine.Operation) (*catalog.Script, error) {
	script := container.Script(catalog.Triggers, name, false)
	switch {
	case name == "":
		return nil, nil
	case script == nil && strings.Contains(name, ","):
		return nil, fault.BadRequest("A write may name one %s-trigger, and this one names several: %s.",
			strings.ToLower(triggerType), fault.Quote(name))
	case script == nil:
		return nil, fault.BadRequest("The container has no trigger %s.", fault.Quote(name))
	case script.TriggerType != triggerType:
		return nil, fault.BadRequest("Trigger '%s' was defined with the type '%s', and cannot run as '%s'.",
			name, script.TriggerType, triggerType)
	case script.TriggerOperation != "All" && script.TriggerOperation != string(operation):
		return nil, fault.BadRequest("Trigger '%s' was defined with operation type '%s', and therefore is invalid for '%s'.",
			name, script.TriggerOperation, operation)
	}
	return script, nil
}

type hooks struct {
	host      *scripthost.Host
	pre, post *catalog.Script
}

func (h hooks) Before(w *engine.Write, request value.Value) (value.Value, error) {
	if h.pre == nil {
		return request, nil
	}
	body, changed, err := h.host.Run(h.pre, string(w.Operation), request.JSON(), nil)
	if err != nil || !changed || w.Operation == engine.Delete {
		return request, err
	}
	if len(body) == 0 {
		return request, fault.BadRequest("The pre-trigger '%s' set the request's body to undefined.", h.pre.ID)
	}
	return engine.ParseBody(body)
}

func (h hooks) After(w *engine.Write, request value.Value, result *engine.Result) error {
	if h.post == nil {
		return nil
	}
	body, changed, err := h.host.Run(h.post, string(w.Operation), request.JSON(), result.Reply)
	if changed && w.Operation != engine.Delete {
		result.Reply = body
	}
	return err
}
