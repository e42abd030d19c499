package launch

import (
	"regexp"
	"slices"
	"strings"
)

// maxRuns bounds the docker run commands that are read in one file.
const maxRuns = 200

var (
	dockerRun = regexp.MustCompile(`(\b(docker|podman|nerdctl)|\$[({]?(DOCKER|CONTAINER)\w*[)}]?"?)[ \t]+(container[ \t]+)?run\b`)
	// assignment fits a line of shell, of a Makefile or of a Dockerfile that sets a variable.
	assignment   = regexp.MustCompile(`^\x{FEFF}?\s*(?:(?i:export|readonly|local|override|arg)\s+)?(\w+)\s*[?:]*=`)
	expandedName = regexp.MustCompile(`\$[({]?(\w+)`)
	dockerSwitch = regexp.MustCompile(`^(-[ditPq]+|--(rm|detach|interactive|tty|privileged|init|read-only|quiet|` +
		`publish-all|no-healthcheck|oom-kill-disable|replace))$`)
)

// variablesFrom returns the variable that a line assigns, and those made from it further down.
func variablesFrom(src source, line span) (names []string) {
	for start := line.start; start < len(src); start = src.nextLine(start) {
		text := src.text(span{start, src.nextLine(start)})
		match := assignment.FindStringSubmatch(text)
		if match != nil && !dockerRun.MatchString(text) && (start == line.start || expandsAny(text, names)) {
			names = append(names, match[1])
		}
		if names == nil {
			return nil
		}
	}
	return names
}

func expandsAny(text string, names []string) bool {
	return slices.ContainsFunc(expandedName.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return slices.Contains(names, match[1])
	})
}

// readDockerRuns returns the settings of the docker run commands whose image is written on a line.
func readDockerRuns(src source, line int) (sites []site, err error) {
	at := src.line(line)
	variables := variablesFrom(src, at)
	for _, found := range dockerRun.FindAllIndex(src, maxRuns) {
		before, _ := src.indent(found[0])
		if isOnlyText(before) {
			continue
		}
		words := shellWords(src, found[0], true)
		isImage := func(w argvWord) bool {
			looksLikeOne := strings.ContainsAny(w.text, ":/") || strings.Contains(strings.ToUpper(w.text), "IMAGE")
			return expandsAny(w.text, variables) || looksLikeOne && at.holds(w.start)
		}
		run, err := readDockerRun(words, isImage)
		if err != nil {
			return nil, err
		}
		sites = append(sites, run...)
	}
	return sites, nil
}

// isOnlyText reports whether what follows the start of a line is a comment or a message.
func isOnlyText(before string) bool {
	before = strings.TrimLeft(before, blanks+"@")
	return strings.HasPrefix(before, "#") || strings.HasPrefix(before, "echo ")
}

// readDockerRun reads Docker's own options up to the image, and the engine's after it.
func readDockerRun(words []argvWord, isImage func(argvWord) bool) (sites []site, err error) {
	var entrypoint []argvWord
	for i := 1 + slices.IndexFunc(words, func(w argvWord) bool { return w.text == "run" }); i < len(words); i++ {
		option, value, joined := strings.Cut(words[i].text, "=")
		switch {
		case !strings.HasPrefix(option, "-") && isImage(words[i]):
			flags, err := readArgv(slices.Concat(entrypoint, words[i+1:]), true)
			return append(sites, flags...), err
		case !strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "$"):
			return nil, nil // another image
		case joined && option == "--entrypoint":
			entrypoint = []argvWord{unwritten(value)}
		case joined || dockerSwitch.MatchString(option) || strings.HasPrefix(option, "$") || i == len(words)-1:
		case option == "--entrypoint":
			i++
			entrypoint = words[i : i+1]
		case option == "-e" || option == "--env":
			i++
			for _, s := range words[i].setting(Variable, 0) {
				s.form = dockerVariable{s.form}
				if variableName.MatchString(s.name) {
					sites = append(sites, s)
				}
			}
		default:
			i++
		}
	}
	return nil, nil
}

// dockerVariable is the word after -e. Taking it away would leave the -e behind.
type dockerVariable struct{ form }

func (dockerVariable) remove() *patch { return nil }

func (v dockerVariable) copyAs(name string) *patch {
	copied := v.form.copyAs(name)
	if copied == nil {
		return nil
	}
	return &patch{copied.span, " -e" + copied.text}
}
