// Package webhook receives GitHub's deliveries. They may be late, repeated or
// lost, so an event only says what is worth reading again.
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// maxBodyBytes is far above any event that is read, and far below GitHub's 25 MB.
	maxBodyBytes = 2 << 20
	// maxReading bounds the memory that senders can take before their signature is known.
	maxReading = 16
	// timeout is when GitHub gives up on a delivery.
	timeout = 10 * time.Second
)

// Event is what a delivery names.
type Event struct {
	Name   string // such as pull_request
	Action string // such as closed
	Repo   string // OWNER/NAME
	RepoID int64
	PR     int
	RunID  int64
}

// Handler calls hint, which must not block, for each delivery signed with
// secret. Without a secret it refuses them all.
func Handler(secret []byte, hint func(Event)) http.Handler {
	reading := make(chan struct{}, maxReading)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signature, signed := signatureOf(r)
		switch {
		case len(secret) == 0:
			http.Error(w, "webhooks are off: github.webhook-secret-file is not set", http.StatusForbidden)
			return
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "a delivery is a POST", http.StatusMethodNotAllowed)
			return
		case !signed:
			http.Error(w, "X-Hub-Signature-256 is missing or malformed; give the webhook a secret", http.StatusUnauthorized)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(timeout)) // not every writer has one
		select {
		case reading <- struct{}{}:
			defer func() { <-reading }()
		case <-time.After(timeout):
			http.Error(w, "too many deliveries at once", http.StatusServiceUnavailable)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			http.Error(w, fmt.Sprintf("the delivery is larger than the limit of %d MiB", maxBodyBytes>>20), http.StatusRequestEntityTooLarge)
			return
		} else if err != nil {
			http.Error(w, "the delivery was cut short or too slow", http.StatusBadRequest)
			return
		}
		mac := hmac.New(sha256.New, secret)
		mac.Write(body)
		if !hmac.Equal(mac.Sum(nil), signature) {
			http.Error(w, "the signature does not match; the webhook's secret must be that of github.webhook-secret-file", http.StatusUnauthorized)
			return
		}
		event, err := parse(r.Header.Get("X-GitHub-Event"), body)
		if err != nil {
			http.Error(w, "the delivery is not a GitHub event", http.StatusBadRequest)
			return
		}
		hint(event)
		w.WriteHeader(http.StatusNoContent)
	})
}

func signatureOf(r *http.Request) (signature []byte, ok bool) {
	text, ok := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	signature, err := hex.DecodeString(text)
	return signature, ok && err == nil && len(signature) == sha256.Size
}

type numbered struct{ Number int }

type payload struct {
	Action     string
	Repository struct {
		ID       int64
		FullName string `json:"full_name"`
	}
	PullRequest numbered `json:"pull_request"`
	Issue       struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	WorkflowRun struct {
		ID           int64
		PullRequests []numbered `json:"pull_requests"`
	} `json:"workflow_run"`
	WorkflowJob struct {
		RunID int64 `json:"run_id"`
	} `json:"workflow_job"`
}

func parse(name string, body []byte) (Event, error) {
	// A form is what GitHub's settings page offers first.
	if encoded, form := strings.CutPrefix(string(body), "payload="); form {
		decoded, err := url.QueryUnescape(encoded)
		if err != nil {
			return Event{}, err
		}
		body = []byte(decoded)
	}
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return Event{}, err
	}
	if name == "" {
		return Event{}, errors.New("no event is named")
	}
	event := Event{
		Name: name, Action: p.Action, Repo: p.Repository.FullName, RepoID: p.Repository.ID,
		PR: p.PullRequest.Number, RunID: cmp.Or(p.WorkflowRun.ID, p.WorkflowJob.RunID),
	}
	if p.Issue.PullRequest != nil {
		event.PR = p.Issue.Number
	} else if len(p.WorkflowRun.PullRequests) > 0 {
		event.PR = p.WorkflowRun.PullRequests[0].Number
	}
	return event, nil
}
