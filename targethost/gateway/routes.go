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

// statusOf gives the HTTP status of a failure.
func statusOf(code fault.Code) int {
	switch code {
	case fault.BadArguments, fault.BadAddress, fault.BadKey, fault.SignInMissing, fault.UnknownHost, fault.SecretLeak:
		return http.StatusBadRequest
	case api.ErrUnauthorized:
		return http.StatusUnauthorized
	case api.ErrForbidden, broker.ErrOff, broker.ErrRemediation, broker.ErrBadCode:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case api.ErrConflict, broker.ErrTargetDisabled:
		return http.StatusConflict
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Unresolved, fault.NoIPv4, fault.AddressRefused, fault.HostKeyUnknown, fault.HostKeyChanged, fault.SignInFailed:
		return http.StatusUnprocessableEntity
	case api.ErrBusy:
		return http.StatusTooManyRequests
	case fault.Unreachable:
		return http.StatusBadGateway
	case fault.Cancelled, store.ErrBusy, broker.ErrConnectorOffline:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
