package pool

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// A Channel is a session channel on which nothing has been requested yet. Its
// reads and writes end when its connection does.
type Channel struct {
	ssh.Channel
	pool *Pool
	conn *conn

	apart   bool
	release sync.Once
	endJob  func() // nil unless the channel is a job's; the pool's lock guards it
	givenUp bool   // likewise

	exited chan struct{}
	status int
	closed chan struct{}
}

// Exited is closed when the server has said how the program ended. Output may
// still follow.
func (c *Channel) Exited() <-chan struct{} { return c.exited }

// Closed is closed when the server has closed the channel, or the connection
// has ended. Output that has arrived can still be read.
func (c *Channel) Closed() <-chan struct{} { return c.closed }

// Abandoned is closed when the link counts as lost, though this channel's
// connection stays open for its jobs. Whoever is no job should give up.
func (c *Channel) Abandoned() <-chan struct{} { return c.conn.abandoned }

// KeepAsJob has the channel's connection ride out an outage, until the channel is
// closed. It may be called once.
func (c *Channel) KeepAsJob() {
	release := c.pool.keep(c.conn)
	c.pool.mu.Lock()
	c.endJob = release
	late := c.givenUp
	c.pool.mu.Unlock()
	if late {
		release()
	}
}

// Current reports whether the channel is open, on a connection that the pool
// still hands out.
func (c *Channel) Current() bool {
	select {
	case <-c.closed:
		return false
	default:
	}
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	return slices.Contains(c.pool.conns, c.conn) && !c.conn.Broken()
}

// Status returns the program's exit status, or 128+n after signal n. It
// reports false as long as the server has not said.
func (c *Channel) Status() (int, bool) {
	select {
	case <-c.exited:
		return c.status, true
	default:
		return 0, false
	}
}

// Ping waits for one round trip, and reports false if the connection has ended.
// One that outlasts pingLimit with no answer is still up, or it would be silent.
// One that is abandoned has ended for all but a job that gets its answer.
func (c *Channel) Ping() bool {
	limit, abandoned := time.After(pingLimit), c.Abandoned()
	c.pool.mu.Lock()
	if c.endJob != nil {
		abandoned = nil
	}
	c.pool.mu.Unlock()
	select {
	case c.conn.pinging <- struct{}{}:
	case <-abandoned:
		return false
	case <-limit:
		return !c.conn.isAbandoned()
	}
	select {
	case alive := <-c.pool.ping(c.conn):
		if !alive {
			c.pool.remove(c.conn) // now, so that the caller's next call connects again
		}
		return alive
	case <-abandoned:
		return false
	case <-limit:
		return !c.conn.isAbandoned()
	}
}

// SendRequest is that of [ssh.Channel].
func (c *Channel) SendRequest(name string, wantReply bool, payload []byte) (bool, error) {
	granted, err := c.Channel.SendRequest(name, wantReply, payload)
	if granted && name != "pty-req" {
		c.conn.RanSession()
	}
	return granted, err
}

// OpenSSH reports whether the server says that it is OpenSSH.
func (c *Channel) OpenSSH() bool { return c.conn.isOpenSSH() }

// OpenSSH reports whether the pool is connected to a server that calls itself OpenSSH.
func (p *Pool) OpenSSH() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns) > 0 && p.conns[0].isOpenSSH()
}

// Dropbear reports whether the pool is connected to a server that calls itself Dropbear.
func (p *Pool) Dropbear() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns) > 0 && bytes.Contains(p.conns[0].ServerVersion(), []byte("dropbear"))
}

func (c *conn) isOpenSSH() bool { return bytes.Contains(c.ServerVersion(), []byte("OpenSSH")) }

// Close gives the channel up without waiting for the server. It does not end
// the program. It may be called more than once.
func (c *Channel) Close() error {
	c.release.Do(func() {
		p := c.pool
		p.mu.Lock()
		if c.givenUp = true; c.endJob != nil {
			defer c.endJob()
		}
		defer p.mu.Unlock()
		c.conn.held--
		c.conn.lastUsed = time.Now()
		if c.apart {
			c.conn.reserved = false
			p.supply()
		}
		if p.ctx.Err() == nil {
			p.tasks.Go(func() { _ = c.Channel.Close() }) // on a stalled connection even this blocks
		}
	})
	return nil
}

// serve reads the server's requests until the channel ends, and frees its place.
func (c *Channel) serve(requests <-chan *ssh.Request) {
	for request := range requests {
		if status, ok := exitStatus(request); ok {
			if _, known := c.Status(); !known {
				c.status = status
				close(c.exited)
			}
		}
		_ = request.Reply(false, nil) // fails only on a channel that has ended
	}
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	close(c.closed)
	c.conn.open--
	c.conn.ended++
	if at := slices.Index(c.conn.spares, c); at >= 0 {
		// A server that closes unused channels gets the next when one is needed.
		c.conn.spares = slices.Delete(c.conn.spares, at, at+1)
		return
	}
	p.supply()
}

func exitStatus(request *ssh.Request) (int, bool) {
	switch request.Type {
	case "exit-status":
		var exit struct{ Status uint32 }
		err := ssh.Unmarshal(request.Payload, &exit)
		return int(exit.Status), err == nil
	case "exit-signal":
		var exit struct {
			Signal string
			Rest   []byte `ssh:"rest"`
		}
		err := ssh.Unmarshal(request.Payload, &exit)
		numbers := map[string]int{
			"HUP": 1, "INT": 2, "QUIT": 3, "ILL": 4, "ABRT": 6, "FPE": 8, "KILL": 9,
			"USR1": 10, "SEGV": 11, "USR2": 12, "PIPE": 13, "ALRM": 14, "TERM": 15,
		}
		return 128 + numbers[exit.Signal], err == nil
	}
	return 0, false
}
