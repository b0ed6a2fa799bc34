//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/broker"
)

func TestEnrolmentTokenIsTypedUnseen(t *testing.T) {
	b, err := broker.Open(t.Context(), broker.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	defer b.Close()
	require.NoError(t, b.Enable("shop"))
	token, err := b.InviteConnector(broker.Caller{Project: "shop", Name: "alice", Scopes: []broker.Scope{broker.ScopeManage}}, "dc1")
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(b.ServeConnector))
	defer server.Close()

	s := newStage(t, t.TempDir())
	s.env = append(s.env, "HOSTLINK_GATEWAY="+server.URL)
	d := s.atTerminal("connector", "enrol")
	d.answer("Enrolment token", token.Value)
	shown := d.ends(0)
	assert.Contains(t, shown, "new identity")
	assert.NotContains(t, shown, token.Value)
}

func TestAConnectorIsNotToldToGetAToken(t *testing.T) {
	shown := newStage(t, t.TempDir()).atTerminal("connector", "enrol").ends(1)
	assert.Contains(t, shown, "Set HOSTLINK_GATEWAY to")
	assert.NotContains(t, shown, "TOKEN")
}
