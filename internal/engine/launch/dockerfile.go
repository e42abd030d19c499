package launch

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	instructionStart = regexp.MustCompile(`^\x{FEFF}?[ \t]*([A-Za-z]+)[ \t]+`)
	heredocStart     = regexp.MustCompile(`<<-?["']?([A-Za-z_]\w*)`)
)

// instruction is one instruction of a Dockerfile.
type instruction struct {
	keyword string // in capitals
	lines   span
	rest    excerpt // after the keyword, with its continuations and without comment lines
}

func instructionsOf(src source) (all []instruction) {
	for start := 0; start < len(src); {
		head := instructionStart.FindSubmatch(src[start:src.nextLine(start)])
		if head == nil {
			start = src.nextLine(start)
			continue
		}
		in := instruction{keyword: strings.ToUpper(string(head[1])), rest: excerpt{parent: src, start: start}}
		end := start + len(head[0])
		for continued := true; continued && end < len(src); end = src.nextLine(end) {
			if src.endsLine(end) {
				continue
			}
			text := src.backOverBlanks(src.lineEnd(end))
			in.rest.keep(span{end, text})
			in.rest.keep(span{src.lineEnd(end), src.nextLine(end)})
			continued = src[text-1] == '\\'
		}
		for _, heredoc := range heredocStart.FindAllSubmatch(in.rest.text, -1) {
			for end < len(src) && src.rest(end) != string(heredoc[1]) {
				end = src.nextLine(end)
			}
		}
		in.lines = span{start, end}
		all, start = append(all, in), end
	}
	return all
}

// readDockerfile returns the settings of the stages whose image is written on a
// line, and of the stages that are built on those.
func readDockerfile(src source, line int) (sites []site, err error) {
	at := src.line(line)
	variables := variablesFrom(src, at)
	entrypoints := map[string][]argvWord{} // of the stages that count, by name
	var stages [][]instruction
	for _, in := range instructionsOf(src) {
		if in.keyword == "FROM" {
			stages = append(stages, nil)
		}
		if last := len(stages) - 1; last >= 0 {
			stages[last] = append(stages[last], in)
		}
	}
	for _, stage := range stages {
		from := stage[0]
		words := slices.DeleteFunc(strings.Fields(strings.ToLower(string(from.rest.text))), func(word string) bool {
			return strings.HasPrefix(word, "--") || word == `\`
		})
		if len(words) == 0 {
			continue
		}
		inherited, isChild := entrypoints[words[0]]
		if !isChild && !from.lines.holds(at.start) && !expandsAny(string(from.rest.text), variables) {
			continue
		}
		found, entrypoint, err := readStage(stage, inherited)
		if err != nil {
			return nil, err
		}
		sites = append(sites, found...)
		if len(words) > 1 {
			entrypoints[words[len(words)-1]] = entrypoint
		}
	}
	return sites, nil
}

// readStage also returns the stage's entrypoint, which a later stage inherits.
func readStage(stage []instruction, inherited []argvWord) (sites []site, entrypoint []argvWord, err error) {
	var command []argvWord
	entrypoint = inherited
	for _, in := range stage {
		switch in.keyword {
		case "ENV":
			for _, s := range in.variables() {
				s.group = stage[0].lines
				sites = append(sites, s)
			}
		case "ENTRYPOINT":
			entrypoint = in.words()
		case "CMD":
			command = in.words()
		}
	}
	flags, err := readArgv(slices.Concat(entrypoint, command), true)
	return append(sites, flags...), entrypoint, err
}

// words reads the exec form, which is JSON, or else the shell form.
func (in instruction) words() []argvWord {
	joined := excerpt{parent: in.rest.text}
	for i := range in.rest.text {
		if in.rest.text[i] != '\\' || in.rest.text.rest(i) != `\` {
			joined.keep(span{i, i + 1})
		}
	}
	var root yaml.Node
	if bytes.HasPrefix(joined.text, []byte("[")) && yaml.Unmarshal(joined.text, &root) == nil {
		if d, err := parseYAMLDocument(joined.text); err == nil {
			return in.rest.lifted(joined.lifted(d.words(root.Content[0])))
		}
	}
	return runByShell(func() ([]site, error) { return readScript(in.rest) })
}

// variables reads ENV A=1 B=2, and the older ENV A 1.
func (in instruction) variables() (sites []site) {
	words := in.rest.lifted(shellWords(in.rest.text, 0, false))
	if len(words) > 0 && variableName.MatchString(words[0].text) {
		sites = words[0].setting(Variable, len(words)-1)
		for i, s := range sites {
			sites[i].form = wholeInstruction{s.form, in, s.at}
		}
		return sites
	}
	for _, w := range words {
		if name, _, _ := strings.Cut(w.text, "="); variableName.MatchString(name) {
			sites = append(sites, w.setting(Variable, 0)...)
		}
	}
	if len(words) == 1 && len(sites) == 1 {
		sites[0].form = wholeInstruction{sites[0].form, in, sites[0].at}
	}
	return sites
}

// wholeInstruction is the only variable of an ENV, which goes or is copied with it.
type wholeInstruction struct {
	form
	in   instruction
	name span
}

func (w wholeInstruction) remove() *patch { return &patch{w.in.lines, ""} }

func (w wholeInstruction) copyAs(name string) *patch {
	src, lines := w.in.rest.parent, w.in.lines
	end := lines.start + len(bytes.TrimRight(src[lines.start:lines.end], "\r\n"))
	text := src.text(span{lines.start, w.name.start}) + name + src.text(span{w.name.end, max(end, w.name.end)})
	return insert(end, src.newline()+text)
}
