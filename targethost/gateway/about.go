package gateway

import (
	_ "embed"
	"net/http"

	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

//go:embed openapi.json
var openAPI []byte

// aboutRoutes take no token, and tell nothing of what the gateway holds.
func (g *Gateway) aboutRoutes() []route {
	return []route{
		endpoint("GET /v1/health", anyone, "Say whether the gateway takes requests and can read its store", g.health),
		{
			pattern: "GET /v1/openapi.json", role: anyone, summary: "Return this document",
			serve: func(w http.ResponseWriter, _ *request) error {
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write(openAPI) // it fails only if the client has gone
				return nil
			},
		},
	}
}

func (g *Gateway) health(*request, nothing) (api.Health, error) {
	if _, err := list(g.db, tokenRecords, firstOperator); err != nil {
		g.config.Log.Error("the store cannot be read", "error", err)
		return api.Health{}, store.ErrFailed.Errorf("the store cannot be read").Next("Read the gateway's log")
	}
	return api.Health{Status: "ok"}, nil
}
