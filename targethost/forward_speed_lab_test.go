//go:build lab

package targethost_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/forward"
)

const (
	downloadSize = 128 << 20
	// zeros prints its port, and sends each client downloadSize bytes.
	zeros = `perl -MIO::Socket::INET -e '$|=1; $s=IO::Socket::INET->new(LocalAddr=>"127.0.0.1",Listen=>5); print $s->sockport,"\n";
$b="\0"x(1<<20); while($c=$s->accept){print $c $b for 1..128; close $c}'`
	// greeter prints its port, and sends each client one word.
	greeter = `perl -MIO::Socket::INET -e '$|=1; $s=IO::Socket::INET->new(LocalAddr=>"127.0.0.1",Listen=>5); print $s->sockport,"\n";
while($c=$s->accept){print $c "hello"; close $c}'`
)

// BenchmarkLabForward downloads through a local forward, ours and that of ssh -L.
func BenchmarkLabForward(b *testing.B) {
	for name, host := range map[string]lab.Host{"near": {}, "far": {Far: true}} {
		config := lab.Config(b, host)
		link := connect(b, config)
		source := startSource(b, link, zeros)

		ours, theirs := filepath.Join(b.TempDir(), "ours"), filepath.Join(b.TempDir(), "theirs")
		listener, err := net.Listen("unix", ours)
		require.NoError(b, err)
		go func() {
			_ = forward.Join(b.Context(), listener, func(ctx context.Context) (net.Conn, error) { return link.DialContext(ctx, "tcp", source) })
		}()
		forwardWithSSH(b, config.Address, theirs+":"+source)

		for _, socket := range []string{ours, theirs} {
			b.Run(name+"/"+filepath.Base(socket), func(b *testing.B) {
				b.SetBytes(downloadSize)
				for b.Loop() {
					conn, err := net.Dial("unix", socket)
					require.NoError(b, err)
					n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 256<<10))
					require.NoError(b, err)
					require.EqualValues(b, downloadSize, n)
					require.NoError(b, conn.Close())
				}
			})
		}
	}
}

// BenchmarkLabForwardExchange makes a short connection through a link. Until its
// first command OpenSSH holds small packets back, which would cost each one 40 ms.
func BenchmarkLabForwardExchange(b *testing.B) {
	config := lab.Config(b, lab.Host{})
	used := connect(b, config)
	source := startSource(b, used, greeter)
	for name, link := range map[string]*targethost.Link{"after a command": used, "before any command": connect(b, config)} {
		exchange := func(b *testing.B) {
			b.Helper()
			conn, err := link.DialContext(b.Context(), "tcp", source)
			require.NoError(b, err)
			word, err := io.ReadAll(conn)
			require.NoError(b, err)
			require.Equal(b, "hello", string(word))
			require.NoError(b, conn.Close())
		}
		for range 100 { // past the opening bytes, which are acknowledged at once
			exchange(b)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				exchange(b)
			}
		})
	}
}

// startSource runs line on the server, and returns the address at which it listens.
func startSource(b *testing.B, link *targethost.Link, line string) string {
	b.Helper()
	reader, writer := io.Pipe()
	_, err := link.Start(b.Context(), targethost.Command{Line: line, Stdout: writer})
	require.NoError(b, err)
	port, err := bufio.NewReader(reader).ReadString('\n')
	require.NoError(b, err)
	return "127.0.0.1:" + strings.TrimSpace(port)
}

func forwardWithSSH(b *testing.B, server targethost.Address, route string) {
	b.Helper()
	dir := lab.Env(b, "LAB")
	ssh := exec.CommandContext(b.Context(), "ssh", "-F", os.DevNull, "-i", dir+"/id", "-o", "UserKnownHostsFile="+dir+"/known_hosts",
		"-L", route, fmt.Sprintf("%s@%s", server.User, server.Host), "echo ready; exec cat")
	_, err := ssh.StdinPipe() // cat, and so the forward, lasts while this is open
	require.NoError(b, err)
	stdout, err := ssh.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, ssh.Start())
	b.Cleanup(func() { _ = ssh.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(b, err)
}
