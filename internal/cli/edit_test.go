package cli_test

import (
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	ociserver "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightbump/nightbump/internal/cli"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

func TestEditTakesEachKeyToItsSuccessor(t *testing.T) {
	server := httptest.NewServer(ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	for month, version := range []string{"v0.5.11", "v0.5.12", "v0.5.19"} {
		for _, flavour := range []string{"-rocm700-mi35x", "-rocm700-mi30x", "-cu130"} {
			config := &v1.ConfigFile{OS: "linux", Architecture: "amd64", Author: flavour}
			config.Created.Time = time.Date(2025, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC)
			tag := repotest.Must(name.NewTag(strings.TrimPrefix(server.URL, "http://") + "/lmsysorg/sglang:" + version + flavour))(t)
			if err := remote.Write(tag, repotest.Must(mutate.ConfigFile(empty.Image, config))(t)); err != nil {
				t.Fatal(err)
			}
		}
	}
	dir, cache := t.TempDir(), t.TempDir()
	if err := os.CopyFS(dir, repotest.Configs().FS()); err != nil {
		t.Fatal(err)
	}
	// edit requires a status, a message, and how many keys and entries there are afterwards.
	edit := func(glob string, status int, message string, moved, entries int) {
		t.Helper()
		var out bytes.Buffer
		got := cli.Run(t.Context(), cli.Process{
			Args:   []string{"edit", "--dir", dir, "--key", glob, "--pr", "42", "--mirror", server.URL, "--cache", cache},
			Stdout: &out, Stderr: &out, Getenv: func(string) string { return "" },
		})
		for _, pin := range repotest.Must(inferencex.Load(os.DirFS(dir)))(t).Pins() {
			moved -= strings.Count(pin.Image, "v0.5.19")
		}
		entries -= bytes.Count(repotest.Must(os.ReadFile(dir+"/perf-changelog.yaml"))(t), []byte("/pull/42"))
		if got != status || !strings.Contains(out.String(), message) || moved != 0 || entries != 0 {
			t.Errorf("%s: status %d, %d keys and %d entries short:\n%s", glob, got, moved, entries, &out)
		}
	}
	edit("*", 1, "nothing was changed", 0, 0) // the registry lacks the vLLM repository
	edit("fox-fp8-*", 0, "name it in full to move it anyway", 3, 1)
	edit("fox-fp8-*", 0, "fox-fp8-mi355x-sglang stays", 3, 1)
	edit("fox-fp8-h200-dynamo-sglang", 0, "warning: fox-fp8-h200-dynamo-sglang is blocked", 4, 1)
}
