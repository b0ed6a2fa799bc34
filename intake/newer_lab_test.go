//go:build lab

package intake_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

func TestNewerKeyTypeSignsInThroughTheAgent(t *testing.T) {
	if !lab.Newer() {
		t.Skip("it takes a current OpenSSH: run .ci/servers")
	}
	dir, err := os.MkdirTemp(lab.Env(t, "LAB"), "key") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	key := dir + "/id_mldsa44_ed25519"
	agent := lab.Root(t, fmt.Sprintf(`ssh-keygen -q -t mldsa44-ed25519 -N '' -f %s
		cat %[1]s.pub >>~plain/.ssh/authorized_keys
		eval "$(ssh-agent -a %s/agent)" >/dev/null; ssh-add -q %[1]s; echo $SSH_AGENT_PID`, key, dir))
	defer lab.Root(t, "kill "+strings.TrimSpace(agent))

	w := newComputer(t)
	w.sshConfig("IdentitiesOnly yes\nIdentityFile " + key)
	flags := intake.Flags{Server: one("plain@" + lab.Env(t, "LAB_NEAR")), Fingerprint: one(lab.Env(t, "LAB_FINGERPRINT"))}
	const says = "type ssh-mldsa44-ed25519, which hostlink can use only through the ssh-agent. Load it with ssh-add"
	require.Error(t, w.refusal(flags, fault.SignInMissing, says))
	named := flags
	named.Key = one(key)
	require.Error(t, w.refusal(named, fault.BadKey, says))

	w.env["SSH_AUTH_SOCK"] = dir + "/agent"
	assert.Equal(t, "ssh-agent", w.connect(w.collect(flags)).Method)
}
