package triage

import (
	"bytes"
	"io"
	"slices"
)

const (
	quotedLines = 4
	// afterLines is how far back a signature's context may be: about one traceback.
	afterLines = 100
	// trailingLines is how far past a signature the exception is looked for,
	// since some signatures are a frame of its traceback.
	trailingLines = 10
)

var (
	// ready shows that the server lived through whatever came before.
	ready = mustCompile(`Application startup complete|The server is fired up|starting the main loop`)
	// underLoad shows, where a log lacks the server's own lines, that it had been ready.
	underLoad = mustCompile(`Server process .*died during|Serving Benchmark Result|Starting main benchmark run`)
	// echo only says that something failed earlier.
	echo = mustCompile(`Process died before |Server process .*died during|Run failed: |Exited with exit code|` +
		`Process completed with exit code|The operation was canceled|EngineDeadError|See root cause above|\*\*\* .* CANCELLED AT |` +
		`Critical process .*exited with code`)
	// death is the server's, as the launcher or the engine tells it.
	death = mustCompile(`Process died before |Server process .*died during|EngineCore (failed to start|encountered a fatal error)|` +
		`EngineDeadError|Engine core initialization failed|Scheduler hit an exception|Received sigquit|Segmentation fault|` +
		`WorkerProc (failed to start|hit an exception)|Critical process .*exited with code`)
	// launcherQuit is the launcher's word that the server is gone. Then it clears up.
	launcherQuit = mustCompile(`Process died before |Server process .*died during|Run failed: `)
	exception    = mustCompile(`Error(: |$)|\w(Exception)(: |$)|^Exception: |Segmentation fault|Fatal Python error`)
	errorLine    = mustCompile(`(?i:\berror)\]?:|\bERROR\b|##\[error\]|(?i:\bfatal)\]?:|\bFAIL:|command not found`)
	// graveWarning is worded as a warning, but is the only line to name the cause of the vague error that follows.
	graveWarning = mustCompile(`UserWarning: (CUDA|HIP) initialization: |` +
		`NCCL WARN (Cuda failure|HIP failure|Error while creating shared|.*[Cc]onnect to |.*Got completion )`)
	usage = mustCompile(`\[-h\]`) // starts the list of flags in a usage text

	markers = []*pattern{ready, underLoad, echo, death, launcherQuit, exception, errorLine, graveWarning, usage}

	stepStart, groupEnd = []byte("##[group]Run "), []byte("##[endgroup]")
	stepFailures        = [][]byte{[]byte("##[error]Process completed with exit code"), []byte("##[error]The operation was canceled")}
)

// finding is what one log says.
type finding struct {
	signature *signature
	subject   string   // what the signature captured, which tells one such failure from another
	rejected  string   // the arguments that the server did not know
	usage     options  // those that it does know
	matched   []string // the signature's line, and the exception after it

	exceptions, errorLines, echoes []string
	died                           bool
	served                         bool // the server was ready at some time
}

func (f finding) certain() bool { return f.signature != nil && !f.signature.symptom }

// crashed reports whether the server died of an error that no signature knows.
func (f finding) crashed() bool { return f.signature == nil && f.died && f.exceptions != nil }

// beforeServer reports a failure that came before the server was ready, and was not
// its own crash. Such a failure is more often of a download or a node than of the image.
func (f finding) beforeServer() bool { return f.weight() > 0 && !f.served && !f.crashed() }

// weight orders findings by how much they tell of the cause.
func (f finding) weight() int {
	telling := []bool{f.certain(), f.crashed(), f.signature != nil, f.exceptions != nil, f.errorLines != nil, f.echoes != nil, true}
	return len(telling) - 1 - slices.Index(telling, true)
}

// scanner reads one log.
type scanner struct {
	*Signatures
	finding
	number    int // of the line
	line      []byte
	possible  []*pattern
	excuses   []*pattern // the harmless patterns that the line might fit
	lastSeen  map[*pattern]int
	shapes    [1021]uint64 // hashes of recent error lines
	matchedAt int
	usageAt   int
	settled   bool // the first failure is over, and all that follows comes of it
}

// scan reads a log up to the end of the step that failed.
func (s *Signatures) scan(log io.Reader) finding {
	sc := &scanner{Signatures: s, lastSeen: map[*pattern]int{}}
	inScript, stepFailed := false, false
	for sc.line = range lines(log) {
		sc.number++
		switch {
		case bytes.HasPrefix(sc.line, stepStart):
			// The runner echoes each step's script, with every error that it might print.
			if stepFailed {
				return sc.finding
			}
			inScript = true
			sc.reset()
		case inScript:
			inScript = !bytes.HasPrefix(sc.line, groupEnd)
		default:
			stepFailed = stepFailed || bytes.HasPrefix(sc.line, []byte("##[error]"))
			sc.read()
			if stepFailed && slices.ContainsFunc(stepFailures, func(p []byte) bool { return bytes.HasPrefix(sc.line, p) }) {
				return sc.finding
			}
		}
	}
	return sc.finding
}

// reset drops errors that turned out to do no harm.
func (sc *scanner) reset() {
	sc.finding, sc.settled = finding{served: sc.served}, false
	clear(sc.lastSeen)
	clear(sc.shapes[:])
}

func (sc *scanner) fits(p *pattern) bool { return slices.Contains(sc.possible, p) && p.Match(sc.line) }

func (sc *scanner) read() {
	if sc.usage != nil && !sc.certain() && sc.number-sc.usageAt < maxUsageLines {
		sc.usage.add(sc.line)
	}
	sc.possible = sc.sieve.sift(sc.possible[:0], sc.line)
	if len(sc.possible) == 0 {
		return
	}
	if !sc.died && sc.fits(ready) {
		sc.served = true
		sc.reset()
		return
	}
	sc.served = sc.served || sc.fits(underLoad)
	if sc.certain() {
		if sc.number-sc.matchedAt <= trailingLines && sc.fits(exception) && !sc.fits(echo) && !sc.ignored() {
			sc.matched = sc.quoteIn(sc.matched)
		}
		sc.died = sc.died || sc.fits(death)
		return
	}
	if sc.addsNothing() {
		return
	}
	sc.possible = slices.DeleteFunc(sc.possible, func(p *pattern) bool { return !p.Match(sc.line) })
	if len(sc.possible) > 0 && !sc.ignored() {
		sc.note(func(p *pattern) bool { return slices.Contains(sc.possible, p) })
	}
}

// addsNothing keeps a flood of errors cheap. It reports a line that can only be
// one more to quote, when there are enough or it repeats one but for its numbers.
func (sc *scanner) addsNothing() bool {
	if slices.ContainsFunc(sc.possible, func(p *pattern) bool { return p != exception && p != errorLine }) {
		return false
	}
	if len(sc.exceptions) == quotedLines || !slices.Contains(sc.possible, exception) && (sc.exceptions != nil || len(sc.errorLines) == quotedLines) {
		return true
	}
	var shape uint64
	for _, b := range sc.line {
		if b < '0' || b > '9' {
			shape = shape*131 + uint64(b)
		}
	}
	slot := &sc.shapes[shape%uint64(len(sc.shapes))]
	repeated := *slot == shape
	*slot = shape
	return repeated
}

func (sc *scanner) ignored() bool {
	matches := func(p *pattern) bool { return p.Match(sc.line) }
	if slices.ContainsFunc(sc.ignore, matches) {
		return true
	}
	sc.excuses = sc.harmless.sift(sc.excuses[:0], sc.line)
	return slices.ContainsFunc(sc.excuses, matches) && !sc.fits(graveWarning)
}

func (sc *scanner) note(fits func(*pattern) bool) {
	for _, p := range sc.possible {
		sc.lastSeen[p] = sc.number
	}
	if fits(usage) {
		sc.usage, sc.usageAt = options{}, sc.number
		sc.usage.add(sc.line)
	}
	if !sc.settled {
		sc.recognise(fits)
	}
	switch {
	case fits(echo):
		sc.echoes = sc.quoteIn(sc.echoes)
	case sc.settled:
	case fits(exception):
		sc.exceptions = sc.quoteIn(sc.exceptions)
	case fits(errorLine):
		sc.errorLines = sc.quoteIn(sc.errorLines)
	}
	sc.died = sc.died || fits(death)
	sc.settled = sc.settled || fits(launcherQuit) && sc.exceptions != nil
}

func (sc *scanner) recognise(fits func(*pattern) bool) {
	stale := func(p *pattern) bool { return sc.lastSeen[p] == 0 || sc.number-sc.lastSeen[p] > afterLines }
	for _, sig := range sc.list {
		i := slices.IndexFunc(sig.match, fits)
		if i < 0 || slices.ContainsFunc(sig.after, stale) || sig.symptom && (sc.signature != nil || sc.crashed()) {
			continue
		}
		sc.signature, sc.matchedAt, sc.matched = sig, sc.number, sc.quoteIn(nil)
		sc.subject, sc.rejected = sc.group(sig.match[i], "subject"), sc.group(sig.match[i], "flags")
		return
	}
}

func (sc *scanner) group(p *pattern, name string) string {
	if i := p.SubexpIndex(name); i > 0 {
		return string(p.FindSubmatch(sc.line)[i])
	}
	return ""
}

// quoteIn adds the line, unless there are enough or another rank has said the same.
func (sc *scanner) quoteIn(quotes []string) []string {
	if len(quotes) == quotedLines {
		return quotes
	}
	at := 0
	for _, p := range sc.possible {
		if len(sc.line) > maxQuoteBytes && at == 0 {
			if span := p.FindIndex(sc.line); span != nil {
				at = span[0]
			}
		}
	}
	text := quote(sc.line, at)
	if gist := gistOf(text); slices.ContainsFunc(quotes, func(q string) bool { return gistOf(q) == gist }) {
		return quotes
	}
	return append(quotes, text)
}
