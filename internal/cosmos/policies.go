package cosmos

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/sprocketdb/sprocket/internal/access"
	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/fault"
	"github.com/sprocketdb/sprocket/internal/policy"
)

func (r *request) policyCaller() policy.Caller {
	return policy.Caller{Database: r.link.Segments[1], ByRID: r.link.ByRID, Activity: r.activity}
}

// replyPolicy answers with what show returns, unless a change has failed.
func (r *request) replyPolicy(err error, show func(*policy.Work) ([]byte, error)) error {
	if err == nil && r.action == remove {
		return r.reply(http.StatusNoContent)
	}
	var shown []byte
	if err == nil {
		err = r.door.Tables.View(r.Context(), r.policyCaller(), func(w *policy.Work) (err error) {
			shown, err = show(w)
			return err
		})
	}
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, shown)
}

func (r *request) readFailures() error {
	return r.replyPolicy(nil, func(w *policy.Work) ([]byte, error) {
		failures, err := w.Failures()
		list, _ := json.Marshal(append([]policy.Failure{}, failures...)) // they were read from JSON
		return []byte(`{"IngestionFailures":` + string(list) + `,"_count":` + strconv.Itoa(len(failures)) + "}"), err
	})
}

func (r *request) retryPolicy() (err error) {
	if r.lastID() != "ingestionretry" {
		return fault.NotFound("policy", r.lastID())
	}
	if r.action == put {
		err = r.door.Tables.Update(r.Context(), r.policyCaller(), func(w *policy.Work) error { return w.SetRetry(r.body) })
	}
	return r.replyPolicy(err, func(w *policy.Work) ([]byte, error) {
		retry, err := w.Retry()
		return retry.JSON, err
	})
}

func (r *request) tablePolicy() error {
	table, err := r.door.Catalog.Read(r.Context(), r.container().Path())
	switch {
	case err != nil:
		return err
	case r.lastID() == "update":
		return r.updatePolicy(table.ID)
	case r.lastID() == policy.Retention:
		return r.retentionPolicy(table.ID)
	}
	return fault.NotFound("policy", r.lastID())
}

func (r *request) updatePolicy(table string) (err error) {
	var policies []catalog.UpdatePolicy
	if r.action == put { // its query reads other containers, which a token for this one must not reach
		if err = r.authorize(access.Management); err == nil {
			policies, err = policy.ParseUpdate(r.body)
		}
	}
	if r.action != get && err == nil {
		err = r.door.Tables.Update(r.Context(), r.policyCaller(), func(w *policy.Work) error { return w.SetUpdate(table, nil, policies) })
	}
	return r.replyPolicy(err, func(w *policy.Work) ([]byte, error) {
		policies, err := w.UpdatePolicies(table)
		return policy.ShowUpdate(policies), err
	})
}

func (r *request) retentionPolicy(table string) (err error) {
	var given policy.Properties
	if r.action == put {
		given, err = policy.ParseRetention(r.body)
	}
	if r.action != get && err == nil {
		err = r.door.Tables.SetRetention(r.Context(), r.policyCaller(), given, false, table)
	}
	return r.replyPolicy(err, func(w *policy.Work) ([]byte, error) { return w.ShowPolicy(table, policy.Retention) })
}
