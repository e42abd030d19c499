package agent

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/nightbump/nightbump/internal/config"
)

func TestClusterTakesTemporalsOwnSettings(t *testing.T) {
	// It answers each call with an empty message, which is all that dialling needs.
	var mu sync.Mutex
	var heard []string
	cluster := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		heard = append(heard, r.Header.Get("Authorization")+" in "+r.Header.Get("Temporal-Namespace"))
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		_, _ = w.Write(make([]byte, 5))
		_ = http.NewResponseController(w).Flush()
	}))
	cluster.EnableHTTP2 = true
	cluster.StartTLS()
	defer cluster.Close()
	settings := config.Temporal{Address: cluster.Listener.Addr().String()}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TEMPORAL_") {
			t.Setenv(name, "") // restores it afterwards
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("TEMPORAL_CONFIG_FILE", string(file(t, "[profile.default]\nnamespace = 'bumps'\n")))
	t.Setenv("TEMPORAL_API_KEY", "key")

	if _, err := DialCluster(t.Context(), settings); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an API key alone must turn on TLS and verify the server; got %v", err)
	}
	t.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_DATA", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cluster.Certificate().Raw})))
	for namespace, want := range map[string]string{"": "Bearer key in bumps", "ours": "Bearer key in ours"} {
		settings.Namespace = namespace
		temporal, err := DialCluster(t.Context(), settings)
		if err != nil {
			t.Fatal(err)
		}
		temporal.Close()
		mu.Lock()
		if got := heard[len(heard)-1]; got != want {
			t.Errorf("the cluster heard %q, want %q", got, want)
		}
		mu.Unlock()
	}
}
