package gateway

import (
	"net/http"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/store"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// routes is all that the gateway answers. openapi.json is written from it.
func (g *Gateway) routes() []route {
	return slices.Concat(g.hostRoutes(), g.secretRoutes(), g.runRoutes(), g.approvalRoutes(), g.tokenRoutes(), g.observeRoutes())
}

// statuses gives the HTTP status of a failure. Any other code has 500.
var statuses = map[fault.Code]int{
	fault.BadArguments:   http.StatusBadRequest,
	fault.BadAddress:     http.StatusBadRequest,
	fault.BadKey:         http.StatusBadRequest,
	fault.SignInMissing:  http.StatusBadRequest,
	fault.UnknownHost:    http.StatusBadRequest,
	fault.SecretLeak:     http.StatusBadRequest,
	api.ErrUnauthorized:  http.StatusUnauthorized,
	api.ErrForbidden:     http.StatusForbidden,
	fault.NotFound:       http.StatusNotFound,
	api.ErrConflict:      http.StatusConflict,
	fault.TooLarge:       http.StatusRequestEntityTooLarge,
	fault.Unresolved:     http.StatusUnprocessableEntity,
	fault.NoIPv4:         http.StatusUnprocessableEntity,
	fault.AddressRefused: http.StatusUnprocessableEntity,
	fault.HostKeyUnknown: http.StatusUnprocessableEntity,
	fault.HostKeyChanged: http.StatusUnprocessableEntity,
	fault.SignInFailed:   http.StatusUnprocessableEntity,
	api.ErrBusy:          http.StatusTooManyRequests,
	fault.Unreachable:    http.StatusBadGateway,
	fault.Cancelled:      http.StatusServiceUnavailable,
	store.ErrBusy:        http.StatusServiceUnavailable,

	broker.ErrOff:              http.StatusForbidden,
	broker.ErrRemediation:      http.StatusForbidden,
	broker.ErrBadCode:          http.StatusForbidden,
	broker.ErrTargetDisabled:   http.StatusConflict,
	broker.ErrConnectorOffline: http.StatusServiceUnavailable,
}
