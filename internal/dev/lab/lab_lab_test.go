//go:build lab

package lab_test

import (
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
	"github.com/hostlink-sdk/hostlink/targethost"
)

func TestLabConfigSignsInEverywhere(t *testing.T) {
	for host, method := range map[lab.Host]string{
		{}:                                    "key",
		{Account: "plain", Password: true}:    "password",
		{Account: "root", Far: true}:          "key",
		{Port: lab.KeyboardInteractive}:       "keyboard-interactive",
		{Port: lab.NoSFTP}:                    "key",
		{Port: lab.OneSession}:                "key",
		{Port: lab.Dropbear}:                  "key",
		{Port: lab.SFTPOnly}:                  "key",
		{Account: "sftponly", Password: true}: "password",
	} {
		link, err := targethost.Connect(t.Context(), lab.Config(t, host))
		require.NoError(t, err, "%+v", host)
		assert.Equal(t, method, link.Info().Method, "%+v", host)
		require.NoError(t, link.Close())
	}
}

func TestLabRootActsOnTheServer(t *testing.T) {
	assert.Equal(t, "0\nadmin\n", lab.Root(t, "cat; id -u; stat -c %U /home/admin"))
}

func TestLabSFTPOnlyAccountRunsNoCommand(t *testing.T) {
	dir := lab.Env(t, "LAB")
	address := lab.Config(t, lab.Host{Account: "sftponly"}).Address
	out, err := exec.CommandContext(t.Context(), "ssh", "-F", "none", "-o", "BatchMode=yes", "-i", filepath.Join(dir, "id"),
		"-o", "UserKnownHostsFile="+filepath.Join(dir, "known_hosts"), "ssh://"+address.String(), "id").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "sftp connections only")
}

func TestLabCutStopsTheFarLinkUntilTheTestEnds(t *testing.T) {
	reaches := func(variable string, limit time.Duration) bool {
		conn, err := net.DialTimeout("tcp", net.JoinHostPort(lab.Env(t, variable), "22"), limit)
		return err == nil && conn.Close() == nil
	}
	t.Run("cut", func(t *testing.T) {
		lab.Cut(t)
		assert.False(t, reaches("LAB_FAR", 300*time.Millisecond))
		assert.True(t, reaches("LAB_NEAR", 10*time.Second))
	})
	assert.True(t, reaches("LAB_FAR", 10*time.Second))
}

func TestLabReadmesCommandRuns(t *testing.T) {
	r := manual.Follow(t, "internal/dev/lab/README.md", t.TempDir())
	script, err := filepath.Abs("lab")
	require.NoError(t, err)
	r.Fit = []string{"internal/dev/lab/lab", "'" + script + "'", "ssh -i", "ssh -F none -i"}
	assert.Contains(t, r.Shell(r.Next()), "load average")
}
