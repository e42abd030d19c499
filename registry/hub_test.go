package registry_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/registry"
)

func fortnightOfNightlies() world {
	w := world{vllm: {on(1, "v0.1.0"), on(2, "v0.2.0")}}
	for i := range 14 {
		w[vllm] = append(w[vllm], on(10+i, nightly(13-i)))
	}
	return w
}

func TestDockerHub(t *testing.T) {
	buried := fortnightOfNightlies()
	for i := range 1100 {
		buried[vllm] = append(buried[vllm], on(25, "hand-build-"+time.Duration(i).String()))
	}
	for name, c := range map[string]struct {
		internet *registrytest.Internet
		pulls    int64
	}{
		"push times save all pulls but the winner's": {&registrytest.Internet{World: fortnightOfNightlies()}, 2},
		"tags beyond the API's anonymous cap":        {&registrytest.Internet{World: buried}, 2},
		"an old nightly pushed again does not win": {
			&registrytest.Internet{World: fortnightOfNightlies(), Pushed: map[string]time.Time{nightly(9): day(29)}}, 4,
		},
		"the API refuses": {&registrytest.Internet{World: fortnightOfNightlies(), APIStatus: http.StatusForbidden}, 2 * 16},
	} {
		t.Run(name, func(t *testing.T) {
			c.internet.Allowance = 100
			client := newClient(t, registry.Options{Transport: c.internet.Start(t)})
			got := resolveAll(t, client, now, pin(t, vllm+":"+nightly(15)), pin(t, vllm+":v0.1.0"))
			wantSuccessor(t, got[0], vllm+":"+nightly(0))
			wantSuccessor(t, got[1], vllm+":v0.2.0")
			if pulls := c.internet.Pulls.Load(); pulls != c.pulls {
				t.Errorf("%d pulls, want %d", pulls, c.pulls)
			}
		})
	}
}

func TestTheAPIIsNotBelievedAboutAnotherDigest(t *testing.T) {
	w := world{vllm: {on(1, "v0.1.0"), on(2, "v0.2.0"), on(3, "v0.3.0", "arm64")}}
	stale := `{"results":[{"name":"v0.3.0","digest":"` + digestA + `","images":[{"architecture":"amd64","os":"linux"}]}]}`
	hosts := http.NewServeMux()
	hosts.Handle("hub.docker.com/", reply(http.StatusOK, stale))
	hosts.Handle("index.docker.io/", w.Registry())
	client := newClient(t, registry.Options{Transport: registrytest.InMemory{Handler: hosts}})
	wantSuccessor(t, resolve(t, client, vllm+":v0.1.0"), vllm+":v0.2.0")
}

func TestASpentAllowanceIsAnErrorWithARemedy(t *testing.T) {
	internet := &registrytest.Internet{World: fortnightOfNightlies(), APIStatus: http.StatusForbidden, Allowance: 20}
	client := newClient(t, registry.Options{Transport: internet.Start(t)})
	wantFailure(t, resolve(t, client, vllm+":"+nightly(15)), "run docker login")
}
