package registry

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// session is an authorised connection to one repository.
type session struct {
	name   name.Repository
	login  *login
	http   *http.Client
	puller *remote.Puller
}

func (s *scan) session(repo repository) (*session, error) {
	return s.sessions.get(repo, func() (*session, error) {
		at := s.locate(repo)
		var options []name.Option
		if s.mirror != nil && s.mirror.Scheme == "http" {
			options = append(options, name.Insecure)
		}
		host, err := name.NewRegistry(at.host, options...)
		if err != nil {
			return nil, err
		}
		sess := &session{name: host.Repo(at.path), login: s.login(host)}
		scopes := []string{sess.name.Scope(transport.PullScope)}
		authorised, err := sess.login.authorise(func(auth authn.Authenticator) (http.RoundTripper, error) {
			return transport.NewWithContext(s.ctx, host, auth, &retryTransport{client: s.Client}, scopes)
		})
		if err != nil {
			return nil, sess.explain(err)
		}
		sess.http = &http.Client{Transport: authorised}
		// Given an authorised transport, the library adds no retries of its own.
		sess.puller, err = remote.NewPuller(remote.WithTransport(authorised), remote.WithJobs(maxInFlight))
		return sess, err
	})
}

func status(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

// explain turns a failed request into one line that names the cause and the remedy.
func (sess *session) explain(err error) error {
	if failure, ok := errors.AsType[*deliveryError](err); ok {
		return failure
	}
	host := sess.name.RegistryStr()
	switch code := status(err); code {
	case http.StatusUnauthorized, http.StatusForbidden:
		remedy := "run docker login " + host
		if sess.login.rejected.Load() {
			remedy = "run docker login " + host + " again: the stored login was rejected"
		} else if sess.login.problem != nil {
			remedy = "repair Docker's credential store: " + oneLine(sess.login.problem.Error())
		}
		return fmt.Errorf("%s refused access (%d); if the repository exists and is private, %s", host, code, remedy)
	default:
		return errors.New(oneLine(err.Error()))
	}
}

// oneLine makes a server's words fit for a terminal or a log.
func oneLine(text string) string {
	const longest = 300
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", longest, strings.Join(words, " "))
}
