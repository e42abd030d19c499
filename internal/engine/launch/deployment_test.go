package launch_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/input"
)

// deployments each give the engine --size 8, --old and VLLM_OLD=1. PIN marks
// the place's line, and whatever is spelled OTHER belongs to another program.
var deployments = []struct {
	name   string
	format launch.Format
	text   string
}{
	{"a pod with a sidecar", launch.YAML, `kind: Service
---
spec:
  containers:
    - name: proxy
      image: envoy:1
      args: [OTHER]
    - args:
        - --size
        - "8" # tuned
        - --old
      image: vllm/vllm-openai:PIN
      livenessProbe: {exec: {command: [check, OTHER]}}
      env:
        - name: VLLM_OLD
          value: "1"
---
broken: [
`},
	{"flow lists", launch.YAML, `image: vllm/vllm-openai:PIN
command: ["python3", "-m", "vllm.entrypoints.openai.api_server"]
args: ['--size=8', "--old"]
env: [{name: VLLM_OLD, value: "1"}]
`},
	{"JSON", launch.YAML, `{
  "image": "vllm/vllm-openai:PIN",
  "args": [
    "--size", "8",
    "--old"
  ],
  "env": [{"name": "VLLM_OLD", "value": "1"}]
}
`},
	{"a literal script", launch.YAML, `image: vllm/vllm-openai:PIN
command: [/bin/sh, -c]
args:
  - |
    hf download m OTHER
    export VLLM_OLD=1
    vllm serve $$MODEL \
      --size 8 \
      --old
name: x
`},
	{"a folded script", launch.YAML, `image: vllm/vllm-openai:PIN
command:
  - bash
  - -lc
  - >-
    VLLM_OLD=1 vllm serve m
    --size 8
    --old
`},
	{"a quoted script", launch.YAML, `image: vllm/vllm-openai:PIN
command: ["sh", "-c", "echo \"é\"\nVLLM_OLD=1 vllm serve m --size 8 --old"]
`},
	{"Compose", launch.YAML, `x-common: &common
  environment:
    - VLLM_OLD=1
services:
  second:
    image: vllm/vllm-openai:v1
    command: OTHER
  llm:
    <<: *common
    image: vllm/vllm-openai:${TAG:-PIN}
    build: {args: [OTHER]}
    command: >
      org/model
      --size 8
      --old
`},
	{"Compose with a shell", launch.YAML, `image: vllm/vllm-openai:PIN
environment:
  VLLM_OLD: 1
command: bash -c "vllm serve m --size 8 --old"
`},
	{"an image by alias", launch.YAML, `x-image: &image vllm/vllm-openai:PIN
services:
  llm:
    image: *image
    environment: {VLLM_OLD: 1}
    command: --size 8 --old
`},
	{"Helm values", launch.YAML, `image:
  repository: vllm/vllm-openai
  tag: PIN
router:
  extraArgs: [OTHER]
vllmConfig:
  extraArgs:
    - "--size 8"
    - --old
extraEnvVars:
  VLLM_OLD: "1"
`},
	{"flags as keys", launch.YAML, `image: vllm/vllm-openai:PIN
engine_args:
  size: 8
  old: true
  idle: false
env: {VLLM_OLD: 1}
`},
	{"a Helm template", launch.YAML, `{{- /* A comment: with a colon
on two lines */}}
labels:
  {{- include "labels" . | nindent 2 }}
containers:
  - name: {{ .Chart.Name }}
    image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}" # PIN
    resources: {{- toYaml .Values.resources | nindent 6 }}
    args:
      - {{ .Values.model | quote }}
      - --size
      - "8"
      {{- if .Values.quiet }}
      - --old
      {{- end }}
    env:
      - name: VLLM_OLD
        value: "1"
`},
	{"YAML in a block scalar", launch.YAML, `patches:
  - patch: |-
      containers:
        - name: vllm # PIN
          env:
            - {name: VLLM_OLD, value: "1"}
          args:
            - --size=8
            - --old
    target: {kind: Deployment}
`},
	{"the exec form", launch.Dockerfile, `ARG TAG=PIN
FROM python:3 AS build
CMD ["OTHER"]
FROM vllm/vllm-openai:${TAG} AS base
RUN cat <<END
CMD ["OTHER"]
END
ENV VLLM_OLD=1
entrypoint ["vllm", "serve"]
FROM base
CMD ["--size", "8", \
# a comment
     "--old"]
`},
	{"the shell form", launch.Dockerfile, `FROM --platform=linux/amd64 vllm/vllm-openai:PIN
ENV VLLM_OLD 1
ENTRYPOINT vllm serve m \
    --size 8 \
    --old
`},
	{"docker run", launch.DockerRun, `# docker run vllm/vllm-openai:v1 OTHER
docker run redis:7 OTHER
if docker run --rm -it --gpus all -v "$HOME/a:/b" -e VLLM_OLD=1 \
    vllm/vllm-openai:PIN \
    --size 8 --old 2>&1 | tee OTHER; then :; fi
`},
	{"a Makefile", launch.DockerRun, "TAG ?= PIN\nIMAGE := vllm/vllm-openai:$(TAG)\nrun:\n" +
		"\t@$(DOCKER) run $(OPTS) --env VLLM_OLD=1 --entrypoint vllm $(IMAGE) serve m --size 8 --old\n\tls OTHER\n"},
}

var savedForms = map[string]func(string) string{
	"LF":               strings.Clone,
	"CRLF and BOM":     func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
}

func placeIn(format launch.Format, text string) launch.Place {
	before, _, _ := strings.Cut(text, "PIN")
	return launch.Place{File: "file", Format: format, Line: 1 + strings.Count(before, "\n")}
}

// settingsAt returns a place's settings as sorted NAME=value.
func settingsAt(t *testing.T, place launch.Place, data []byte) (texts []string) {
	t.Helper()
	settings, err := place.Read(data)
	require.NoError(t, err, "%s", data)
	for _, s := range settings {
		texts = append(texts, s.Name+"="+s.Value)
	}
	slices.Sort(texts)
	return texts
}

func flagEdit(op launch.Op, name, newName, value string) launch.Edit {
	return launch.Edit{Op: op, Kind: launch.Flag, Name: name, NewName: newName, Value: value}
}

var deploymentEdits = map[string]launch.Edit{
	"--new= --size=8 VLLM_OLD=1":            flagEdit(launch.Rename, "--old", "--new", ""),
	"--kind=fast --size=8 VLLM_OLD=1":       flagEdit(launch.Rename, "--old", "--kind", "fast"),
	"--size=8 VLLM_OLD=1":                   flagEdit(launch.Remove, "--old", "", ""),
	"--old= VLLM_OLD=1":                     flagEdit(launch.Remove, "--size", "", ""),
	"--old= --size=6 VLLM_OLD=1":            flagEdit(launch.Lower, "--size", "", "2"),
	"--old= --size=auto VLLM_OLD=1":         flagEdit(launch.Set, "--size", "", "auto"),
	"--old= --size=8 VLLM_NEW=1 VLLM_OLD=1": {Op: launch.Copy, Kind: launch.Variable, Name: "VLLM_OLD", NewName: "VLLM_NEW"},
}

func TestDeploymentsAreReadAndEdited(t *testing.T) {
	for _, d := range deployments {
		for how, save := range savedForms {
			t.Run(d.name+"/"+how, func(t *testing.T) {
				place := placeIn(d.format, d.text)
				data := []byte(save(strings.ReplaceAll(d.text, "OTHER", "--old")))
				require.Equal(t, []string{"--old=", "--size=8", "VLLM_OLD=1"}, settingsAt(t, place, data))

				renamed, _, err := place.Apply(data, []launch.Edit{flagEdit(launch.Rename, "--old", "--new", "")})
				require.NoError(t, err)
				want := strings.NewReplacer("--old", "--new", "old: true", "new: true", "OTHER", "--old").Replace(d.text)
				assert.Equal(t, save(want), string(renamed))

				for want, edit := range deploymentEdits {
					edited, _, err := place.Apply(data, []launch.Edit{edit})
					require.NoError(t, err)
					assert.Equal(t, strings.Fields(want), settingsAt(t, place.Follow(data, edited), edited), "%s", edited)
					assert.Equal(t, json.Valid(data), json.Valid(edited), "%s", edited)
				}
			})
		}
	}
}

func TestAnotherProgramsFlagsAreNotTheEngines(t *testing.T) {
	for _, command := range []string{
		`command: [python3, download.py, --old]`,
		`command: [/app/start.sh]` + "\nargs: [--old]",
		`command: vllm bench serve --old`,
		`command: [sh, -c, "ray start --old"]`,
		`engine: {image: router:1, args: [--old]}`,
	} {
		text := "image: vllm/vllm-openai:PIN\n" + command
		assert.Empty(t, settingsAt(t, placeIn(launch.YAML, text), []byte(text)), command)
	}
}

func TestEditsThatWouldReachTooFarAreLeftOut(t *testing.T) {
	for name, text := range map[string]string{
		"a sidecar shares the list":    "- {image: proxy:1, args: &args [--old]}\n- image: vllm:PIN\n  args: *args\n",
		"a template's branch would go": "image: vllm:PIN\nargs:\n  - --old\n  {{- if .x }}\n  - a\n  {{- end }}\n",
		"a patch's only value":         "- op: add\n  path: /spec/containers/0/args/- # PIN\n  value: --old\n",
	} {
		place := placeIn(launch.YAML, text)
		require.Len(t, settingsAt(t, place, []byte(text)), 1, name)
		edited, applied, err := place.Apply([]byte(text), []launch.Edit{flagEdit(launch.Remove, "--old", "", "")})
		require.NoError(t, err)
		assert.Empty(t, applied, name)
		assert.Equal(t, text, string(edited), name)
	}
}

func TestPlacesAwayFromThePin(t *testing.T) {
	read := func(places []launch.Place, text string) (all []string) {
		for _, place := range places {
			all = append(all, settingsAt(t, place, []byte(text))...)
		}
		return all
	}
	const template = `- image: {{ .Values.proxy.image }}
  args: [--proxy]
- image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
  args: ["--size={{ .Values.size }}"]
`
	assert.Equal(t, []string{"--size=$TEMPLATED"}, read([]launch.Place{{File: "t", Format: launch.YAML, Line: 3}}, template))

	const kustomization = `patches:
  - patch: |
      - op: add
        path: /spec/template/spec/containers/1/args/-
        value: --first
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --proxy}
  - patch: |
      containers:
        - {name: proxy, args: [--proxy]}
        - name: vllm
          args: [--second]
`
	assert.Equal(t, []string{"--first=", "--second="}, read(launch.PatchPlaces("k", []byte(kustomization), "vllm", 1), kustomization))

	const base = "containers:\n  - args:\n      - --base\n    image: placeholder\n"
	assert.Equal(t, []string{"--base="}, read([]launch.Place{{Format: launch.YAML, Line: 2, StartsNode: true}}, base))
	assert.Equal(t, []string{"--top="}, read([]launch.Place{{Format: launch.YAML}}, "# values\n---\nextraArgs: [--top]\n"))
}

func TestAPlaceThatCannotBeReadNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nimage: PIN\nargs: [\n":                         "file:2: the engine's settings cannot be read: the document of this line is not YAML",
		"image: PIN\ncommand: [sh, -c, 'if vllm serve']\n":    "file:1: the command of this image is not valid Bash",
		"[{image: PIN, args: [--a]}, {image: b, args: []}]\n": "give each image a line of its own",
		"\xff\xfePIN": "is saved as UTF-16",
	} {
		_, err := placeIn(launch.YAML, text).Read([]byte(text))
		assert.True(t, input.IsError(err), text)
		assert.ErrorContains(t, err, want)
	}
}

func TestFlagsOfPublicRepositories(t *testing.T) {
	const corpus = "../../../../shared/data/pins"
	listed, err := os.ReadFile(filepath.Join(corpus, "expected.json"))
	if err != nil {
		t.Skip("the public repositories' files are not beside this one")
	}
	var pins []struct {
		File string
		Line int
	}
	require.NoError(t, json.Unmarshal(listed, &pins))
	flags := map[string]int{}
	for _, pinned := range pins {
		place := launch.Place{File: pinned.File, Format: launch.YAML, Line: pinned.Line}
		switch {
		case strings.Contains(pinned.File, "Dockerfile"):
			place.Format = launch.Dockerfile
		case strings.Contains(pinned.File, "srt-slurm/") && launch.IsRecipe(pinned.File):
			place = launch.WholeFile(pinned.File)
		case strings.HasSuffix(pinned.File, ".tf") || strings.Contains(pinned.File, ".env"):
			place.Format = launch.DockerRun
		}
		data, err := os.ReadFile(filepath.Join(corpus, pinned.File))
		require.NoError(t, err)
		settings, err := place.Read(data)
		assert.NoError(t, err)
		flags[pinned.File] += 0
		for _, s := range settings {
			if s.Kind != launch.Flag {
				continue
			}
			flags[pinned.File]++
			if flags[pinned.File]%10 != 1 {
				continue // a sample keeps the test quick
			}
			root, _, _ := strings.Cut(s.Name, ".")
			edited, applied, err := place.Apply(data, []launch.Edit{flagEdit(launch.Rename, root, root+"-2", "")})
			require.NoError(t, err)
			assert.Len(t, applied, 1, "%s:%d %s", s.File, s.Line, s.Name)
			assert.Equal(t, bytes.ReplaceAll(data, []byte("-2"), nil), bytes.ReplaceAll(edited, []byte("-2"), nil))
		}
	}
	read := 0
	for file, count := range flags {
		t.Log(count, file)
		read += min(count, 1)
	}
	assert.GreaterOrEqual(t, read, 20, "of %d files", len(flags))
}

func FuzzDeployment(f *testing.F) {
	formats := []launch.Format{launch.YAML, launch.Dockerfile, launch.DockerRun}
	for _, d := range deployments {
		f.Add([]byte(d.text), uint8(slices.Index(formats, d.format)), uint8(placeIn(d.format, d.text).Line)) //nolint:gosec // the samples are short
	}
	f.Fuzz(func(t *testing.T, data []byte, format, line uint8) {
		launch.PatchPlaces("file", data, "vllm", 0)
		_, _ = launch.ReadArguments(strings.Split(string(data), "\n"))
		place := launch.Place{File: "file", Format: formats[int(format)%len(formats)], Line: int(line), StartsNode: format > 127}
		if _, err := place.Read(data); err != nil {
			require.True(t, input.IsError(err), err)
			return
		}
		for _, edit := range deploymentEdits {
			edited, applied, err := place.Apply(data, []launch.Edit{edit})
			require.NoError(t, err)
			require.Equal(t, len(applied) == 0, bytes.Equal(data, edited))
		}
	})
}
