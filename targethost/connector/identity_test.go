//go:build linux

package connector

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func (w *world) hello() error {
	_, err := w.connector.send(w.t.Context(), relay.Message{Verb: relay.Hello})
	return err
}

func TestARotationSurvivesAFaultAtEachStep(t *testing.T) {
	for name, fail := range map[string]func(w *world) (mend func()){
		"the new key cannot be saved": func(w *world) func() {
			path := w.connector.IdentityFile
			w.connector.IdentityFile = filepath.Join(filepath.Dir(path), strings.Repeat("x", 255)) // no room for a longer name beside it
			require.NoError(w.t, os.Link(path, w.connector.IdentityFile))
			return func() { w.connector.IdentityFile = path }
		},
		"the message is lost": func(w *world) func() {
			w.trouble = func(func()) error { return errCut }
			return func() {}
		},
		"the reply is lost": func(w *world) func() {
			w.trouble = func(pass func()) error { pass(); return errCut }
			return func() {}
		},
		"the old key cannot be replaced": func(w *world) func() {
			dir := filepath.Dir(w.connector.IdentityFile)
			w.trouble = func(pass func()) error {
				pass()
				return errors.Join(os.Rename(dir, dir+".away"), os.WriteFile(dir, nil, 0o600))
			}
			return func() { require.NoError(w.t, errors.Join(os.Remove(dir), os.Rename(dir+".away", dir))) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			old, err := readIdentity(w.connector.IdentityFile)
			require.NoError(t, err)
			token := w.invite()
			w.at = relay.Enrol
			mend := fail(w)
			err = w.connector.Enrol(t.Context(), token)
			mend()
			require.Error(t, err)

			require.NoError(t, w.connector.Enrol(t.Context(), token))
			require.NoError(t, w.hello())
			_, err = w.connector.sendAs(t.Context(), old.Seed, relay.Message{Verb: relay.Hello})
			require.ErrorIs(t, err, observe.ErrConnectorRefused)
		})
	}
}

func TestARevokedConnectorDoesNotStart(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, w.RevokeConnector(w.owner, "dc1"))
	require.ErrorIs(t, w.connector.Run(t.Context()), observe.ErrConnectorRefused)
	require.ErrorIs(t, Connector{IdentityFile: w.connector.IdentityFile}.Run(t.Context()), observe.ErrBadArguments)
	require.ErrorContains(t, Connector{Broker: w}.Enrol(t.Context(), w.invite()), "Set Connector.IdentityFile")
}

func TestIdentityOfVersion1StillOpens(t *testing.T) {
	id, err := readIdentity("testdata/identity-v1.json")
	require.NoError(t, err)
	assert.Equal(t, "4V7QoF0btQuHyLAEdtEHxC6d1QrnKstJ0JOBzTAW4hE=", base64.StdEncoding.EncodeToString(id.Seed))

	w := newWorld(t)
	const newer = `{"version":2,"seed":{}}`
	require.NoError(t, os.WriteFile(w.connector.IdentityFile, []byte(newer), 0o600))
	require.ErrorContains(t, w.connector.Run(t.Context()), "newer_format: "+w.connector.IdentityFile+" has version 2")
	require.ErrorIs(t, w.connector.Enrol(t.Context(), w.invite()), fault.NewerFormat)
	kept, err := os.ReadFile(w.connector.IdentityFile)
	require.NoError(t, err)
	assert.JSONEq(t, newer, string(kept))
}
