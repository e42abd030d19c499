package registry_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/registry"
)

func TestSuccessorRules(t *testing.T) {
	const (
		rocm    = "lmsysorg/sglang-rocm"
		trt     = "nvcr.io/nvidia/tensorrt-llm/release"
		dynamo  = "nvcr.io/nvidia/ai-dynamo/vllm-runtime"
		atomTag = "rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0_atom"
		oldAtom = "rocm7.1.1-ubuntu24.04-pytorch2.9-atom0.1.1"
	)
	everything := world{
		vllm: {
			on(1, "v0.9.0"), on(1, "v0.19.0-cu130"), on(2, "v0.19.1"), on(8, "v0.30.0"), on(9, "v0.30.0-aarch64", "arm64"),
			on(20, "v0.29.1"), on(21, "v0.31.0rc1"), on(31, "v0.32.0"), on(3, "v0.29.0-cu129"), on(4, "v0.29.0-ubuntu2404"),
			on(22, nightly(9)), on(23, nightly(1)), on(24, nightly(5), "amd64"), on(31, nightly(7)), on(25, "nightly"),
			on(19, "cu129-"+nightly(3)),
		},
		sglang: {
			on(1, "v0.5.9-cu129-amd64", "amd64"), on(5, "v0.5.10-cu129"), on(6, "v0.5.10.post1-cu129"),
			on(7, "v0.5.20-cu130"), on(7, "v0.5.20"), on(8, "v0.5.20-rocm720-mi35x"),
			on(20, "nightly-dev-cu13-20260920-aaaaaaaa"), on(20, "nightly-dev-20260920-aaaaaaaa"),
			on(21, "nightly-dev-cu12-20260920-00000000"), on(20, "nightly-dev-cu12-20260920-ffffffff"),
		},
		rocm: {
			on(28, "v0.5.19-rocm720-mi35x-20260902"), on(10, "v0.5.20rc0-rocm720-mi35x-20260910"),
			on(10, "v0.5.20-rocm720-mi35x-20260910"), on(12, "v0.5.20-rocm720-mi35x-20260912-pr1"),
		},
		"rocm/sgl-dev":  {on(11, "v0.5.20-rocm720-mi35x-20260910"), on(15, "v0.5.20-rocm720-mi30x-20260915")},
		"rocm/atom":     {on(1, oldAtom+"-MI350x"), on(5, atomTag+"20260905"), on(9, atomTag+"0.1.3"), on(12, oldAtom+"-MI300x")},
		"rocm/atom-dev": {on(6, "nightly_202609061000"), on(15, "nightly_202609151000"), on(16, "nightly_202613991000")},
		trt:             {on(20, "1.3.0rc9"), on(21, "1.3.0rc9.post1"), on(10, "1.3.0rc24")},
		dynamo:          {on(1, "1.0.0"), on(2, "1.1.0"), on(3, "1.2.0-dev.2"), on(4, "1.3.0-kimi-dev.1"), on(5, "1.4.0-cuda13")},
	}
	client := mirrorOf(t, everything.Registry())
	for _, c := range []struct {
		name, pin, arch string
		channel         registry.Channel
		want            string
	}{
		{"by version, no pre-release, nothing after now", vllm + ":v0.9.0", "", "", vllm + ":v0.30.0"},
		{"never a downgrade", vllm + ":v0.31.0rc1", "", "", ""},
		{"spelling stays, digest goes", "docker.io/" + vllm + ":v0.9.0@" + digestA, "", "", "docker.io/" + vllm + ":v0.30.0"},
		{"bare stands in for cu130", vllm + ":v0.19.0-cu130", "", "", vllm + ":v0.30.0"},
		{"but not for cu129", vllm + ":v0.20.0-cu129", "", "", vllm + ":v0.29.0-cu129"},
		{"ubuntu is a flavour", vllm + ":v0.19.0-cu130-ubuntu2404", "", "", vllm + ":v0.29.0-ubuntu2404"},
		{"arch suffix stays", vllm + ":v0.9.0-aarch64", "arm64", "", vllm + ":v0.30.0-aarch64"},
		{"or goes", sglang + ":v0.5.9-cu129-amd64", "", "", sglang + ":v0.5.10.post1-cu129"},
		{"hashes by build time", vllm + ":" + nightly(9), "", "", vllm + ":" + nightly(5)},
		{"runner's architecture", vllm + ":" + nightly(9), "arm64", "", vllm + ":" + nightly(1)},
		{"newest nightly stays", vllm + ":" + nightly(5), "", "", ""},
		{"no step back for an architecture", vllm + ":" + nightly(5), "arm64", "", ""},
		{"pruned nightly", vllm + ":" + nightly(15), "", "", vllm + ":" + nightly(5)},
		{"release to nightly", vllm + ":v0.29.0-cu129", "", registry.Nightly, vllm + ":cu129-" + nightly(3)},
		{"release older than the nightly", vllm + ":" + nightly(9), "", registry.Release, ""},
		{"own spelling over its twin", sglang + ":v0.5.20-cu130", "", registry.Nightly, sglang + ":nightly-dev-cu13-20260920-aaaaaaaa"},
		{"later build of one date", sglang + ":v0.5.10-cu129", "", registry.Nightly, sglang + ":nightly-dev-cu12-20260920-00000000"},
		{"one date is not newer", sglang + ":nightly-dev-cu12-20260920-ffffffff", "", "", ""},
		{"no nightly is runtime", sglang + ":v0.5.9-cu130-runtime", "", registry.Nightly, ""},
		{"date, then version", rocm + ":v0.5.19-rocm720-mi35x-20260902", "", "", rocm + ":v0.5.20-rocm720-mi35x-20260910"},
		{"new home wins a tie", "rocm/sgl-dev:v0.5.9-rocm720-mi35x-20260301", "", "", rocm + ":v0.5.20-rocm720-mi35x-20260910"},
		{"old home serves its own", "rocm/sgl-dev:v0.5.9-rocm720-mi30x-20260301", "", "", "rocm/sgl-dev:v0.5.20-rocm720-mi30x-20260915"},
		{"and no others", rocm + ":v0.5.9-rocm720-mi30x-20260301", "", "", ""},
		{"nightly to release", rocm + ":v0.5.19-rocm720-mi35x-20260902", "", registry.Release, sglang + ":v0.5.20-rocm720-mi35x"},
		{"release must exceed the nightly's version", rocm + ":v0.5.20-rocm720-mi35x-20260901", "", registry.Release, ""},
		{"ATOM by time, without GPU suffix", "rocm/atom:" + oldAtom + "-MI350x", "", "", "rocm/atom:" + atomTag + "0.1.3"},
		{"ATOM to nightly", "docker.io#rocm/atom:" + atomTag + "0.1.3", "", registry.Nightly, "docker.io#rocm/atom-dev:nightly_202609151000"},
		{"ATOM to release", "rocm/atom-dev:nightly_202609061000", "", registry.Release, "rocm/atom:" + atomTag + "0.1.3"},
		{"rc as numbers", "nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc9", "", "", "nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc24"},
		{"no nightly line", trt + ":1.3.0rc9", "", registry.Nightly, ""},
		{"stable stays stable", dynamo + ":1.0.0", "", "", dynamo + ":1.1.0"},
		{"preview takes previews", dynamo + ":0.5.1-rc0.pre3", "", "", dynamo + ":1.2.0-dev.2"},
		{"floating", vllm + ":nightly", "", registry.Release, ""},
		{"custom", rocm + ":v0.5.19-rocm720-mi35x-20260902-pr1", "", "", ""},
		{"digest alone", vllm + "@" + digestA, "", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			query := pin(t, c.pin)
			query.Arch, query.Channel = c.arch, c.channel
			wantSuccessor(t, resolveAll(t, client, now, query)[0], c.want)
		})
	}
}

func TestBareTagsStandInOnlyOnceTheyAreCUDA13(t *testing.T) {
	april := image{Tag: nightly(1), Created: time.Date(2026, time.April, 30, 0, 0, 0, 0, time.UTC)}
	client := mirrorOf(t, world{vllm: {on(2, "v0.19.1"), april}}.Registry())
	wantSuccessor(t, resolve(t, client, vllm+":v0.18.0-cu130"), "")
	wantSuccessor(t, resolve(t, client, vllm+":cu130-"+nightly(2)), "")
}

func TestResolutionDescribesTheMove(t *testing.T) {
	reg := world{vllm: {on(1, "v0.1.0"), on(11, "v0.2.0"), on(12, "v0.3.0", "arm64")}}.Registry()
	r := resolve(t, mirrorOf(t, reg), vllm+":v0.1.0")
	wantSuccessor(t, r, vllm+":v0.2.0")
	if r.Successor.Digest() != reg.Digest(vllm, "v0.2.0") || !r.PinBuilt.Equal(day(1)) || !r.SuccessorBuilt.Equal(day(11)) ||
		r.Engine != "vLLM" || r.Expired || r.Reason != "the newest release; v0.3.0 has no amd64 image" {
		t.Errorf("got %+v", r)
	}
}

func TestADeletedReleaseNeverStepsBack(t *testing.T) {
	const (
		stack = "rocm7.2.1-ubuntu24.04-pytorch2.9.1-atom"
		rocm  = "v0.5.19-rocm720-mi35x-20260902"
	)
	for _, c := range []struct {
		pin        string
		channel    registry.Channel
		repo, left string
		moves      bool
	}{
		{"rocm/atom:" + stack + "0.1.3", "", "rocm/atom", stack + "0.1.1", false},
		{"rocm/atom:" + stack + "0.1.3", "", "rocm/atom", stack + "0.1.2.post_20260901", false},
		{"rocm/atom:" + stack + "0.1.3", "", "rocm/atom", stack + "0.1.10", true},
		{"rocm/atom:" + stack + "0.1.3", "", "rocm/atom", stack + "20260901", true},
		{sglang + ":v0.5.20-rocm720-mi35x", registry.Nightly, sglang + "-rocm", rocm, false},
		{sglang + ":v0.5.19-rocm720-mi35x", registry.Nightly, sglang + "-rocm", rocm, true},
	} {
		query := pin(t, c.pin)
		query.Channel = c.channel
		r := resolveAll(t, mirrorOf(t, world{c.repo: {on(2, c.left)}}.Registry()), now, query)[0]
		warned := slices.ContainsFunc(r.Warnings, func(w registry.Warning) bool { return w.Kind == registry.MayBeOlder })
		if r.Err != nil || (r.Successor != nil) != c.moves || warned != c.moves || strings.Contains(r.Reason, "is not newer than the pin") == c.moves {
			t.Errorf("%s beside %s: %+v", c.pin, c.left, r)
		}
	}
}

func TestMinimumAge(t *testing.T) {
	client := mirrorOf(t, world{vllm: {on(1, "v0.1.0"), on(27, "v0.2.0"), on(29, "v0.3.0"), on(26, nightly(1)), on(29, nightly(2))}}.Registry())
	for from, to := range map[string]string{"v0.1.0": "v0.2.0", nightly(3): nightly(1)} {
		query := pin(t, vllm+":"+from)
		query.MinAge = 72 * time.Hour
		r := resolveAll(t, client, now, query)[0]
		wantSuccessor(t, r, vllm+":"+to)
		if !strings.Contains(r.Reason, "is under the minimum age") {
			t.Errorf("the reason %q does not name the build held back", r.Reason)
		}
	}
}

func TestBuildTimesThatCannotOrderAreAnError(t *testing.T) {
	epoch := func(tag string) image { return image{Tag: tag, Created: time.Unix(0, 0)} }
	for name, c := range map[string]struct {
		images  []image
		pin     string
		channel registry.Channel
	}{
		"1970":               {[]image{epoch(nightly(1)), epoch(nightly(2))}, nightly(9), ""},
		"one absent":         {[]image{on(5, nightly(1)), {Tag: nightly(2)}}, nightly(1), ""},
		"equal":              {[]image{on(1, nightly(1)), on(5, nightly(2)), on(5, nightly(3), "amd64")}, nightly(1), ""},
		"equal to the pin's": {[]image{on(5, nightly(1)), on(5, nightly(2))}, nightly(1), ""},
		"across lines":       {[]image{on(5, nightly(1)), epoch("v0.2.0")}, nightly(1), registry.Release},
	} {
		t.Run(name, func(t *testing.T) {
			query := pin(t, vllm+":"+c.pin)
			query.Channel = c.channel
			wantFailure(t, resolveAll(t, mirrorOf(t, world{vllm: c.images}.Registry()), now, query)[0], "cannot order")
		})
	}
	t.Run("versions need no time", func(t *testing.T) {
		client := mirrorOf(t, world{vllm: {epoch("v0.1.0"), epoch("v0.2.0")}}.Registry())
		wantSuccessor(t, resolve(t, client, vllm+":v0.1.0"), vllm+":v0.2.0")
	})
}

func TestWarnings(t *testing.T) {
	const rocm = "lmsysorg/sglang-rocm"
	reg := world{
		vllm: {on(20, nightly(1)), on(29, nightly(2)), on(1, "v0.1.0"), on(1, "v0.1.0-cu126"), on(10, "v0.2.0"), on(10, "v0.2.0-cu129"), on(31, "v0.3.0"),
			on(21, "cu128-"+nightly(4))},
		rocm: {on(1, "v0.5.0-rocm700-mi30x-20260901"), on(26, "v0.5.0-rocm724-mi30x-20260926"), on(29, "v0.5.0-rocm720-mi30x-20260929")},
	}.Registry()
	for _, c := range []struct {
		pin     string
		channel registry.Channel
		expired bool
		want    string
	}{
		{vllm + ":" + nightly(2), "", false, ""},
		{vllm + ":" + nightly(1), "", false, "expiring: the publisher will delete the pin around 2026-10-04"},
		{vllm + ":" + nightly(3), "", true, ""},
		{vllm + ":" + nightly(3), registry.Release, true, "may-be-older: the deleted pin cannot be dated, so v0.2.0 may be older than it"},
		{vllm + ":kimi-k3", "", true, ""},
		{vllm + ":v0.1.0-cu126", "", false, "flavour-ended: the cu126 flavour ended with v0.1.0-cu126; choose another by hand: default"},
		{vllm + ":v0.2.0-cu129", "", false, ""},
		{vllm + ":cu129-" + nightly(1), "", true, "flavour-ended: the cu129 flavour has no builds left; choose another by hand: cu128, default"},
		{vllm + ":cu128-" + nightly(1), "", true, "flavour-ended: the cu128 flavour ended with cu128-" + nightly(4) + "; choose another by hand: default"},
		{rocm + ":v0.5.0-rocm700-mi30x-20260901", "", false,
			"flavour-ended: the mi30x+rocm700 flavour ended with v0.5.0-rocm700-mi30x-20260901; choose another by hand: mi30x+rocm720, mi30x+rocm724"},
		{rocm + ":v0.5.0-rocm724-mi30x-20260926", "", false, ""},
		{vllm + ":v0.2.0@" + reg.Digest(vllm, "v0.2.0"), "", false, ""},
		{vllm + ":v0.2.0@" + reg.Digest(vllm, "v0.1.0"), "", false, "digest-moved: the tag now names " + reg.Digest(vllm, "v0.2.0")},
		{vllm + ":v0.2.0@" + digestA, "", false,
			"digest-moved: the tag now names " + reg.Digest(vllm, "v0.2.0") + ", and the pinned digest can no longer be pulled"},
	} {
		query := pin(t, c.pin)
		query.Channel = c.channel
		r := resolveAll(t, mirrorOf(t, reg), now, query)[0]
		var got []string
		for _, w := range r.Warnings {
			got = append(got, fmt.Sprintf("%s: %s", w.Kind, w.Message))
		}
		if r.Err != nil || r.Expired != c.expired || strings.Join(got, "\n") != c.want {
			t.Errorf("%s: expired %v, warnings %q, error %v; want %v, %q", c.pin, r.Expired, got, r.Err, c.expired, c.want)
		}
	}
}

// The builds are made oldest first, so the right answer needs no comparison of tags.
func TestSuccessorIsTheLastUsableBuildAndHasNone(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // seeded on purpose
		var line []image
		for i, minor := 0, 0; i < 12; i++ {
			minor += 1 + random.IntN(9)
			name := fmt.Sprintf("v0.%d.0", minor)
			if seed%2 == 0 {
				name = fmt.Sprintf("nightly-%040x", random.Uint64())
			}
			line = append(line, on(i+1, name, [][]string{nil, {"amd64"}, {"arm64"}}[random.IntN(3)]...))
		}
		from, at, want := random.IntN(len(line)), day(1+random.IntN(14)), ""
		for _, later := range line[from+1:] {
			if !later.Created.After(at) && (later.Arch == nil || slices.Contains(later.Arch, "amd64")) {
				want = vllm + ":" + later.Tag
			}
		}
		reg := world{vllm: line}.Registry()
		reg.PageSize = random.IntN(6)
		client := mirrorOf(t, reg)
		wantSuccessor(t, resolveAll(t, client, at, pin(t, vllm+":"+line[from].Tag))[0], want)
		if want != "" {
			wantSuccessor(t, resolveAll(t, client, at, pin(t, want))[0], "")
		}
	}
}

func TestUserLines(t *testing.T) {
	const acme = "ghcr.io/acme/engine"
	reg := world{
		acme:                 {on(1, "1.9-cuda12"), on(2, "1.10-cuda12"), on(3, "1.11-cuda13")},
		"quay.io/acme/daily": {on(4, "2026-09-04-cuda12"), on(5, "2026-09-05-cuda13")},
		vllm:                 {on(1, "v0.1.0"), on(2, "v0.2.0rc1")},
	}.Registry()
	client := mirrorOf(t, reg,
		registry.Line{Repository: acme, Tag: `(?P<version>[\d.]+)-(?P<flavour>cuda\d+)`, Engine: "Acme"},
		registry.Line{Repository: "quay.io/acme/daily", Product: acme, Channel: registry.Nightly, Tag: `(?P<date>[\d-]{10})-(?P<flavour>cuda\d+)`},
		registry.Line{Repository: vllm, Tag: `v(?P<version>.+)`, Prereleases: "always"},
	)
	wantSuccessor(t, resolve(t, client, acme+":1.9-cuda12"), acme+":1.10-cuda12")
	wantSuccessor(t, resolve(t, client, vllm+":v0.1.0"), vllm+":v0.2.0rc1")
	query := pin(t, "ghcr.io#acme/engine:1.9-cuda12")
	query.Channel = registry.Nightly
	wantSuccessor(t, resolveAll(t, client, now, query)[0], "quay.io#acme/daily:2026-09-04-cuda12")
}

func TestBadLinesNameTheKey(t *testing.T) {
	for want, line := range map[string]registry.Line{
		"repository:":          {Repository: "a/b:v1", Tag: "x"},
		"tag: must":            {Repository: "a/b"},
		"tag: error parsing":   {Repository: "a/b", Tag: "a)|(b"},
		`unknown group "flavo`: {Repository: "a/b", Tag: "(?P<flavor>x)"},
		"channel:":             {Repository: "a/b", Tag: "x", Channel: registry.Same},
		"order: version needs": {Repository: "a/b", Tag: "x", Order: "version"},
		"order: must":          {Repository: "a/b", Tag: "x", Order: "name"},
		"prereleases:":         {Repository: "a/b", Tag: "x", Prereleases: "yes"},
		"default-since: must":  {Repository: "a/b", Tag: "x", DefaultFlavour: "cu130", DefaultSince: "May"},
	} {
		if err := line.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", line, err, want)
		}
	}
	mixed := registry.Line{Repository: "a/b", Product: vllm, Tag: "x"}
	if _, err := registry.NewClient(registry.Options{Lines: []registry.Line{mixed}}); err == nil {
		t.Error("rows of one line with different orders were accepted")
	}
}
