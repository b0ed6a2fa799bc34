package knownhosts_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/knownhosts"
)

func TestGoldenList(t *testing.T) {
	const golden = "testdata/known_hosts.v1"
	records := must(knownhosts.Verifier{OwnFile: golden}.Accepted())
	require.Len(t, records, 3)

	v := knownhosts.Verifier{OwnFile: filepath.Join(t.TempDir(), "known_hosts")}
	for range 2 {
		require.NoError(t, v.Accept(t.Context(), "Box.Example.com", 22, records[0].Key))
		require.NoError(t, v.Accept(t.Context(), "10.0.0.5", 2222, records[1].Key))
		require.NoError(t, v.Accept(t.Context(), "2001:DB8:0::1", 22, records[2].Key))
	}
	assert.Equal(t, string(must(os.ReadFile(golden))), string(must(os.ReadFile(v.OwnFile))))
	if runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), must(os.Stat(v.OwnFile)).Mode())
	}
}

func TestSSHReadsTheOwnList(t *testing.T) {
	addr := serve(t, allKeys...)
	v := knownhosts.Verifier{OwnFile: list(t, ""), Ask: sayYes}
	_, _, err := connect(t.Context(), v, addr, "127.0.0.1", uint16(addr.Port))
	require.NoError(t, err)
	require.NoError(t, askSSH(t, addr.Port, []string{"UserKnownHostsFile=" + v.OwnFile}))
}

func TestANewerListIsRefused(t *testing.T) {
	v := knownhosts.Verifier{OwnFile: list(t, "# hostlink known_hosts, version 2\nbox <ed>\n")}
	err := verify(t.Context(), v, edKey)
	require.ErrorIs(t, err, knownhosts.ErrNewerFormat)
	require.ErrorContains(t, err, "version 2")
	_, err = v.Forget(t.Context(), "box", 22)
	require.ErrorIs(t, err, knownhosts.ErrNewerFormat)
}

func TestForget(t *testing.T) {
	const kept = "# a note\n[box]:2222 <ed>\n@revoked box <rsa>\n@cert-authority box <ca>\nbroken\n"
	v := knownhosts.Verifier{UserFiles: []string{list(t, "box <ec>")}, OwnFile: list(t, "box <old>\n"+kept+"box <ed>")}
	forgotten := must(v.Forget(t.Context(), "BOX", 22))
	require.Len(t, forgotten, 2)
	assert.Equal(t, fingerprint(oldKey), forgotten[0].Fingerprint)
	assert.Equal(t, expand(kept), string(must(os.ReadFile(v.OwnFile))))
	assert.Empty(t, must(v.Forget(t.Context(), "box", 22)))
	assert.Equal(t, knownhosts.UserFile, must(v.Lookup(t.Context(), "box", 22))[0].Source)
}

func TestAcceptRefuses(t *testing.T) {
	user := list(t, "box <old>\n@revoked gone <ed>\n")
	v := knownhosts.Verifier{UserFiles: []string{user}, OwnFile: filepath.Join(t.TempDir(), "own")}
	require.ErrorIs(t, v.Accept(t.Context(), "box", 22, edKey.PublicKey()), knownhosts.ErrChanged)
	require.ErrorIs(t, v.Accept(t.Context(), "gone", 22, edKey.PublicKey()), knownhosts.ErrRevoked)
	for _, host := range []string{"", "*", "a,b", "a b", "a\nb", "#a", "@revoked", "|1|a|b", "\ufeffa"} {
		require.ErrorIs(t, v.Accept(t.Context(), host, 22, edKey.PublicKey()), knownhosts.ErrBadAddress, host)
	}
	assert.NoFileExists(t, v.OwnFile)
	v.OwnFile = user
	require.ErrorIs(t, v.Accept(t.Context(), "new", 22, edKey.PublicKey()), knownhosts.ErrBadArguments)
}

func TestAcceptKeepsALinkAndAnUnfinishedLine(t *testing.T) {
	target, link := list(t, "other <old>"), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Skip("no symbolic links:", err)
	}
	require.NoError(t, knownhosts.Verifier{OwnFile: link}.Accept(t.Context(), "box", 22, edKey.PublicKey()))
	assert.Len(t, must(knownhosts.Verifier{OwnFile: target}.Accepted()), 2)
}

func TestAKeyRecordedWhileThePersonReadsWins(t *testing.T) {
	other := knownhosts.Verifier{OwnFile: list(t, "")}
	v := other
	v.Ask = func(ctx context.Context, _ knownhosts.Offer) (bool, error) {
		return true, other.Accept(ctx, "box", 22, oldKey.PublicKey())
	}
	err := verify(t.Context(), v, edKey)
	require.ErrorIs(t, err, knownhosts.ErrChanged)
}

func TestManyProcessesAcceptAtOnce(t *testing.T) {
	testkit.Slow(t)
	const variable, processes = "KNOWNHOSTS_TEST_LIST", 50
	if path := os.Getenv(variable); path != "" {
		v := knownhosts.Verifier{OwnFile: path}
		require.NoError(t, v.Accept(t.Context(), fmt.Sprint("host", os.Getpid()), 22, edKey.PublicKey()))
		return
	}
	v := knownhosts.Verifier{OwnFile: filepath.Join(t.TempDir(), "new", "known_hosts")}
	var group errgroup.Group
	for range processes {
		child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+v.OwnFile)
		group.Go(child.Run)
	}
	require.NoError(t, group.Wait())
	assert.Len(t, must(v.Accepted()), processes)
}
