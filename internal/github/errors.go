package github

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/files/input"
)

// BadReplyError is an answer that cannot be GitHub's true one, such as a page
// with status 200 or a proxy's 404. It proves nothing, so the call is worth
// another try. A write that meets it may have happened.
type BadReplyError struct {
	status int // set where the whole answer is another server's
	reason string
}

func (e *BadReplyError) Error() string { return "an unusable answer from GitHub: " + e.reason }

func badReply(format string, args ...any) error {
	return &BadReplyError{reason: fmt.Sprintf(format, args...)}
}

// Status returns the HTTP status with which GitHub refused a call, or 0. A 404
// or 410 that is not in GitHub's own words is a BadReplyError, and has none.
func Status(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	if refusal, ok := errors.AsType[*graphError](err); ok {
		return graphStatuses[refusal.Type]
	}
	return 0
}

// Refusal names the request that GitHub refused, and the status. Two errors of one cause have the same.
func Refusal(err error) string {
	name := strconv.Itoa(Status(err))
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	if !ok || refusal.Response == nil || refusal.Response.Request == nil {
		return name
	}
	return name + " " + refusal.Response.Request.Method + " " + refusal.Response.Request.URL.Path
}

// IsGone reports whether GitHub itself said "Not Found" or "Gone". In an outage
// it says so of things that exist, so one such answer is no ground to destroy anything.
func IsGone(err error) bool { return errors.Is(err, ErrGone) || isGoneStatus(Status(err)) }

func isGoneStatus(status int) bool { return status == http.StatusNotFound || status == http.StatusGone }

// lacksPermission tells a permission that the credential lacks from any other 403.
func lacksPermission(err error) bool {
	return Status(err) == http.StatusForbidden && strings.Contains(err.Error(), "Resource not accessible")
}

// unlessMissing makes it a success to delete what is not there.
func unlessMissing(err error) error {
	if Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// refusalText returns GitHub's words for a refusal, with its single sign-on header if it sent one.
func refusalText(err error) string {
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	if !ok || refusal.Response == nil {
		return ""
	}
	text := fmt.Sprintf("%d %.300q", refusal.Response.StatusCode, refusal.Message)
	if sso := refusal.Response.Header.Get(ssoHeader); sso != "" {
		text += fmt.Sprintf(" (%s: %.300s)", ssoHeader, sso)
	}
	// In a message, a semicolon starts the remedy.
	return strings.ReplaceAll(text, "; ", ", ")
}

// startUpRefusal is an input error that an outage can cause too.
type startUpRefusal struct{ error }

func (e startUpRefusal) Unwrap() error { return e.error }

func refusedAtStartUp(format string, args ...any) error {
	return startUpRefusal{input.Errorf(format, args...)}
}

// MayPass reports whether an input error of Connect could come from an outage
// or a passing policy, so that an agent with bumps under way should wait.
func MayPass(err error) bool {
	_, may := errors.AsType[startUpRefusal](err)
	return may
}
