package registrytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Internet plays Docker Hub, with its token service, tags API and anonymous pull
// allowance, and any other registry as one that has only a token service.
type Internet struct {
	World     World
	Allowance int64                // of manifest GETs on Docker Hub
	Pushed    map[string]time.Time // by tag; the default is an hour after the build
	APIStatus int                  // if set, the tags API's answer to everything

	Pulls, APICalls atomic.Int64
	registry        *Registry
}

// Start serves on loopback until the test ends. The transport that it returns
// sends the requests for every host there.
func (n *Internet) Start(tb testing.TB) http.RoundTripper {
	n.registry = n.World.Registry()
	server := httptest.NewServer(n)
	tb.Cleanup(server.Close)
	return diverted{server}
}

type diverted struct{ to *httptest.Server }

func (d diverted) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Host = req.URL.Host
	req.URL.Scheme, req.URL.Host = "http", d.to.Listener.Addr().String()
	return d.to.Client().Transport.RoundTrip(req)
}

func (n *Internet) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	realm := "https://" + req.Host + "/token"
	if req.Host == "index.docker.io" {
		realm = "https://auth.docker.io/token"
	}
	match := route.FindStringSubmatch(req.URL.Path)
	switch {
	case req.Host == "hub.docker.com":
		n.api(w, req)
	case req.URL.Path == "/token":
		_ = json.NewEncoder(w).Encode(object{"token": req.URL.Query().Get("scope")})
	case match == nil || req.Header.Get("Authorization") != "Bearer repository:"+match[1]+":pull":
		w.Header().Set("Www-Authenticate", fmt.Sprintf("Bearer realm=%q", realm))
		w.WriteHeader(http.StatusUnauthorized)
	case req.Host == "index.docker.io" && req.Method == http.MethodGet && match[2] == "manifests" && n.Pulls.Add(1) > n.Allowance:
		w.Header().Set("Ratelimit-Remaining", "0;w=21600")
		w.Header().Set("Retry-After", "21600")
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		n.registry.ServeHTTP(w, req)
	}
}

var apiRoute = regexp.MustCompile(`^/v2/namespaces/([^/]+)/repositories/([^/]+)/tags(/.+)?$`)

func (n *Internet) api(w http.ResponseWriter, req *http.Request) {
	n.APICalls.Add(1)
	match := apiRoute.FindStringSubmatch(req.URL.Path)
	if match == nil || n.APIStatus != 0 {
		w.WriteHeader(cmp.Or(n.APIStatus, http.StatusNotFound))
		return
	}
	repo := match[1] + "/" + match[2]
	images := slices.Clone(n.World[repo])
	if name, single := strings.CutPrefix(match[3], "/"); single {
		if i := slices.IndexFunc(images, func(image Image) bool { return image.Tag == name }); i >= 0 {
			_ = json.NewEncoder(w).Encode(n.describe(repo, images[i]))
		} else {
			http.NotFound(w, req)
		}
		return
	}
	query := req.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("page_size"))
	size = min(cmp.Or(size, 10), 100)
	start := max(page-1, 0) * size
	if start >= 1000 {
		http.Error(w, "pagination offset too large for anonymous requests; sign in to page further", http.StatusForbidden)
		return
	}
	if query.Get("ordering") == "last_updated" {
		slices.SortStableFunc(images, func(a, b Image) int { return n.pushed(b).Compare(n.pushed(a)) })
	}
	var results []object
	for _, image := range images[min(start, len(images)):min(start+size, len(images))] {
		results = append(results, n.describe(repo, image))
	}
	_ = json.NewEncoder(w).Encode(object{"count": len(images), "results": results})
}

func (n *Internet) pushed(image Image) time.Time {
	return cmp.Or(n.Pushed[image.Tag], image.Created.Add(time.Hour))
}

func (n *Internet) describe(repo string, image Image) object {
	platforms := []object{{"architecture": "unknown", "os": "unknown"}}
	for _, arch := range image.archs() {
		platforms = append(platforms, object{"architecture": arch, "os": "linux"})
	}
	return object{"name": image.Tag, "digest": n.registry.Digest(repo, image.Tag), "tag_last_pushed": n.pushed(image), "images": platforms}
}
