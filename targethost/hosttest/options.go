package hosttest

import "time"

// Options shape a server. The zero value is a well-behaved one.
type Options struct {
	// Name is the server's made-up name. Empty means "server.test".
	Name string
	// Version is the software that the server claims to be, such as
	// "OpenSSH_9.2". Empty means "hosttest".
	Version string
	// Banner is sent before the sign-in. Empty means none.
	Banner string
	// HostKeyTypes lists the host keys to generate, from "ssh-ed25519",
	// "ecdsa-sha2-nistp256" and "ssh-rsa". Empty means ed25519 alone.
	HostKeyTypes []string
	// Prompts makes keyboard-interactive the only way in. Each is asked in a
	// round of its own, and the password is the answer to all of them.
	// Empty means that the key and the password methods work instead.
	Prompts []string
	// Code is a second step after the key or the password: the answer to the
	// question "Verification code: ". Empty means that there is none.
	Code string
	// LetsInAfter has the server take no credentials, and let a client in this long
	// after its Banner, as Tailscale's does once a link has been visited.
	LetsInAfter time.Duration

	// Shell is the account's login shell. Empty means sh.
	Shell string
	// Env holds NAME=value pairs that add to the commands' environment or
	// replace parts of it. Without them it has this process's PATH, the server's
	// own HOME, TMPDIR, SHELL, USER and LOGNAME, and the HOSTTEST variable by
	// which Close knows its processes.
	Env []string
	// ForcedCommand runs in place of every command, shell and subsystem, with
	// what was asked for in SSH_ORIGINAL_COMMAND. Empty means none.
	ForcedCommand string

	// MaxSessions limits the session channels on one connection, counting closed
	// ones whose command still runs. Zero means 10.
	MaxSessions int
	// MaxConnections is how many connections may be open at once; the server
	// hangs up on further ones. Zero means no limit.
	MaxConnections int
	// NoSFTP refuses the SFTP subsystem.
	NoSFTP bool
	// SFTPOnly answers every command and shell with a notice and status 1.
	SFTPOnly bool
	// NoSignals refuses signal requests, as OpenSSH does for root.
	NoSignals bool
	// NoForwards refuses forwards in both directions.
	NoForwards bool
	// JumpTo lists the servers for which this one is a jump host, by address or
	// by name. Besides these, a TCP forward reaches loopback only.
	JumpTo []*Server

	// InMemory opens no port: [Server.DialContext] joins its caller to the server
	// by pipes. Started inside a [testing/synctest] bubble, such a server lets time
	// limits run out at once. The bubble's clock stands still while a command runs.
	InMemory bool

	// StallAt is the stage at which the server never answers. Zero means none.
	StallAt Stage
	// ShortReads answers each SFTP read with half of the bytes that were due.
	ShortReads bool
	// FalseSize turns a file's size into the one that an SFTP stat reports.
	// Nil means the truth.
	FalseSize func(size int64) int64
	// FalseNames are listed by SFTP, as empty files, in every folder that has
	// other entries. They are sent as they are, so "../x" is possible.
	FalseNames []string
}

// A Stage is a point at which a client waits for the server.
type Stage int

// The stages.
const (
	Greeting    Stage = iota + 1 // the version line, after TCP has connected
	KeyExchange                  // the host key
	SignIn                       // the verdict on a sign-in
	ChannelOpen                  // the answer to opening a channel
	Request                      // the answer to a request for a command, shell or subsystem
	Login                        // all that follows that answer, as if a start-up file hung; nothing is run
	Exit                         // the end of a command or shell: it runs, but its status and the end of its output never come
	Keepalive                    // the answer to a keepalive or a request to listen, though the server keeps talking
	SFTPStart                    // SFTP's version packet
	SFTPRead                     // the first file content over SFTP, and all that follows
)
