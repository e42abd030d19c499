package hub

import (
	"strings"
	"testing"
	"time"
)

func TestParseSpan(t *testing.T) {
	moment := time.Date(2026, 10, 27, 12, 0, 0, 5e8, time.UTC)
	for text, want := range map[string]bool{
		"": true, "2026-10-27": true, ">2026-10-27": false, "<=2026-10-27": true, "<2026-10-27": false, "2026-10-01..*": true,
		">=2026-10-27T12:00:00Z": true, ">2026-10-27T12:00:00Z": false, "2026-10-27T19:00:00+08:00..2026-10-27T20:00:00+08:00": true,
	} {
		if s, ok := parseSpan(text); !ok || s.holds(moment) != want {
			t.Errorf("%q: %v, %t", text, s, ok)
		}
	}
	for _, text := range []string{"yesterday", "=>2026-10-27", "2026-10-27.."} {
		if _, ok := parseSpan(text); ok {
			t.Errorf("accepted %q", text)
		}
	}
}

func TestFiresOn(t *testing.T) {
	for text, want := range map[string]bool{
		"on: pull_request":                                       true,
		"on: [push, pull_request]":                               true,
		"on: {schedule: [{cron: x}], pull_request: }":            true,
		"on: {pull_request: {types: [labeled]}}":                 false,
		"on: {pull_request: {branches: ['release/*']}}":          false,
		"on: {pull_request: {paths: ['*.yaml']}}":                false,
		"on: {pull_request: {paths: ['**/*.yaml']}}":             true,
		"on: {pull_request: {paths: ['**', '!configs/a.yaml']}}": false,
	} {
		if d, err := parseDefinition("f", []byte(text)); err != nil || d.firesOn("synchronize", "main", []string{"configs/a.yaml"}) != want {
			t.Errorf("%s: %+v, %v", text, d, err)
		}
	}
}

func FuzzParseSpan(f *testing.F) {
	f.Add(">=2026-10-27T12:00:00Z")
	f.Fuzz(func(t *testing.T, text string) {
		if _, ok := parseSpan(text); ok && !strings.ContainsAny(text, "-*") && text != "" {
			t.Errorf("accepted %q", text)
		}
	})
}

func FuzzParseDefinition(f *testing.F) {
	f.Add("on: {workflow_dispatch: {inputs: {a: {type: boolean}}}, pull_request: {paths: ['**']}}", "a")
	f.Fuzz(func(t *testing.T, text, input string) {
		d, _ := parseDefinition("f", []byte(text))
		d.firesOn("opened", "main", []string{input})
		if inputs, err := d.dispatchInputs(object{input: "true"}); err == nil && inputs[input] != "true" {
			t.Errorf("accepted %q and lost it: %v", input, inputs)
		}
	})
}

func FuzzParseMutation(f *testing.F) {
	f.Add(`mutation($id: ID!) { a: convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { id } } }`)
	f.Fuzz(func(t *testing.T, query string) {
		if m, err := parseMutation(query, object{"id": "n"}); err == nil && (m.alias == "" || !strings.Contains(query, m.name)) {
			t.Errorf("accepted %q as %+v", query, m)
		}
	})
}
