package words

import (
	"io/fs"
	"regexp"

	"github.com/nightbump/nightbump/templates"
)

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
