package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// ConsolePath is where a gateway serves its console.
const ConsolePath = "/console"

// A ConsoleLink lets one browser into the console, within 15 minutes.
type ConsoleLink struct {
	Path string `json:"path"`
	// Addresses are those at which the gateway listens.
	Addresses []string `json:"addresses,omitempty"`
}

// ConsoleURL returns a one-time link to the console, with the rights of the client's
// token. That must be an operator's, or a person's with the scope manage.
func (c *Client) ConsoleURL(ctx context.Context) (string, error) {
	link, err := call[ConsoleLink](ctx, c, http.MethodPost, "/v1/console-links", nil)
	if errors.Is(err, ErrForbidden) {
		link, err = call[ConsoleLink](ctx, c, http.MethodPost, "/v1/observe/console-links", nil)
	}
	if err != nil {
		return "", err
	}
	for _, address := range slices.Concat([]string{c.Address()}, link.Addresses) {
		if !strings.HasPrefix(address, "unix:") {
			return strings.TrimSuffix(address, "/") + link.Path, nil
		}
	}
	return "", ErrNoGateway.Errorf("the gateway listens on sockets alone, which no browser can open").
		Next("Have it listen on a port too")
}
