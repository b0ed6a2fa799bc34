//go:build lab

package targethost_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/forward"
)

// Each request goes out through one forward and comes home through another.
func TestLabHTTPThroughForwards(t *testing.T) {
	for _, port := range []uint16{lab.OpenSSH, lab.Dropbear} {
		t.Run(fmt.Sprint(port), func(t *testing.T) {
			link := connect(t, lab.Config(t, lab.Host{Port: port}))
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello\n") }))
			defer web.Close()
			there, err := link.Listen(t.Context(), "tcp", "127.0.0.1:0")
			require.NoError(t, err)
			go func() {
				_ = forward.Join(t.Context(), there, func(context.Context) (net.Conn, error) { return net.Dial("tcp", web.Listener.Addr().String()) })
			}()

			fetch := fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/%d; printf 'GET / HTTP/1.0\r\n\r\n' >&3; tail -n1 <&3`, there.Addr().(*net.TCPAddr).Port)
			assert.Equal(t, "hello\n", run(t, link, targethost.Command{Line: fetch}).Stdout)

			client := http.Client{Transport: &http.Transport{DialContext: link.DialContext, DisableKeepAlives: true}}
			for range 30 {
				response, err := client.Get("http://" + there.Addr().String())
				require.NoError(t, err)
				body, err := io.ReadAll(response.Body)
				require.NoError(t, err)
				require.NoError(t, response.Body.Close())
				require.Equal(t, "hello\n", string(body))
			}

			echo, err := link.Listen(t.Context(), "tcp", "127.0.0.1:0")
			require.NoError(t, err)
			echoAfterEOF(t, echo)
			requireEcho(t, link.DialContext, echo.Addr())
		})
	}
}

func TestLabListenersComeBack(t *testing.T) {
	config := lab.Config(t, lab.Host{})
	events, wires := forwardEvents(&config), tapWires(t, &config)
	link, witness := connect(t, config), connect(t, lab.Config(t, lab.Host{}))
	socket := "/tmp/" + rand.Text()
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": socket} {
		listener, err := link.Listen(t.Context(), network, address)
		require.NoError(t, err)
		echoAfterEOF(t, listener)
		first := <-events
		(<-wires).abandon() // so the server still holds the address
		select {
		case again := <-events:
			assert.Equal(t, first, again)
		case <-time.After(30 * time.Second):
			t.Fatalf("%s did not come back", first)
		}
		requireEcho(t, witness.DialContext, listener.Addr())
		require.NoError(t, listener.Close())
	}
	assert.Equal(t, 1, run(t, link, targethost.Command{Line: "test -e " + socket}).Status, "the socket's file is gone")
}
