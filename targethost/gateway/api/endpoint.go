package api

import (
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/mask"
)

// Where a gateway is found.
const (
	// LocalDir is a gateway's usual folder, under hostlink's home. It holds
	// SocketFile and TokenFile, the first operator's copy of their token.
	LocalDir   = "gateway"
	SocketFile = "hostlinkd.sock"
	TokenFile  = "operator.token"

	// MCPPath is where an agent finds its tools.
	MCPPath = "/mcp"
)

// An Endpoint is the way to one gateway.
type Endpoint struct {
	// Address is unix:PATH, https://HOST[:PORT], or http:// on loopback.
	Address string
	// Token is sent as a bearer token. Empty sends none.
	Token mask.Secret
	// Roots are the authorities to trust for https. Nil means the system's.
	Roots *x509.CertPool
	// Transport carries the requests. Nil means one of the client's own, as Address and Roots say.
	Transport http.RoundTripper
}

// Locate finds the gateway as the command line does: at $HOSTLINK_GATEWAY with
// $HOSTLINK_GATEWAY_TOKEN, trusting the PEM file $HOSTLINK_GATEWAY_CA if that is
// set. Without them it is the gateway under hostlink's home, with its token file.
//
// That file's token goes to the socket beside it and nowhere else, since any
// user can take a port on loopback while the gateway is down. Nor does it take the
// place of a token that is set and empty.
func Locate(home string) (Endpoint, error) {
	endpoint, err := At(os.Getenv("HOSTLINK_GATEWAY"))
	if err != nil || endpoint.Address != "" {
		return endpoint, err
	}
	dir := filepath.Join(home, LocalDir)
	endpoint.Address = "unix:" + filepath.Join(dir, SocketFile)
	if endpoint.Token.Reveal() != "" {
		return endpoint, nil
	}
	if _, set := os.LookupEnv("HOSTLINK_GATEWAY_TOKEN"); set { // from a member's token that is missing, say
		return Endpoint{}, ErrBadArguments.Errorf("HOSTLINK_GATEWAY_TOKEN is empty").
			Next("Give it a token, or unset it to act as the operator")
	}
	text, err := localfile.ReadText(filepath.Join(dir, TokenFile), 4096)
	if err != nil {
		return Endpoint{}, ErrNoGateway.Errorf("there is no operator's token: %w", err).
			Next("Start hostlinkd, or set HOSTLINK_GATEWAY and HOSTLINK_GATEWAY_TOKEN")
	}
	endpoint.Token = mask.NewSecret("token", strings.TrimSpace(string(text)))
	return endpoint, nil
}

// At is [Locate] for an address that is known. It never reads a token file.
func At(address string) (Endpoint, error) {
	endpoint := Endpoint{
		Address: strings.TrimSpace(address),
		Token:   mask.NewSecret("token", strings.TrimSpace(os.Getenv("HOSTLINK_GATEWAY_TOKEN"))),
	}
	if path := os.Getenv("HOSTLINK_GATEWAY_CA"); path != "" {
		text, err := localfile.ReadText(path, 1<<20)
		if endpoint.Roots = x509.NewCertPool(); err != nil || !endpoint.Roots.AppendCertsFromPEM(text) {
			return Endpoint{}, ErrBadArguments.Errorf("no certificate can be read from %s", path).
				Next("Set HOSTLINK_GATEWAY_CA to a PEM file")
		}
	}
	return endpoint, nil
}

// Health is the answer of a gateway that works.
type Health struct {
	Status string `json:"status"` // "ok"
}
