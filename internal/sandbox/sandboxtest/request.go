package sandboxtest

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is a kind of request: all that differ only in numbers, commits, tags or pages.
type Request struct {
	Service string // github, storage, registry, dashboard or scheduler
	Method  string
	Route   string // such as /pulls/N or /pulls?head&state=all
}

func (r Request) String() string { return r.Service + " " + r.Method + " " + r.Route }

// routeRewrites turn a path into its route, in order.
var routeRewrites = []struct {
	part *regexp.Regexp
	with string
}{
	{regexp.MustCompile(`^/repos/[^/]+/[^/]+/tarball/.*|^/tarballs/.*`), "/tarball"},
	{regexp.MustCompile(`^(/repos/[^/]+/[^/]+|/repositories/\d+)$`), "/repository"},
	{regexp.MustCompile(`^(/repos/[^/]+/[^/]+|/repositories/\d+)/`), "/"},
	{regexp.MustCompile(`^/v2/.+/(tags|manifests|blobs)/`), "/v2/NAME/$1/"},
	{regexp.MustCompile(`/manifests/[^:]+$`), "/manifests/TAG"},
	{regexp.MustCompile(`sha256:[0-9a-f]+`), "DIGEST"},
	{regexp.MustCompile(`/heads/.+/.*`), "/heads/BRANCH"},
	{regexp.MustCompile(`^/compare/.*`), "/compare/RANGE"},
	{regexp.MustCompile(`/(labels|users|collaborators)/[^/]+`), "/$1/NAME"},
	{regexp.MustCompile(`/[0-9a-f]{40}\b`), "/SHA"},
	{regexp.MustCompile(`/\d+(/|$)`), "/N$1"},
}

// pagingParameters tell no request from another: they page or sign it.
var pagingParameters = []string{"page", "per_page", "n", "last", "se", "sig"}

func requestOf(service string, r *http.Request) Request {
	route := r.URL.Path
	for _, rewrite := range routeRewrites {
		route = rewrite.part.ReplaceAllString(route, rewrite.with)
	}
	query := r.URL.Query()
	var parameters []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if name == "state" {
			parameters = append(parameters, "state="+query.Get(name))
		} else if !slices.Contains(pagingParameters, name) {
			parameters = append(parameters, name)
		}
	}
	if parameters != nil {
		route += "?" + strings.Join(parameters, "&")
	}
	return Request{Service: service, Method: r.Method, Route: route}
}
