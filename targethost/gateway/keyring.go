package gateway

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func newToken(role api.Role) (value, hash string) {
	value = "hl_" + string(role) + "_" + rand.Text()
	return value, hashToken(value)
}

// hashToken needs no salt or slow hash, since a token has 128 random bits.
func hashToken(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:])
}

// A holder is whoever has one valid token.
type holder struct {
	token  api.Token
	run    *run            // for an agent alone
	life   context.Context // ends when the token is revoked
	revoke context.CancelFunc
}

// A keyring has the valid tokens, by hash. Its zero value has none.
type keyring struct{ holders sync.Map }

func (k *keyring) add(life context.Context, hash string, token api.Token, run *run) {
	h := &holder{token: token, run: run}
	h.life, h.revoke = context.WithCancel(life)
	k.holders.Store(hash, h)
}

// revoke also cancels the token's requests that are under way.
func (k *keyring) revoke(hash string) {
	if h, ok := k.holders.LoadAndDelete(hash); ok {
		h.(*holder).revoke()
	}
}

// find returns the holder of a request's token, or nil.
func (k *keyring) find(r *http.Request) *holder { return k.holderOf(bearerToken(r)) }

// holderOf returns the holder of a token, or nil.
func (k *keyring) holderOf(token string) *holder {
	if h, ok := k.holders.Load(hashToken(token)); ok {
		return h.(*holder)
	}
	return nil
}

// bearerToken returns a request's token, or "".
func bearerToken(r *http.Request) string {
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return value
	}
	return ""
}
