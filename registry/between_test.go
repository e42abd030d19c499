package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/registry"
)

func tagsBetween(t *testing.T, client *registry.Client, from, to, arch string) ([]string, error) {
	t.Helper()
	builds, err := client.Between(t.Context(), pin(t, from).Pin, pin(t, to).Pin, arch)
	var tags []string
	for _, b := range builds {
		if b.Ref.Digest() == "" || b.Built.IsZero() {
			t.Errorf("%+v lacks its digest or date", b)
		}
		tags = append(tags, b.Ref.Tag())
	}
	return tags, err
}

func TestBetween(t *testing.T) {
	dated := func(flavour string, n int) string { return fmt.Sprintf("nightly-dev-%s202609%02d-%08x", flavour, n, n) }
	client := mirrorOf(t, world{
		vllm: {
			on(1, "v0.9.0"), on(4, "v0.10.0"), on(3, "v0.11.0"), on(5, "v0.11.0-cu129"), on(6, "v0.12.0rc1"), on(12, "v0.12.0"),
			on(10, nightly(9)), on(11, nightly(2)), on(13, nightly(7), "amd64"), on(14, nightly(1)), on(15, nightly(5)), on(16, nightly(3)),
			on(17, "cu129-"+nightly(4)), on(18, nightly(6)), on(18, "nightly"),
		},
		sglang: {
			on(1, dated("cu13-", 1)), on(2, dated("cu13-", 2)), on(2, dated("", 2)), on(3, dated("cu12-", 3)),
			on(4, dated("", 4)), on(5, dated("cu13-", 5)), on(6, dated("cu13-", 6)),
		},
	}.Registry())
	for name, c := range map[string]struct {
		repo, from, to, arch string
		want                 []string
	}{
		"hashes go by build time":   {vllm, nightly(2), nightly(3), "", []string{nightly(7), nightly(1), nightly(5)}},
		"only the runner's arch":    {vllm, nightly(2), nightly(3), "arm64", []string{nightly(1), nightly(5)}},
		"no other flavour":          {vllm, nightly(5), nightly(6), "", []string{nightly(3)}},
		"neighbours":                {vllm, nightly(5), nightly(3), "", nil},
		"the wrong way round":       {vllm, nightly(3), nightly(2), "", nil},
		"a pruned pin is oldest":    {vllm, nightly(15), nightly(7), "", []string{nightly(9), nightly(2)}},
		"a pruned candidate":        {vllm, nightly(15), nightly(14), "", nil},
		"releases go by version":    {vllm, "v0.9.0", "v0.12.0", "", []string{"v0.10.0", "v0.11.0"}},
		"from a release to nightly": {vllm, "v0.12.0", nightly(5), "", []string{nightly(7), nightly(1)}},
		"a custom pin":              {vllm, "kimi-k3", nightly(5), "", nil},
		"one of each day's twins":   {sglang, dated("cu13-", 1), dated("cu13-", 5), "", []string{dated("cu13-", 2), dated("", 4)}},
	} {
		got, err := tagsBetween(t, client, c.repo+":"+c.from, c.repo+":"+c.to, c.arch)
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestBetweenKeepsThePinsSpelling(t *testing.T) {
	const path = "nvidia/tensorrt-llm/release"
	published := world{path: {on(1, "1.3.0rc8"), on(2, "1.3.0rc9"), on(3, "1.3.0rc24")}}.Registry()
	got, err := mirrorOf(t, published).Between(t.Context(), pin(t, "nvcr.io#"+path+":1.3.0rc8").Pin, pin(t, "nvcr.io/"+path+":1.3.0rc24").Pin, "amd64")
	want := "nvcr.io#" + path + ":1.3.0rc9@" + published.Digest(path, "1.3.0rc9")
	if err != nil || len(got) != 1 || got[0].Ref.String() != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func TestBetweenNeverAnswersInPart(t *testing.T) {
	for name, c := range map[string]struct {
		route   string
		handler http.Handler
		want    string
	}{
		"a listing without the candidate": {"tags/list", reply(http.StatusOK, `{"tags":["`+nightly(13)+`"]}`), "incomplete"},
		"a listing without the pin":       {"tags/list", reply(http.StatusOK, `{"tags":["`+nightly(0)+`"]}`), "incomplete"},
		"one unreadable build":            {"manifests/" + nightly(5), reply(http.StatusForbidden, ""), "refused access"},
	} {
		routes := http.NewServeMux()
		routes.Handle("/", fortnightOfNightlies().Registry())
		routes.Handle("/v2/"+vllm+"/"+c.route, c.handler)
		got, err := tagsBetween(t, mirrorOf(t, routes), vllm+":"+nightly(13), vllm+":"+nightly(0), "amd64")
		if got != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want only an error with %q", name, got, err, c.want)
		}
	}
}

func TestBetweenPullsOnlyWhatItMustDate(t *testing.T) {
	w := fortnightOfNightlies()
	for i := 1; i < 10; i++ {
		w[sglang] = append(w[sglang], on(i, fmt.Sprintf("v0.%d.0", i)))
	}
	for _, c := range []struct {
		from, to      string
		builds, pulls int
	}{
		{vllm + ":" + nightly(4), vllm + ":" + nightly(0), 3, 2 * 5},
		{sglang + ":v0.1.0", sglang + ":v0.9.0", 7, 0},
	} {
		internet := &registrytest.Internet{World: w, Allowance: 100}
		got, err := tagsBetween(t, newClient(t, registry.Options{Transport: internet.Start(t)}), c.from, c.to, "amd64")
		if pulls := int(internet.Pulls.Load()); err != nil || len(got) != c.builds || pulls != c.pulls {
			t.Errorf("%s: %d builds for %d pulls, %v; want %d for %d", c.from, len(got), pulls, err, c.builds, c.pulls)
		}
	}
}
