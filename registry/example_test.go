package registry_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/nightbump/nightbump/registry"
)

func ExampleClient_Resolve() {
	server := httptest.NewServer(releases(12))
	client, err := registry.NewClient(registry.Options{Mirror: server.URL})
	if err != nil {
		log.Fatal(err)
	}
	pin, err := registry.ParseRef("vllm/vllm-openai:v0.9.0")
	if err != nil {
		log.Fatal(err)
	}
	now := time.Date(2026, time.October, 1, 0, 0, 0, 0, time.UTC)
	for _, found := range client.Resolve(context.Background(), now, []registry.Query{{Pin: pin, Arch: "arm64"}}) {
		if found.Successor != nil {
			fmt.Println(found.Successor.Tag(), "is", found.Reason)
		}
	}
	server.Close()
	// Output: v0.12.0 is the newest release
}
