package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/internal/strictjson"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// maxBody bounds a request to an [endpoint].
const maxBody = 1 << 20

// readJSON reads a body into value, and leaves that alone if the body is empty.
// It refuses a field that value lacks: a misspelt limit must not pass for none.
func readJSON(w http.ResponseWriter, r *http.Request, value any) error {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return fault.TooLarge.Errorf("the request is longer than %d bytes", maxBody).Next("Send less")
	}
	if err == nil {
		data, err = localfile.DecodeText(data)
	}
	if err == nil && len(bytes.TrimSpace(data)) > 0 {
		err = strictjson.Unmarshal(data, value)
	}
	if err == nil {
		return nil
	}
	const next = "Compare it with openapi.json"
	// These two would quote a piece of a value, which may be a secret.
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.BadArguments.Errorf("the request is not JSON from byte %d on", syntax.Offset).Next(next)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.BadArguments.Errorf("%s has the wrong type", cmp.Or(mistyped.Field, "the request")).Next(next)
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	return fault.BadArguments.Errorf("the request cannot be read: %s", strings.TrimPrefix(err.Error(), "json: ")).
		Next(next)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}

func writeFailure(w http.ResponseWriter, err error) {
	writeJSON(w, statusOf(fault.CodeOf(err)), tools.FailureOf(err))
}

// statusOf gives the HTTP status of a failure.
func statusOf(code fault.Code) int {
	switch code {
	case fault.BadArguments, fault.BadAddress, fault.BadKey, fault.SignInMissing, fault.UnknownHost, fault.SecretLeak,
		signed.ErrInvalid:
		return http.StatusBadRequest
	case api.ErrUnauthorized:
		return http.StatusUnauthorized
	case api.ErrForbidden, observe.ErrOff, observe.ErrRemediation, observe.ErrBadCode, observe.ErrCodeNeeded,
		observe.ErrConnectorRefused:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case api.ErrConflict, observe.ErrTargetDisabled, grant.ErrAuthority:
		return http.StatusConflict
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Unresolved, fault.NoIPv4, fault.AddressRefused, fault.HostKeyUnknown, fault.HostKeyChanged,
		fault.SignInFailed:
		return http.StatusUnprocessableEntity
	case api.ErrBusy:
		return http.StatusTooManyRequests
	case fault.Unreachable:
		return http.StatusBadGateway
	case fault.Cancelled, store.ErrBusy, observe.ErrConnectorOffline:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
