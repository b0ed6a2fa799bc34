//go:build lab

package intake_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestLabFourHostsOneBehindAJumpHost(t *testing.T) {
	w := newComputer(t)
	near, far, files := lab.Env(t, "LAB_NEAR"), lab.Env(t, "LAB_FAR"), lab.Env(t, "LAB")
	w.env["PASSWORD"], w.env["PHRASE"] = lab.Env(t, "LAB_PASSWORD"), lab.Env(t, "LAB_PASSPHRASE")
	w.sshConfig(fmt.Sprintf(`Host behind
	HostName %s
	User nopass
	ProxyJump plain@%s
Host *
	IdentityFile %[3]s/id
	UserKnownHostsFile %[3]s/known_hosts
`, far, near, files))
	m, err := manifest.FromIDs("behind", "interactive", "locked", "dropbear")
	require.NoError(t, err)
	answers, err := w.desk.Collect(t.Context(), &m, intake.Flags{
		Server: []string{
			"behind=behind", fmt.Sprintf("interactive=admin@%s:%d", near, lab.KeyboardInteractive),
			"locked=root@" + near, fmt.Sprintf("dropbear=busy@%s:%d", near, lab.Dropbear),
		},
		Password: one("interactive=PASSWORD"), Key: one("locked=" + files + "/id_locked"), Passphrase: one("locked=PHRASE"),
	})
	require.NoError(t, err)

	for i, want := range []string{"nopass key", "admin keyboard-interactive", "root key", "busy key"} {
		link, err := targethost.Connect(t.Context(), answers[i].Link)
		require.NoError(t, err)
		var out strings.Builder
		_, err = link.Run(t.Context(), targethost.Command{Line: "id -un", Stdout: &out})
		require.NoError(t, err)
		assert.Equal(t, want, strings.TrimSpace(out.String())+" "+link.Info().Method)
		assert.Equal(t, i == 0, link.Info().Jump != nil)
		require.NoError(t, link.Close())
	}
}

func TestLabWrongSudoPasswordIsNotSaved(t *testing.T) {
	w := newComputer(t)
	password := lab.Env(t, "LAB_PASSWORD")
	login := turn{intake.TopicPassword, password}
	p := w.expect(byPassword, login, turn{intake.TopicSudoPassword, "not the one"}, turn{intake.TopicSudoPassword, password}, save)
	flags := intake.Flags{
		Server:      one(fmt.Sprintf("admin@%s:%d", lab.Env(t, "LAB_NEAR"), lab.KeyboardInteractive)),
		Fingerprint: one(lab.Env(t, "LAB_FINGERPRINT")),
	}
	assert.Contains(t, w.collect(flags).Notes[0], "sudo password was checked")
	assert.Contains(t, p.told, "sudo_password_wrong")
	saved := w.collect(flags)
	assert.Equal(t, password, w.signIn(saved).SudoPassword.Reveal())
	assert.Empty(t, saved.Notes)
}

func TestLabWrongSudoPasswordInAVariableIsTriedOnce(t *testing.T) {
	w := newComputer(t)
	w.env["SUDO"] = "not the one"
	w.expect(byPassword, turn{intake.TopicPassword, lab.Env(t, "LAB_PASSWORD")})
	flags := intake.Flags{Server: one("admin@" + lab.Env(t, "LAB_NEAR")), Fingerprint: one(lab.Env(t, "LAB_FINGERPRINT")), SudoPassword: one("SUDO")}
	_ = w.refusal(flags, targethost.ErrSudoPasswordWrong, "admin@")
}
