package holds

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
)

// intrusion is a step of a launch file that changes what the image holds.
type intrusion struct {
	Line int
	// Engine is set if it changes the engine or its kernels. If not, it installs some other package.
	Engine bool
	What   string // such as "installs flashinfer-python"
}

const enginePackages = `vllm|sglang|sgl[-_]kernel|sglang[-_]kernel|atom|(?:amd[-_])?aiter|flashinfer(?:[-_](?:python|cubin|jit[-_]cache))?|` +
	`triton(?:[-_]kernels)?|torch|deep[-_]?gemm|deep[-_]?ep|flash[-_]attn(?:[-_]\d)?|flash[-_]?mla|tensorrt[-_]llm|flydsl|tilelang|nvidia[-_]cutlass[-_]dsl`

var (
	// engineRequirement fits a name, wheel, address or folder, but not vllm-router.
	engineRequirement = regexp.MustCompile(`(?i)(?:^|/)(` + enginePackages + `)(?:$|[\[=<>~!@ ]|\.git|-\d|/python$|/$)`)
	// engineFiles fits the installed engine's path, or code that finds it.
	engineFiles = regexp.MustCompile(`(?i)(?:site|dist)-packages(?:/?$|/(?:` + enginePackages + `|sitecustomize)\b)|/(?:sgl|vllm)-workspace\b|/app/(?:` + enginePackages + `)\b|` +
		`find_spec\(\W*(?:` + enginePackages + `)\b|(?s:\b(?:import|from) (?:` + enginePackages + `)\b.*__(?:file|path)__)|getsitepackages|pip3? show (?:` + enginePackages + `)\b`)
	pythonWrites    = regexp.MustCompile(`\.write(?:_text|_bytes|lines)?\(|shutil\.(?:copy|move)`)
	patchScript     = regexp.MustCompile(`(?i)(?:^|[-_])(?:patch(?:es)?|rebuild)(?:[-_.]|$)`)
	harness         = regexp.MustCompile(`(?i)lm[-_]eval|swebench|aiperf|bench_serving`)
	expansion       = regexp.MustCompile(`\$\{?(\w+)`)
	interpreter     = regexp.MustCompile(`(?i)python[\d.]*\}?$`)
	inPlace         = regexp.MustCompile(`^(?:-[a-zA-Z0-9]*i|--in-place)`)
	backendVariable = regexp.MustCompile(`^\$\{?KV_OFFLOAD_BACKEND(?::?-)?\}?$`)
	wrappers        = []string{"sudo", "env", "time", "exec", "command", "nohup", "xargs", "uv"}
)

// intrusionsOf returns the patches and package installs of one script or recipe.
// It does not look into the scripts that the file runs.
func intrusionsOf(file string, data []byte) ([]intrusion, error) {
	steps, err := readSteps(file, data)
	var found []intrusion
	for _, s := range steps {
		if s.What != "" {
			found = append(found, s.intrusion)
		}
	}
	return found, err
}

// step is one command of a launch file.
type step struct {
	intrusion
	function string   // that it is in
	backends []string // the KV offload backends that it runs for; nil for any
	program  string
	script   string // that it runs or sources, as written
}

func readSteps(file string, data []byte) ([]step, error) {
	if launch.IsRecipe(file) {
		return recipeSteps(file, data)
	}
	parsed, err := launch.ParseBash(file, data)
	if err != nil {
		return nil, err
	}
	w := &stepWalker{data: data, values: map[string]string{}, paths: map[string]bool{}}
	w.walk(parsed, "", nil)
	return w.steps, nil
}

// recipeSteps reads the setup script and the packages that a recipe names.
func recipeSteps(file string, data []byte) (steps []step, err error) {
	root, err := yamledit.ParseLastWins(file, data)
	if err != nil {
		return nil, err
	}
	settings, err := launch.Read(file, data)
	for _, s := range settings {
		if s.Name == "SETUP_PIP_PACKAGES" {
			steps = append(steps, step{intrusion: installs(s.Line, strings.Fields(s.Value))})
		}
	}
	var sections []*yaml.Node
	for _, section := range yamledit.Pairs(root) {
		sections = append(sections, section)
	}
	for _, section := range append(sections, root) {
		if script := yamledit.Get(section, "setup_script"); script != nil {
			steps = append(steps, runs(script.Line, script.Value))
		}
	}
	return steps, err
}

// runs is the step that runs a script, whose name may be all that is known of it.
func runs(line int, script string) step {
	s := step{intrusion: intrusion{Line: line}, script: script}
	if name := path.Base(script); patchScript.MatchString(name) && !harness.MatchString(name) {
		s.Engine, s.What = true, "runs "+name
	}
	return s
}

func installs(line int, arguments []string) intrusion {
	var packages []string
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "-") || i > 0 && (strings.HasSuffix(arguments[i-1], "-url") || arguments[i-1] == "-f" || arguments[i-1] == "-i") {
			continue
		}
		if match := engineRequirement.FindStringSubmatch(argument); match != nil {
			return intrusion{line, true, "installs " + match[1]}
		}
		packages = append(packages, argument)
	}
	return intrusion{line, false, "installs " + cmp.Or(strings.Join(packages, " "), "packages")}
}

type stepWalker struct {
	data   []byte
	values map[string]string // the latest of each variable
	paths  map[string]bool   // the variables that point into the engine
	folder string            // of the latest cd
	steps  []step
}

func (w *stepWalker) walk(root syntax.Node, function string, backends []string) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			if node.Name != nil {
				w.walk(node.Body, node.Name.Value, backends)
				return false
			}
		case *syntax.CaseClause:
			if backendVariable.MatchString(launch.Unquote(w.data, node.Word)) {
				for _, item := range node.Items {
					w.walk(item, function, w.texts(item.Patterns))
				}
				return false
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				value := launch.Unquote(w.data, node.Value)
				w.values[node.Name.Value] = value
				w.paths[node.Name.Value] = w.paths[node.Name.Value] || w.inEngine(value)
			}
		case *syntax.WordIter:
			w.paths[node.Name.Value] = slices.ContainsFunc(w.texts(node.Items), w.inEngine)
		case *syntax.Stmt:
			s := w.read(node)
			s.Line, s.function, s.backends = int(node.Pos().Line()), function, backends
			w.steps = append(w.steps, s)
		}
		return true
	})
}

func (w *stepWalker) texts(words []*syntax.Word) []string {
	return lists.Map(words, func(word *syntax.Word) string { return launch.Unquote(w.data, word) })
}

func (w *stepWalker) inEngine(text string) bool {
	return engineFiles.MatchString(text) ||
		slices.ContainsFunc(expansion.FindAllStringSubmatch(text, -1), func(match []string) bool { return w.paths[match[1]] })
}

// isEngineFile allows for a path from the folder that the script has moved to.
func (w *stepWalker) isEngineFile(file string) bool {
	return w.inEngine(file) || file != "" && !strings.ContainsAny(file[:1], "/$-~&") && w.inEngine(w.folder)
}

func (w *stepWalker) read(stmt *syntax.Stmt) step {
	var input string
	for _, redirect := range stmt.Redirs {
		if redirect.Hdoc != nil {
			input += launch.Unquote(w.data, redirect.Hdoc)
		} else if (redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut) && w.inEngine(launch.Unquote(w.data, redirect.Word)) {
			return patches("writes into the installed engine")
		}
	}
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall {
		return step{}
	}
	words := w.texts(call.Args)
	for len(words) > 0 && (slices.Contains(wrappers, words[0]) || strings.HasPrefix(words[0], "-") || strings.Contains(words[0], "=")) {
		words = words[1:]
	}
	if len(words) == 0 {
		return step{}
	}
	s := w.readCommand(words, input)
	s.program = words[0]
	return s
}

func patches(what string) step { return step{intrusion: intrusion{Engine: true, What: what}} }

func (w *stepWalker) readCommand(words []string, input string) step {
	program, arguments := path.Base(words[0]), words[1:]
	last := words[len(words)-1]
	has := func(options ...string) bool {
		return slices.ContainsFunc(arguments, func(argument string) bool { return slices.Contains(options, argument) })
	}
	if interpreter.MatchString(program) && len(arguments) > 1 && arguments[0] == "-m" {
		return w.readCommand(arguments[1:], input)
	}
	switch program {
	case "cd", "pushd":
		if !w.isEngineFile(last) || strings.HasPrefix(last, "..") || w.inEngine(last) {
			w.folder = last
		}
	case "popd":
		w.folder = ""
	case "patch":
		if !has("--dry-run", "--version") && !harness.MatchString(w.folder+strings.Join(words, " ")) {
			return patches("applies a patch")
		}
	case "git":
		if has("apply", "am", "cherry-pick") && !has("--check") && !harness.MatchString(w.folder+strings.Join(words, " ")) {
			return patches("applies a patch")
		}
		if has("checkout", "pull", "reset", "merge", "switch") && (w.inEngine(w.folder) || slices.ContainsFunc(arguments, w.inEngine)) {
			return patches("moves the engine's checkout")
		}
	case "sed", "perl":
		if slices.ContainsFunc(arguments, inPlace.MatchString) && (w.isEngineFile(last) || slices.ContainsFunc(arguments, w.inEngine)) {
			return patches("edits the installed engine with " + program)
		}
	case "cp", "mv", "ln", "install", "rsync", "tee", "rm":
		if w.isEngineFile(last) {
			return patches("writes into the installed engine")
		}
	case "curl", "wget", "tar", "unzip":
		for i, option := range words[:len(words)-1] {
			if slices.Contains([]string{"-o", "-O", "-C", "-d", "-P"}, option) && w.inEngine(words[i+1]) {
				return patches("writes into the installed engine")
			}
		}
	case "apt", "apt-get", "dnf", "yum", "conda", "mamba", "micromamba", "npm", "cargo", "make":
		if at := slices.Index(arguments, "install"); at >= 0 {
			return step{intrusion: installs(0, arguments[at+1:])}
		}
	case "bash", "sh", "source", ".":
		if at := slices.IndexFunc(arguments, func(argument string) bool { return !strings.HasPrefix(argument, "-") }); at >= 0 {
			return w.runScript(arguments[at], has("-c", "-lc"))
		}
	default:
		return w.readOther(program, words, input)
	}
	return step{}
}

// runScript reads a script's name, or the text that bash -c is given.
func (w *stepWalker) runScript(argument string, inline bool) step {
	if !inline {
		return runs(0, w.resolve(argument))
	}
	found, _ := intrusionsOf("", []byte(argument)) // what does not parse does not run
	if len(found) == 0 {
		return step{}
	}
	return step{intrusion: found[max(slices.IndexFunc(found, func(i intrusion) bool { return i.Engine }), 0)]}
}

// resolve replaces a word that is one variable with its latest value.
func (w *stepWalker) resolve(word string) string {
	if name, isVariable := strings.CutPrefix(word, "$"); isVariable {
		return cmp.Or(w.values[strings.Trim(name, "{}")], word)
	}
	return word
}

func (w *stepWalker) readOther(program string, words []string, input string) step {
	arguments := words[1:]
	verb := slices.IndexFunc(arguments, func(argument string) bool { return argument == "install" || argument == "uninstall" })
	switch {
	case strings.Contains(strings.ToLower(program), "pip") && (verb >= 0 || strings.Contains(strings.ToLower(program), "install")), slices.Contains(arguments, "setup.py"):
		var packages []string
		for _, argument := range arguments[verb+1:] {
			if strings.HasPrefix(argument, ".") {
				argument = path.Join(w.resolve(w.folder), argument)
			}
			packages = append(packages, w.resolve(argument))
		}
		if slices.Contains(arguments, "setup.py") {
			packages = []string{w.resolve(w.folder)}
		}
		return step{intrusion: installs(0, packages)}
	case interpreter.MatchString(program) && len(arguments) > 0 && strings.HasSuffix(w.resolve(arguments[0]), ".py"):
		return step{intrusion: runs(0, w.resolve(arguments[0])).intrusion}
	case interpreter.MatchString(program):
		code := input + strings.Join(arguments, "\n")
		if pythonWrites.MatchString(code) && (w.inEngine(code) || slices.ContainsFunc(arguments, w.inEngine)) {
			return patches("rewrites the installed engine with Python")
		}
	case strings.HasSuffix(program, ".sh"):
		return runs(0, words[0])
	}
	return step{}
}
