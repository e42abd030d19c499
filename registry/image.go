package registry

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Image is what a registry and a tag's own text say of one build.
type Image struct {
	Digest   string            // of the index, or of the manifest where there is none
	Archs    []string          // such as "amd64"
	Created  time.Time         // zero when the image does not say
	Stack    map[string]string // versions of "ROCm", "CUDA", "torch", "AITER" and "Triton", where stated
	Source   string            // the engine's source repository
	Revision string            // the engine's commit or git tag; "" when unknown
}

// Inspect describes the image that a runner would pull for ref: by its digest,
// if it has one. It reads the config for arch, or for another architecture if
// there is none; Archs tells which. With an error, it still returns what the
// tag's own text states.
func (c *Client) Inspect(ctx context.Context, ref, arch string) (Image, error) {
	r, err := ParseRef(ref)
	if err != nil {
		return Image{}, err
	}
	defer c.cache.trim(maxCacheEntries)
	s, repo := c.newScan(ctx), r.repository()
	digest, err := s.digest(repo, cmp.Or(r.digest, r.tag))
	if err != nil {
		return c.describe(r, imageConfig{}), err
	}
	at := address{repo, digest}
	images, err := s.images(at)
	var config imageConfig
	if err == nil {
		config, err = s.configFor(at, arch)
	}
	image := c.describe(r, config)
	image.Digest, image.Archs = digest, architectures(images)
	return image, build{at: at}.unreadable(err)
}

// configFile is an image config, cut down to what is read of it.
type configFile struct {
	platform
	Created string
	Config  struct {
		Env    []string
		Labels map[string]string
	}
	History []struct {
		CreatedBy string `json:"created_by"`
	}
}

// imageConfig is what a scan keeps of a configFile, which can be large.
type imageConfig struct {
	platform platform
	created  time.Time
	values   map[string]string // labels, variables and build arguments that name a version
}

const (
	ociRevision = "org.opencontainers.image.revision"
	ociSource   = "org.opencontainers.image.source"
)

var (
	stackKeys = map[string][]string{
		"CUDA":   {"CUDA_VERSION"},
		"ROCm":   {"ROCM_VERSION"},
		"torch":  {"PYTORCH_VERSION", "TORCH_VERSION", "PYTORCH_BRANCH"},
		"AITER":  {"AITER_COMMIT", "AITER_BRANCH", "AITER_COMMIT_DEFAULT"},
		"Triton": {"TRITON_VERSION", "TRITON_COMMIT", "TRITON_BRANCH"},
	}
	// By source, because an image inherits the keys of any engine that it is built on.
	revisionKeys = map[string][]string{
		vllmSource:   {"ai.vllm.build.commit"},
		sglangSource: {"ai.sglang.build.commit", "SGLANG_BUILD_COMMIT", "SETUPTOOLS_SCM_PRETEND_VERSION"},
		atomSource:   {"ATOM_COMMIT"},
		trtllmSource: {"TRT_LLM_GIT_COMMIT"},
	}

	versionKey   = regexp.MustCompile(`(?i)(version|commit|commit_default|branch|revision|source)$`)
	plainValue   = regexp.MustCompile(`^\w[\w.+:/-]*$`)
	commitShape  = regexp.MustCompile(`(?:^|\+g)([0-9a-f]{7,40})$`)
	stackInTag   = regexp.MustCompile(`(?:^|[-_])(rocm|cuda|cu|pytorch)(?:_release_)?(\d+(?:\.\d+)*)`)
	stackNamesOf = map[string]string{"rocm": "ROCm", "cuda": "CUDA", "cu": "CUDA", "pytorch": "torch"}
)

func (f configFile) summary() imageConfig {
	const longestValue = 100
	created, _ := time.Parse(time.RFC3339, f.Created)
	config := imageConfig{platform: f.platform, created: plausibleTime(created), values: map[string]string{}}
	keep := func(key, value string) {
		if len(value) <= longestValue && versionKey.MatchString(key) && plainValue.MatchString(value) {
			config.values[key] = value
		}
	}
	// Build arguments show only in the history: "ARG A=1", or "RUN |2 A=1 B=2 command".
	var assignments []string
	for _, step := range f.History {
		if arguments, ok := strings.CutPrefix(step.CreatedBy, "ARG "); ok {
			assignments = append(assignments, strings.Fields(arguments)...)
		} else if arguments, ok := strings.CutPrefix(strings.TrimPrefix(step.CreatedBy, "RUN "), "|"); ok {
			arguments, _, _ = strings.Cut(arguments, " /bin/")
			assignments = append(assignments, strings.Fields(arguments)...)
		}
	}
	for _, assignment := range slices.Concat(assignments, f.Config.Env) {
		key, value, _ := strings.Cut(assignment, "=")
		keep(key, value)
	}
	for key, value := range f.Config.Labels {
		keep(key, value)
	}
	return config
}

// plausibleTime drops the fixed times of reproducible builds, such as 1970 and 1980.
func plausibleTime(t time.Time) time.Time {
	const firstDockerImage = 2013
	if t.Year() < firstDockerImage {
		return time.Time{}
	}
	return t.UTC()
}

func (c *Client) describe(ref Ref, config imageConfig) Image {
	lines := c.linesFor(ref)
	image := Image{Created: config.created, Source: lines.about(ref.repository()).Source, Stack: stack(ref.tag, config)}
	t, known := lines.classify(ref)
	if known {
		image.Source = t.row.Source
	}
	image.Revision = cmp.Or(config.commit(image.Source), t.commit)
	if image.Revision == "" && known && t.versionText != "" {
		image.Revision = strings.ReplaceAll(t.row.GitTag, "{version}", t.versionText)
	}
	return image
}

func (c imageConfig) commit(source string) string {
	keys := revisionKeys[source]
	// The generic label may be the base image's.
	if source != "" && strings.EqualFold(strings.TrimSuffix(c.values[ociSource], ".git"), source) {
		keys = slices.Concat(keys, []string{ociRevision})
	}
	for _, key := range keys {
		if match := commitShape.FindStringSubmatch(c.values[key]); match != nil {
			return match[1]
		}
	}
	return ""
}

// stack prefers the config to the tag, which abbreviates.
func stack(tag string, config imageConfig) map[string]string {
	versions := map[string]string{}
	for _, match := range stackInTag.FindAllStringSubmatch(tag, -1) {
		versions[stackNamesOf[match[1]]] = dotted(match[2])
	}
	for name, keys := range stackKeys {
		for _, key := range keys {
			if value := config.values[key]; value != "" && value != "unknown" {
				versions[name] = value
				break
			}
		}
	}
	if len(versions) == 0 {
		return nil
	}
	return versions
}

// dotted restores the dots that tags leave out: 720 is 7.2.0, and 130 is 13.0.
func dotted(digits string) string {
	major := 1
	if digits[0] == '1' {
		major = 2
	}
	if strings.Contains(digits, ".") || len(digits) <= major {
		return digits
	}
	return digits[:major] + "." + strings.Join(strings.Split(digits[major:], ""), ".")
}
