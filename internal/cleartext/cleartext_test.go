package cleartext_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/cleartext"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]bool{
		"https://gateway.test":          true,
		"http://127.0.0.1:8080":         true,
		"http://[::1]:8080":             true,
		"http://localhost":              true,
		"http://gateway.test":           false,
		"http://192.0.2.1":              false,
		"http://localhost.gateway.test": false,
		"http://localhost@gateway.test": false,
		"ftp://localhost":               false,
		"":                              false,
	} {
		u, err := url.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, cleartext.Safe(u), text)
	}
}
