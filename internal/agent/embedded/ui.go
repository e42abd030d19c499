package embedded

import (
	"io"
	"io/fs"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

// UI returns Temporal's own web UI, read-only, for the server at an address.
// It is put together from the routes because the UI's server takes no
// listener, and exits the process when it cannot listen.
func (Server) UI(address, namespace string) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress: address,
		DefaultNamespace:    namespace,
		EnableUI:            true,
		DisableWriteActions: true,
		DisableNewsFetch:    true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	router := echo.New()
	router.Logger.SetOutput(io.Discard) // it would write to standard output
	if err := route.SetAPIRoutes(router, settings, nil); err != nil {
		return nil, err
	}
	return router, route.SetUIRoutes(router, "", assets, settings)
}
