package forgeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/retry"
	"github.com/snug-k8s/snug/internal/secret"
)

// A refusal is a forge's answer with an error status.
type refusal struct {
	status  int
	message string
	accepts string // the permissions that GitHub says would do
	invalid bool   // it is about the request's content, whatever the status
}

// rejected is a refusal that the forge does not put into an error status.
func rejected(why string) refusal { return refusal{message: why, invalid: true} }

func (r refusal) Error() string {
	if r.status == 0 {
		return r.message
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.status, failure.Quote(r.message)))
}

func (r refusal) kind() error {
	if r.invalid {
		return ErrRejected
	}
	switch r.status {
	case http.StatusForbidden:
		return ErrForbidden
	case http.StatusNotFound, http.StatusGone:
		return ErrNotFound
	case http.StatusUnprocessableEntity, http.StatusConflict:
		return ErrRejected
	}
	return nil
}

// An explained error says what to do. It wraps only its kind and scope, as the cause may hold the token.
type explained struct {
	text  string
	kind  error
	scope failure.Scope
}

func (e explained) Error() string { return e.text }

func (e explained) Unwrap() error {
	if e.kind == nil {
		return failure.Mark(e.scope, errors.New(e.text))
	}
	return failure.Mark(e.scope, e.kind)
}

// endRun is for a failure that every later request would meet.
func endRun(format string, args ...any) explained {
	return explained{text: fmt.Sprintf(format, args...), scope: failure.Run}
}

// explain says what failed, where, and what to do, without the token. A nil error stays nil.
func (c *connection) explain(doing string, err error) error {
	e, done := errors.AsType[explained](err)
	if done {
		return e
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	hide := secret.New(c.token).Hide
	if limit, ok := errors.AsType[retry.LimitError](err); ok {
		e = endRun("%v", limit)
	} else if r, ok := errors.AsType[refusal](err); ok {
		r.message = hide(r.message) // before it is cut short
		e = c.explainRefusal(r)
	} else {
		e = endRun("%v: check --forge and --forge-url, and that the API can be reached from here", err)
	}
	e.text = fmt.Sprintf("%s (%s at %s): %s", c.kind.Say(doing), c.repository(), c.host, hide(e.text))
	return e
}

// explainRefusal chooses the remedy by the answer's words if they are known, and else by its status.
func (c *connection) explainRefusal(r refusal) explained {
	if r.status == http.StatusUnauthorized {
		return endRun("the token was refused (%v): set SNUG_TOKEN or %s to a valid one", r, c.kind.TokenVariable)
	}
	e := explained{text: r.Error(), kind: r.kind(), scope: failure.Refused}
	remedy, scope := failure.Known(r.message)
	switch {
	case scope != 0:
		e.text += ": " + remedy
		e.scope = scope
	case r.status == http.StatusForbidden && r.accepts != "":
		// Name only what this request needs, as a workflow spells it: a review must not be told to get contents: write.
		permission := strings.NewReplacer("_", "-", "=", ": ", ";", " or", ",", " and ").Replace(r.accepts)
		e.text += ": give the token or App the permission " + permission
	case r.status == http.StatusForbidden:
		e.text += ": " + c.permission
	case r.status == http.StatusNotFound:
		// GitHub also answers so in place of 403, to keep a private repository secret.
		e.text += ": check the repository's address, --forge and --forge-url, and that the token may see and write to the repository"
	case e.kind == nil:
		e.text += ": run again, and snug goes on from where it stopped"
		e.scope = failure.One
	}
	return e
}

// status returns the HTTP status of a refusal, or 0 for any other error.
func status(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.status
}
