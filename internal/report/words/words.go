// Package words holds what the page and the command line say, in English and
// Chinese. All that it returns is plain text.
package words

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/report/numbers"
	"github.com/nightbump/nightbump/templates"
)

// Language is a BCP 47 tag.
type Language string

// The languages.
const (
	English Language = "en"
	Chinese Language = "zh"
)

//go:embed en.yaml zh.yaml
var files embed.FS

// catalogs hold each text by "group.name": the names that the templates give, and over them the YAML files.
var catalogs = sync.OnceValue(func() map[Language]map[string]string {
	all := map[Language]map[string]string{}
	for _, language := range []Language{English, Chinese} {
		var groups map[string]map[string]string
		data, err := files.ReadFile(string(language) + ".yaml")
		if err == nil {
			err = yaml.Unmarshal(data, &groups)
		}
		if err == nil {
			all[language], err = sharedNames(language)
		}
		if err != nil {
			panic(err) // the files are part of the program
		}
		for group, texts := range groups {
			for name, text := range texts {
				all[language][group+"."+name] = text
			}
		}
	}
	return all
})

// Say returns a text with $1, $2 and so on filled in. Where $1 is 1 and the
// key has a twin that ends in "-one", that is said instead.
func (l Language) Say(key string, args ...any) string {
	if len(args) > 0 && args[0] == 1 && l.has(key+"-one") {
		key += "-one"
	}
	return l.fill(key, func(name string) string {
		if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(args) {
			return fmt.Sprint(args[n-1])
		}
		return ""
	})
}

// Name returns the word for one of a group's constants, such as ("verdict", "improved").
func (l Language) Name(group string, constant any) string {
	return l.Say(group + "." + fmt.Sprint(constant))
}

func (l Language) has(key string) bool { return catalogs()[l][key] != "" }

// fill expands a key's text. An unknown key, such as a newer agent's constant, gives its bare name.
func (l Language) fill(key string, value func(name string) string) string {
	text, known := catalogs()[l][key]
	if !known {
		_, name, _ := strings.Cut(key, ".")
		return name
	}
	return os.Expand(text, value)
}

// Span writes a duration in its largest useful unit.
func (l Language) Span(d time.Duration) string {
	const day = 24 * time.Hour
	d = max(d, 0)
	switch {
	case d < time.Minute:
		return l.Say("time.seconds", int(d/time.Second))
	case d < time.Hour:
		return l.Say("time.minutes", int(d/time.Minute))
	case d < 2*day:
		return l.Say("time.hours", int(d/time.Hour))
	default:
		return l.Say("time.days", int(d/day))
	}
}

// When writes a time as its distance from now.
func (l Language) When(t, now time.Time) string {
	if t.After(now) {
		return l.Say("time.in", l.Span(t.Sub(now)))
	}
	return l.Say("time.ago", l.Span(now.Sub(t)))
}

// Number writes a quantity with about three digits that matter: 1,204, 38.5, 0.42.
func Number(value float64) string {
	decimals := 2
	switch size := max(value, -value); {
	case size >= 100:
		decimals = 0
	case size >= 10:
		decimals = 1
	}
	return strings.Replace(numbers.Decimal(value, decimals), "-", "−", 1)
}

// Hours is Number, but never writes a cost above zero as 0.
func Hours(value float64) string {
	if text := Number(value); text != "0" || value <= 0 {
		return text
	}
	return "<0.01"
}

// Change writes a percentage with its sign: +6.2%, −17.0%, 0.0%.
func Change(percent float64) string {
	text := strconv.FormatFloat(max(percent, -percent), 'f', 1, 64) + "%"
	switch {
	case text == "0.0%":
		return text
	case percent < 0:
		return "−" + text
	default:
		return "+" + text
	}
}

// sharedName matches a template that is plain text, and names a constant of a group
// that comments and the page both show.
var sharedName = regexp.MustCompile(
	`\{\{define "((?:class|metric|section|stage|verdict)\.[\w-]+)"\}\}([^{}]+)\{\{end\}\}`)

// sharedNames returns such names from the built-in templates, so that each is translated once.
func sharedNames(language Language) (map[string]string, error) {
	names := map[string]string{}
	paths, err := fs.Glob(templates.FS(), string(language)+"/*.tmpl")
	for _, path := range paths {
		text, err := fs.ReadFile(templates.FS(), path)
		if err != nil {
			return nil, err
		}
		for _, match := range sharedName.FindAllStringSubmatch(string(text), -1) {
			names[match[1]] = match[2]
		}
	}
	return names, err
}
