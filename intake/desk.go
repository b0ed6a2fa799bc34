package intake

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/intake/internal/keychain"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// A Desk says where answers may come from. Its zero value asks nobody, and
// takes nothing from ~/.ssh but the known hosts.
type Desk struct {
	// Home holds hostlink's own files. Empty means $HOSTLINK_HOME, or else
	// hostlink under [os.UserConfigDir].
	Home string
	// UserHome holds the user's .ssh. Empty means [os.UserHomeDir].
	UserHome string
	// LookupEnv reads the variables that flags name. Nil means [os.LookupEnv].
	LookupEnv func(name string) (string, bool)
	// Keychain keeps saved sign-ins. Nil means the macOS Keychain, the Windows
	// Credential Manager, or else the Secret Service, with 20 seconds for a call.
	// Where there is none, the error is [ErrKeychainUnavailable].
	Keychain Keychain
	// Prompter asks what is left open. Nil means that there is nobody to ask.
	Prompter Prompter
	// SignInPrompter gets what a server itself says as a link signs in: its banner,
	// through Tell, and each [TopicChallenge]. Nil means Prompter. Setting it alone
	// makes a desk that asks nothing else.
	SignInPrompter Prompter

	// UserSetup makes what works for "ssh box" work here: ~/.ssh/config, and
	// the ssh-agent or the default key files when no sign-in is named.
	UserSetup bool
	// Hosted says that this is not the person's own computer. Every run with a
	// target host is then refused, before anything is resolved or read.
	Hosted bool
	// Lazy makes links that connect, and read a named key file, at first use.
	Lazy bool

	// AllowTunnel is --allow-tunnel, the person's word for routes that the policy cannot
	// judge; see targethost.Config. Only a schedule that was made with it also turns it on.
	AllowTunnel bool
	// SecretVariables names variables that a ProxyCommand must not get, beside those
	// that hold the run's sign-ins.
	SecretVariables []string

	// Policy and Dial go to every link and every jump host; see
	// targethost.Config for their zero values.
	Policy netpolicy.Policy
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// Collect returns the answers for the target hosts of m. If m is nil, the flags
// declare the hosts.
//
// With no Prompter it connects only where UserSetup finds no key, to see whether the
// server needs any. With one it tries a sign-in that it had to guess or ask for,
// so that the person can correct it and it is saved only once it has worked.
func (d Desk) Collect(ctx context.Context, m *manifest.Manifest, flags Flags) (Answers, error) {
	d, hosts, err := d.begin(m, flags)
	if err != nil {
		return nil, err
	}
	if flags.Schedule != "" {
		return d.scheduled(ctx, m, flags)
	}
	hops, err := d.interviewAll(ctx, hosts)
	if err != nil {
		return nil, err
	}
	var answers Answers
	for _, last := range hops {
		answers = append(answers, last.answer())
	}
	return answers.under(flags), nil
}

// Answer is [Desk.Collect] for one host that a runner has in its own configuration.
func (d Desk) Answer(ctx context.Context, id string, settings Settings) (Answer, error) {
	d, err := d.open(id)
	if err != nil {
		return Answer{}, err
	}
	last, err := d.interview(ctx, request{id: id, settings: settings})
	if err != nil {
		return Answer{}, err
	}
	return last.answer(), nil
}

// HomeDir returns the folder of hostlink's own files, which may not exist yet.
func (d Desk) HomeDir() (string, error) {
	if d.Home != "" {
		return d.Home, nil
	}
	if home, _ := d.lookupEnv("HOSTLINK_HOME"); home != "" {
		return home, nil
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", ErrStorage.Errorf("there is no folder for hostlink's files: %w", err).Next("Set HOSTLINK_HOME")
	}
	return filepath.Join(config, "hostlink"), nil
}

// NewRunDir returns the path of a folder under [Desk.HomeDir] for a run that names
// none. It is not made yet, and sorts after those of earlier runs.
func (d Desk) NewRunDir() (string, error) {
	home, err := d.HomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, "runs", time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:6])),
		nil
}

// Secret returns the value of a variable that holds a secret, or "" if it is not
// set. It drops the line end that a file from Windows leaves on what it sets.
func (d Desk) Secret(variable string) string {
	value, _ := d.lookupEnv(variable)
	return strings.TrimRight(value, "\r\n")
}

// begin checks all that can be checked before a person is asked anything.
func (d Desk) begin(m *manifest.Manifest, flags Flags) (Desk, []request, error) {
	if m == nil {
		implied, err := flags.manifest()
		if err != nil {
			return d, nil, err
		}
		m = &implied
	}
	if err := m.CheckHosted(d.Hosted); err != nil {
		return d, nil, err
	}
	d, err := d.withDefaults()
	if err != nil {
		return d, nil, err
	}
	networks, err := netpolicy.ParseNetworks(flags.Networks)
	if err != nil {
		return d, nil, err
	}
	if d.Policy, err = d.Policy.Narrow(networks); err != nil {
		return d, nil, err
	}
	hosts, err := flags.requests(*m)
	for _, host := range hosts {
		d.SecretVariables = slices.Concat(d.SecretVariables, host.settings.variables())
	}
	return d, hosts, err
}

// open is begin for one host that no flag or manifest declares.
func (d Desk) open(id string) (Desk, error) {
	m, err := manifest.FromIDs(id)
	if err == nil {
		err = m.CheckHosted(d.Hosted)
	}
	if err != nil {
		return d, err
	}
	return d.withDefaults()
}

func (d Desk) withDefaults() (_ Desk, err error) {
	if d.UserHome == "" {
		d.UserHome, _ = os.UserHomeDir() // a service may have none, and then has no .ssh
	}
	if d.Keychain == nil {
		d.Keychain = keychain.System{}
	}
	d.Home, err = d.HomeDir()
	return d, err
}

func (d Desk) lookupEnv(name string) (string, bool) {
	if d.LookupEnv == nil {
		return os.LookupEnv(name)
	}
	return d.LookupEnv(name)
}

func (d Desk) hostKeys(userFiles []string) knownhosts.Verifier {
	return knownhosts.Verifier{UserFiles: userFiles, OwnFile: filepath.Join(d.Home, "known_hosts")}
}
