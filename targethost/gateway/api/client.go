package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/visible"
	"github.com/hostlink-sdk/hostlink/mask"
)

const (
	requestLimit = 2 * time.Minute
	maxAnswer    = 256 << 20
)

// A Client calls one gateway with one token. It follows no redirect, uses no
// proxy, and is safe for concurrent use.
type Client struct {
	endpoint  Endpoint
	base      *url.URL
	transport *http.Transport
}

// NewClient returns a client for endpoint. It sends nothing, and refuses an
// address that would carry the token over a network unencrypted.
func NewClient(endpoint Endpoint) (*Client, error) {
	dialer := &net.Dialer{Timeout: 20 * time.Second}
	c := &Client{endpoint: endpoint, transport: &http.Transport{
		DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{RootCAs: endpoint.Roots},
		TLSHandshakeTimeout: dialer.Timeout, IdleConnTimeout: time.Minute,
	}}
	if path, ok := strings.CutPrefix(endpoint.Address, "unix:"); ok {
		c.base = &url.URL{Scheme: "http", Host: "localhost"}
		c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", path)
		}
		return c, nil
	}
	base, err := url.Parse(strings.TrimSuffix(endpoint.Address, "/"))
	if err != nil || base.Host == "" || base.User != nil || base.Scheme != "https" && base.Scheme != "http" {
		return nil, ErrBadArguments.Errorf("the gateway's address cannot be read").
			Next("Write it as unix:PATH or https://HOST:PORT")
	}
	if ip, _ := netip.ParseAddr(base.Hostname()); base.Scheme == "http" && !ip.IsLoopback() &&
		base.Hostname() != "localhost" {
		return nil, ErrBadArguments.Errorf("%s is not on loopback, and http would expose the token", base.Host).
			Next("Use https")
	}
	base.Path = strings.TrimSuffix(base.Path, MCPPath) // an agent is given only that address
	c.base = base
	return c, nil
}

// Do calls any route of openapi.json. It sends in as JSON, unless it is nil, and reads
// the answer into out, unless that is nil. It waits for two minutes at most.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	body, err := c.open(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxAnswer))
	if err == nil && out != nil {
		err = json.Unmarshal(data, out)
	}
	if err != nil {
		return c.unanswered(err)
	}
	return nil
}

// Exchange sends a connector's signed message and returns the broker's reply. It
// sends no token, as the signature says who the connector is.
func (c *Client) Exchange(ctx context.Context, message string) (reply json.RawMessage, err error) {
	anonymous := *c
	anonymous.endpoint.Token = mask.Secret{}
	err = anonymous.Do(ctx, http.MethodPost, "/v1/observe/connector", message, &reply)
	return reply, err
}

func call[Out any](ctx context.Context, c *Client, method, path string, in any) (out Out, err error) {
	err = c.Do(ctx, method, path, in, &out)
	return out, err
}

// segment returns a slash and then name, as one segment of a path whatever it holds.
func segment(name string) string { return "/" + strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func (c *Client) open(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(Reveal(in)); err != nil {
			return nil, ErrBadArguments.Errorf("the request cannot be written as JSON: %w", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL(path), &body)
	if err != nil {
		return nil, ErrBadArguments.Errorf("the request cannot be made: %w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	return c.send(request)
}

// send returns the body of a success, or the failure that the gateway names.
func (c *Client) send(request *http.Request) (io.ReadCloser, error) {
	response, err := c.RoundTrip(request)
	if err != nil {
		return nil, c.unanswered(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var failure struct{ Code, Message string }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&failure) != nil || failure.Code == "" {
		return nil, c.unanswered(errors.New(response.Status))
	}
	return nil, fault.Code(visible.Line(failure.Code)).Errorf("%s", failure.Message)
}

func (c *Client) unanswered(err error) error {
	if errors.Is(err, context.Canceled) {
		return fault.From(err)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return ErrNoGateway.Errorf("what answers at %s is not trusted, so no token was sent: %w", c.endpoint.Address,
			err).
			Next("Use the name in its certificate, and give its authority as HOSTLINK_GATEWAY_CA or Endpoint.Roots")
	}
	return ErrNoGateway.Errorf("the gateway at %s does not answer: %w", c.endpoint.Address, err).
		Next("Check that hostlinkd runs there")
}

// Address returns that of the client's [Endpoint].
func (c *Client) Address() string { return c.endpoint.Address }

// URL returns the URL under which [Client.RoundTrip] reaches path.
func (c *Client) URL(path string) string { return c.base.String() + path }

// RoundTrip sends a request with the token, so the client can be the transport
// of an MCP client, over a Unix socket too. It refuses any other server's URL.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != c.base.Scheme || request.URL.Host != c.base.Host {
		if request.Body != nil {
			_ = request.Body.Close() // as a RoundTripper must
		}
		return nil, ErrBadArguments.Errorf("%s is not this client's gateway", request.URL.Host).
			Next("Take the URL from Client.URL")
	}
	if c.endpoint.Token.Reveal() != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.endpoint.Token.Reveal())
	}
	if c.endpoint.Transport != nil {
		return c.endpoint.Transport.RoundTrip(request)
	}
	return c.transport.RoundTrip(request)
}

// Close ends the connections that are idle.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Format names the gateway, and so never the token.
func (c *Client) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "client of "+c.endpoint.Address)
}

// The failures of the gateway and its client. Those of a link pass through.
const (
	ErrBadArguments = fault.BadArguments
	ErrNotFound     = fault.NotFound

	ErrUnauthorized fault.Code = "unauthorized"        // no token, or one that is unknown or revoked
	ErrForbidden               = fault.Forbidden       // a token of another kind than the route takes
	ErrConflict                = fault.Conflict        // the name is taken, or the thing is in use or has ended
	ErrBusy                    = fault.Busy            // the run has too many requests under way
	ErrNoGateway    fault.Code = "gateway_unreachable" // no gateway answered
)
