package cosmos

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/runs"
	"github.com/sprocketdb/sprocket/internal/scripthost"
	"github.com/sprocketdb/sprocket/internal/value"
	"github.com/sprocketdb/sprocket/runtime"
	"github.com/sprocketdb/sprocket/sprocs"
)

// run executes a procedure for someone who is working on it, and says all that happened.
func (r *request) run() error {
	target, err := r.target()
	if err != nil {
		return err
	}
	asked, err := runs.Parse(r.body)
	if err != nil {
		return err
	}
	target.Journal = &engine.Journal{DryRun: asked.DryRun}
	call := sprocs.Call{
		Target: target, Procedure: asked.ID, PartitionKey: r.partitionKey(), Arguments: asked.Arguments, Logging: true, Trace: &scripthost.Trace{},
	}
	if asked.Body != "" {
		call.Draft = catalog.Draft(catalog.Procedures, value.NewObject(value.Member{Name: "body", Value: value.NewString(asked.Body)}))
	}
	start := time.Now()
	reply, err := r.door.Procedures.Execute(r.Context(), call)
	refusal := fault.As(err)
	if r.note(reply.Receipt); err != nil && (refusal == nil || !reply.Started || refusal.RetryAfter > 0) {
		return err
	}
	report := runs.Report{
		Status: http.StatusOK, Committed: err == nil && !asked.DryRun, Log: append([]string{}, reply.Log...), Warnings: append([]string{}, reply.Warnings...),
		Charge: r.charge.Units(), Milliseconds: milliseconds(time.Since(start)),
		Operations: []runs.Operation{}, OperationsLeftOut: call.Trace.LeftOut, Changes: []runs.Change{},
	}
	for _, s := range call.Trace.Steps {
		report.Operations = append(report.Operations,
			runs.Operation{Operation: s.Operation, Target: s.Target, Status: s.Status, Charge: s.Charge.Units(), Milliseconds: milliseconds(s.Took)})
	}
	if err != nil {
		report.Status, report.Error = refusal.Status, failureOf(refusal)
		return r.replyJSON(report)
	}
	for _, c := range target.Journal.Changes {
		report.Changes = append(report.Changes, runs.Change{Container: c.Container, ID: c.ID, Before: c.Before, After: c.After})
	}
	report.Result, report.ChangesLeftOut = reply.Body, target.Journal.LeftOut
	return r.replyJSON(report)
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e3 }

func failureOf(refusal *fault.Error) *runs.Failure {
	if e, thrown := errors.AsType[*runtime.Exception](refusal); thrown {
		line, column := e.Position()
		return &runs.Failure{Message: e.Text, Number: e.Number, Stack: e.Stack, Line: line, Column: column}
	}
	sentences, _ := value.Parse([]byte(refusal.Message)) // only a script's own failure is JSON
	return &runs.Failure{Message: cmp.Or(sentences.Get("Errors").Index(0).Str(), refusal.Message)}
}

func (r *request) replyJSON(body any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return err
	}
	return r.reply(http.StatusOK, text.Bytes())
}

func (r *request) readBlocked() error {
	type script struct {
		Kind string `json:"kind"`
		ID   string `json:"id"`
	}
	var blocked []script
	err := r.visitContainer(func(c *engine.Collection) error {
		blocked = []script{}
		for _, s := range c.Scripts() {
			if r.door.Items.Pool.Blocked(s) {
				blocked = append(blocked, script{s.Kind.Segment(), s.ID})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.replyJSON(map[string]any{"Blocked": blocked})
}
