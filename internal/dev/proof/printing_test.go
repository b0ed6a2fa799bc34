package proof_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// printedFromAField returns all that fmt and slog make of a user's struct. In an
// unexported field, no method of the value can stand in their way.
func printedFromAField[T any](value T) string {
	holder := struct {
		hidden T
		Shown  T
	}{value, value}
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		fmt.Fprintf(&out, verb, holder)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "holder", holder)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "holder", holder)
	return out.String()
}

func TestNoTypePrintsItsSecretFromAnUnexportedField(t *testing.T) {
	const value = "CANARY-canary-CANARY-canary-3210" // as long as a key's seed
	block, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed([]byte(value)), "")
	require.NoError(t, err)
	keyFile := filepath.Join(t.TempDir(), "signer")
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))
	signer, err := receipt.LoadSigningKey(keyFile)
	require.NoError(t, err)

	secret := mask.NewSecret("name", value)
	signIn := targethost.SignIn{Keys: []targethost.Key{{PEM: secret, Passphrase: secret}}, Password: secret}
	config := targethost.Config{Address: targethost.Address{User: "a", Host: "box.test"}, SignIn: signIn, Lazy: true}
	link, err := targethost.Connect(t.Context(), config)
	require.NoError(t, err)
	defer link.Close()
	client, err := api.NewClient(api.Endpoint{Address: "https://gateway.test", Token: secret})
	require.NoError(t, err)
	answers, standIn := intake.Answers{{Link: config}}, tools.StandIn{Secret: secret}

	reveals := func(printed string) bool {
		start := []byte(value[:8])
		return strings.Contains(printed, string(start)) || strings.Contains(printed, strings.Trim(fmt.Sprintf("%d", start), "[]"))
	}
	require.True(t, reveals(printedFromAField(ed25519.NewKeyFromSeed([]byte(value)))), "a bare key does show")
	for _, printed := range []string{
		printedFromAField(secret), printedFromAField(mask.New(secret)), printedFromAField(*mask.New(secret)),
		printedFromAField(signIn), printedFromAField(config), printedFromAField(link),
		printedFromAField(answers), printedFromAField(standIn),
		printedFromAField(runner.Config{Answers: answers, StandIns: []tools.StandIn{standIn}, SigningKey: signer}),
		printedFromAField(gateway.Config{SigningKey: signer}),
		printedFromAField(gateway.Handoff{Token: secret, SigningKey: signer}),
		printedFromAField(client), printedFromAField(api.Endpoint{Token: secret}),
		printedFromAField(api.NewHost{SignIn: api.SignIn{Key: secret, Password: secret}}),
		printedFromAField(api.NewSecret{Value: secret}), printedFromAField(api.StartedRun{Token: secret}),
		printedFromAField(api.IssuedToken{Value: secret}), printedFromAField(observe.Invitation{Token: secret}),
	} {
		assert.False(t, reveals(printed), printed)
	}
}
