package report

import (
	"path"
	"regexp"
	"testing"
	"text/template"
)

// An override is only checked at start-up if the rehearsal runs it.
func TestTheRehearsalRunsEveryMessageAndPhrase(t *testing.T) {
	sources, err := builtInSources()
	if err != nil {
		t.Fatal(err)
	}
	// Each template reports to count, which stands in for a tracer.
	definition := regexp.MustCompile(`\{\{define "([^"]+)"[^}]*\}\}`)
	onlyPhrases := regexp.MustCompile(`^\{\{/\*[^}]*\}\}\s*\{\{define`)
	for i, s := range sources {
		sources[i].text = definition.ReplaceAllString(s.text, `$0{{count -1 "$1"}}`)
		if !onlyPhrases.MatchString(s.text) {
			sources[i].text += `{{count -1 "` + path.Base(s.name) + `"}}`
		}
	}
	ran := map[string]bool{}
	traced := func(language string) *Catalog {
		c, err := parseCatalog(language, sources)
		if err != nil {
			t.Fatal(err)
		}
		c.set.Funcs(template.FuncMap{"count": func(_ int, name string) string {
			ran[language+" "+name], ran[". "+name] = true, true
			return ""
		}})
		return c
	}
	r := &Renderer{english: traced("en"), chinese: traced("zh")}
	if err := r.validateTemplates(); err != nil {
		t.Fatal(err)
	}
	for _, s := range sources {
		for _, match := range regexp.MustCompile(`count -1 "([^"]+)"`).FindAllStringSubmatch(s.text, -1) {
			if !ran[path.Dir(s.name)+" "+match[1]] {
				t.Errorf("%s of %s never runs", match[1], s.name)
			}
		}
	}
}
