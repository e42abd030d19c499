package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/inferencex/dashboard"
	"github.com/nightbump/nightbump/internal/target/inferencex/scheduler"
)

// checkRegistries does what a discovery does, and so fills the cache for the first one.
func (e *checkup) checkRegistries(ctx context.Context) []Finding {
	if len(e.pins) == 0 {
		return needs("layout")
	}
	const fix = "check the network and registry.mirror; for a private image or a rate limit, run docker login as the agent's user"
	client, err := plan.NewClient(e.settings)
	if err != nil {
		return only(failure(err, "correct the registry settings"))
	}
	made, err := plan.Make(ctx, plan.Request{Repo: e.repo, Client: client, Config: e.settings})
	if err != nil {
		return only(failure(err, fix))
	}
	// An entry that is wrong in itself is the layout check's to report.
	made.Pins = slices.DeleteFunc(made.Pins, func(pinned plan.Pin) bool {
		source, _ := e.repo.Pin(pinned.Key)
		return source.Problem != ""
	})
	var problems []Finding
	for _, cause := range made.Failures() {
		problems = append(problems, found(Failed, "%s", cause).fix(fix))
	}
	return orOK(problems, found(OK, "%s", made.Summary()))
}

func (e *checkup) checkDashboard(ctx context.Context) []Finding {
	published, err := dashboard.New(string(e.settings.Dashboard.URL), e.settings.Dashboard.Models).Models(ctx)
	if err != nil {
		return only(failure(err, "check the network and dashboard.url, which ends in /api/v1"))
	}
	findings := only(found(OK, "models with published results: %d", len(published)))
	if missing := unknownNames(e.pins, published, func(pinned pin.Pin) string { return pinned.ModelPrefix }); missing != nil {
		findings = append(findings, found(Warning, "nothing is published for %s, so those bumps have no baseline to compare with", firstFew(missing)).
			fix("check that dashboard.url publishes this repository's results, or leave those keys out"))
	}
	return findings
}

func (e *checkup) checkScheduler(ctx context.Context) []Finding {
	if e.settings.Scheduler.URL == "" {
		return only(found(Skipped, "scheduler.url is not set, so runs start without a look at the clusters' load"))
	}
	token, err := e.readSecret("scheduler.token-file", e.settings.Scheduler.TokenFile)
	if err != nil {
		return only(failure(err, "put the scheduler's key in that file"))
	}
	status, err := scheduler.New(string(e.settings.Scheduler.URL), token).Status(ctx, time.Now())
	if err != nil {
		return only(failure(err, "check the network, the clock and scheduler.url, or ask who runs the scheduler; no run starts without its status"))
	}
	known := slices.Sorted(maps.Keys(status.Clusters))
	findings := only(found(OK, "clusters: %d", len(known)))
	if missing := unknownNames(e.pins, known, clusterOf); missing != nil {
		findings = append(findings, found(Warning, "it says nothing of the clusters %s", firstFew(missing)).
			fix("check that scheduler.url is this repository's scheduler, or leave those clusters' keys out"))
	}
	return findings
}

// clusterOf returns "" for a pin whose runner label spans clusters.
func clusterOf(pinned pin.Pin) string {
	if id, named := strings.CutPrefix(pinned.Runner, "cluster:"); named {
		return id
	}
	return ""
}

// unknownNames returns the names that pins have and that are not known, sorted.
func unknownNames(pins []pin.Pin, known []string, nameOf func(pin.Pin) string) (missing []string) {
	for _, pinned := range pins {
		if name := nameOf(pinned); name != "" && !slices.Contains(known, name) {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}
