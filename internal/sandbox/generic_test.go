package sandbox_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nightbump/nightbump/internal/files/treefs"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/sandbox"
)

func TestAGenericCheckoutHasASuccessorAndAnArchive(t *testing.T) {
	const dockerfile = "FROM ghcr.io/ggml-org/llama.cpp:server-b4500\n"
	checkout := t.TempDir()
	if err := os.WriteFile(filepath.Join(checkout, "Dockerfile"), []byte(dockerfile), 0o600); err != nil {
		t.Fatal(err)
	}
	world, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir(), Checkout: checkout})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = world.Close() })
	if _, err := world.Images.Pull("ghcr.io/ggml-org/llama.cpp:server-b4501", "amd64"); err != nil {
		t.Errorf("the successor: %v", err)
	}
	client, err := github.Connect(t.Context(), github.Options{URL: world.GitHub, Repo: world.Repo, Token: world.BotToken})
	if err != nil {
		t.Fatal(err)
	}
	tip, err := client.Tip(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	remote, archived := tip.Files.(treefs.Remote), ""
	err = remote.ReadMany(t.Context(), remote.Blobs(), func(_ treefs.Blob, data []byte) bool {
		archived += string(data)
		return false
	})
	if err != nil || archived != dockerfile {
		t.Errorf("the archive holds %q, with the error %v", archived, err)
	}
}
