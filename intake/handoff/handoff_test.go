package handoff_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/handoff"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestHandoff(t *testing.T) {
	box := hosttest.Serve(t, hosttest.Options{})
	jump := hosttest.Serve(t, hosttest.Options{JumpTo: []*hosttest.Server{box}})
	given, signIn := box.Config(), box.SignIn()
	signIn.SudoPassword = mask.NewSecret(signIn.SudoPassword.Name, "Latin-1 \xe9")
	given.SignIn, given.Workdir, given.Jump = signIn, box.Dir(), new(jump.Config())
	given.Shell = targethost.ShellSFTP
	given.Jump.HostKeys = knownhosts.Verifier{}
	dir, answers := t.TempDir(), intake.Answers{{ID: "web", Typed: "box", Link: given, Options: intake.Options{MaskFound: true}}}

	_, err := handoff.Write(t.Context(), dir, answers, nil)
	require.ErrorIs(t, err, knownhosts.ErrUnknown, "nobody has accepted the jump host's key")

	given.Jump.HostKeys.Ask = func(context.Context, knownhosts.Offer) (bool, error) { return true, nil }
	folder, err := handoff.Write(t.Context(), dir, answers, nil)
	require.NoError(t, err)
	assert.Zero(t, box.Counts().SignIns)
	answers, err = handoff.Read(dir)
	require.NoError(t, err)
	_, err = handoff.Read(dir)
	require.ErrorIs(t, err, handoff.ErrNotFound)

	answer := answers[0]
	assert.Equal(t, []string{"web", "box", box.Dir()}, []string{answer.ID, answer.Typed, answer.Link.Workdir})
	assert.Equal(t, targethost.ShellSFTP, answer.Link.Shell)
	assert.True(t, answer.MaskFound)
	assert.Regexp(t, "(?s)trust was pin.*trust was person", answer.Notes)
	handed, err := answer.Link.SignIn.Load(t.Context())
	require.NoError(t, err)
	assert.Equal(t, signIn.SudoPassword.Reveal(), handed.SudoPassword.Reveal())
	require.Equal(t, jump.Addr().Addr(), answer.Link.Jump.IP, "the link's side resolves nothing")
	answer.Link.Jump.Dial = jump.DialContext
	link, err := targethost.Connect(t.Context(), answer.Link)
	require.NoError(t, err)
	assert.Equal(t, "handoff", link.Info().Source)
	require.NoError(t, link.Close())
	require.NoError(t, box.ChangeHostKeys())
	_, err = targethost.Connect(t.Context(), answer.Link)
	require.ErrorIs(t, err, knownhosts.ErrChanged)

	require.NoError(t, folder.Close())
	require.NoError(t, folder.Close())
	assert.NoDirExists(t, dir)
}

func TestHandoffThatIsNeverRead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "handoff")
	folder, err := handoff.Write(t.Context(), dir, nil, nil)
	require.NoError(t, err)
	require.NoError(t, folder.Close())
	assert.NoDirExists(t, dir)
}

func TestHandoffRefusals(t *testing.T) {
	precious := filepath.Join(t.TempDir(), "precious")
	require.NoError(t, os.WriteFile(precious, nil, 0o600))
	for _, dir := range []string{filepath.Dir(precious), precious} {
		_, err := handoff.Write(t.Context(), dir, nil, nil)
		require.ErrorContains(t, err, "new or empty")
		assert.FileExists(t, precious)
	}

	link := hosttest.Serve(t, hosttest.Options{}).Config()
	link.SignIn = targethost.SignIn{AgentSocket: filepath.Join(t.TempDir(), "agent")}
	_, err := handoff.Write(t.Context(), t.TempDir(), intake.Answers{{ID: "server", Link: link}}, nil)
	require.ErrorContains(t, err, "ssh-agent cannot be handed over")
}

func TestVersion1StillOpens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	answers, err := handoff.Read(dir)
	require.NoError(t, err)
	link := answers[0].Link
	signIn, err := link.SignIn.Load(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "admin@box.test:22 10.0.0.7 [10.0.0.0/8] /srv login sudo SHA256:LXEWQrcmsEQBYnyp+6wy9chTD7GQPMTbAiWHF5IaSIE",
		fmt.Sprintf("%s %s %s %s %s %s %s", link.Address, link.IP, link.Policy.Networks, link.Workdir, signIn.Password.Reveal(), signIn.SudoPassword.Reveal(), link.HostKeys.Pin))
}

func TestVersion2StillOpens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v2")))
	answers, err := handoff.Read(dir)
	require.NoError(t, err)
	assert.Equal(t, targethost.ShellRaw, answers[0].Link.Shell)
}

func TestARefusedHandoffIsDeletedToo(t *testing.T) {
	for content, says := range map[string]string{
		`{"data":"hunter2","version":4}`: `newer_format: .*answers.json has version 4.*deleted`,
		`{"version":1,"data":[hunter2`:   `storage_failed: .*answers.json is damaged`,
	} {
		path := filepath.Join(t.TempDir(), "answers.json")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := handoff.Read(filepath.Dir(path))
		require.Error(t, err)
		assert.Regexp(t, says, err.Error())
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NoFileExists(t, path)
	}
}
